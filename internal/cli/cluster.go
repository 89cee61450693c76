package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
)

// changeTimeout is the default of --timeout for a verb that takes moments when all is well.
const changeTimeout = 30 * time.Second

func newClusterCommand() *cobra.Command {
	return noun("cluster", "See and change masters, slaves and broker groups",
		newStatusCommand(), newWaitCommand(), newSwitchoverCommand(), newPromoteCommand(), newRemoveCommand(), newDrainCommand())
}

// timeoutFlag adds --timeout to a command, and returns the function that starts its clock.
func timeoutFlag(cmd *cobra.Command, preset time.Duration) func(context.Context) (context.Context, context.CancelFunc) {
	timeout := cmd.Flags().Duration("timeout", preset, "give up after this `time`; 0 for never")
	return func(ctx context.Context) (context.Context, context.CancelFunc) {
		if *timeout == 0 {
			return context.WithCancel(ctx)
		}
		return context.WithTimeoutCause(ctx, *timeout, fmt.Errorf("--timeout is %v", *timeout))
	}
}

// asClusterVerb is asAdmin with --timeout, for a command that takes from least to most arguments.
func asClusterVerb(cmd *cobra.Command, least, most int, timeout time.Duration, run adminRun) *cobra.Command {
	limit := timeoutFlag(cmd, timeout)
	asAdmin(cmd, most, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		ctx, cancel := limit(ctx)
		defer cancel()
		return run(ctx, client, out, args)
	})
	cmd.Args = withUsage(cobra.RangeArgs(least, most))
	return cmd
}

func dryRunFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("dry-run", false, "make the checks and say what would happen, but change nothing")
}

func parseBrokerID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id < 0 {
		return 0, fmt.Errorf("a BROKER_ID is a number from 0 up, not %q", text)
	}
	return id, nil
}

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [BROKER_NAME]",
		Short: "Show the master and the slaves of each broker group",
		Long: `Show the master and the slaves of each broker group. A learner is a slave that is asynchronous or still joining.

The exit code is 1 if a group has no master, or a member is down or cut off from its master.
A group that was drained and then stopped is shown as retired, and does not count.`,
	}
	return asClusterVerb(cmd, 0, 1, changeTimeout, func(ctx context.Context, client *admin.Client, out output, args []string) (err error) {
		groups := make([]admin.BrokerGroup, 1)
		if len(args) == 0 {
			groups, err = client.Status(ctx)
		} else {
			groups[0], err = client.BrokerGroup(ctx, args[0])
		}
		if err != nil {
			return err
		}
		for _, g := range groups {
			err = errors.Join(err, g.Trouble())
		}
		return errors.Join(err, out.tables(groups, memberTable(groups)))
	})
}

// memberTable's first four columns are read by scripts/rolling-restart.sh.
func memberTable(groups []admin.BrokerGroup) *table {
	t := newTable("BROKER", "ID", "ADDRESS", "ROLE", "STATE", "LOG END", "BEHIND", "NOTE")
	for _, g := range groups {
		for _, m := range g.Members {
			var logEnd, behind any = m.LogEnd, m.EntriesBehind
			note := m.Failure
			if m.State == admin.Down {
				logEnd = ""
			}
			if g.MasterID == nil {
				behind = ""
			}
			if g.Retired {
				note = "retired"
			} else if g.Draining && note == "" {
				note = "draining"
			}
			t.add(g.Name, m.BrokerID, m.Address, m.Role, m.State, logEnd, behind, note)
		}
	}
	return t
}

func newWaitCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "wait BROKER_NAME", Short: "Wait until a group has a master, and all its members are alive and caught up"}
	members := cmd.Flags().Int("members", 1, "also wait until it has at least this many members")
	return asClusterVerb(cmd, 1, 1, 5*time.Minute, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		g, err := client.AwaitWhole(ctx, args[0], *members)
		if err != nil {
			return err
		}
		return out.sentence(g, "%s is whole: %s, and broker %d is the master.", g.Name, counted(len(g.Members), "member"), *g.MasterID)
	})
}

func newSwitchoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "switchover BROKER_NAME [BROKER_ID]",
		Short: "Make a slave the master, losing nothing",
		Long: `Make a slave the master, losing nothing. Without a BROKER_ID, the master picks the slave that is furthest along.
It checks first, and succeeds only once the new master serves and the routes name it.`,
	}
	dryRun := dryRunFlag(cmd)
	return asClusterVerb(cmd, 1, 2, changeTimeout, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		var to *int64
		if len(args) > 1 {
			id, err := parseBrokerID(args[1])
			if err != nil {
				return err
			}
			to = &id
		}
		do, format := client.Switchover, "Broker %d has taken over %s from broker %d."
		if *dryRun {
			do, format = client.PlanSwitchover, "Broker %d would take over %s from broker %d."
		}
		switch handover, err := do(ctx, args[0], to); {
		case err != nil:
			return err
		case handover.From == handover.To:
			return out.sentence(handover, "Broker %d is the master of %s already.", handover.To, args[0])
		default:
			return out.sentence(handover, format, handover.To, args[0], handover.From)
		}
	})
}

func newRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove BROKER_NAME BROKER_ID",
		Short: "Take a slave out of its group",
		Long:  "Take a slave out of its group. If it is running, it exits. Starting it again makes it rejoin.",
	}
	dryRun := dryRunFlag(cmd)
	return asClusterVerb(cmd, 2, 2, changeTimeout, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		id, err := parseBrokerID(args[1])
		if err != nil {
			return err
		}
		do, format := client.RemoveSlave, "Removed broker %d from %s."
		if *dryRun {
			do, format = client.CheckRemoveSlave, "Would remove broker %d from %s."
		}
		if err := do(ctx, args[0], id); err != nil {
			return err
		}
		return out.sentence(map[string]any{"brokerId": id, "removed": !*dryRun}, format, id, args[0])
	})
}
