package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/moment"
)

func newTxnCommand() *cobra.Command {
	return noun("txn", "List and decide open transactions", newTxnListCommand(), newTxnShowCommand(), newTxnRecheckCommand(),
		newTxnDecideCommand(decision{name: "commit", verb: "Commit", done: "Committed", what: "the open half messages", commits: true}),
		newTxnDecideCommand(decision{name: "rollback", verb: "Roll back", done: "Rolled back", what: "the open half messages"}),
		newTxnDecideCommand(decision{
			name: "republish", verb: "Republish", done: "Republished", what: "the messages committed after a final rollback", commits: true, only: admin.HalfLate,
		}))
}

// decision is a verb that decides half messages.
type decision struct {
	name, verb, done, what string
	commits                bool
	only                   admin.HalfState
}

func producerGroupFlag(cmd *cobra.Command) func() (string, error) {
	return narrowingFlag(cmd, "group", "only this producer `group`'s")
}

func halfTable(halves []admin.HalfOnBroker) *table {
	t := newTable("BROKER", "STORED", "STATE", "CHECKS", "GROUP", "TOPIC", "KEYS", "OFFSET ID")
	for _, h := range halves {
		t.add(h.Broker, moment.Format(h.StoredAt), h.State, h.Checks, h.Group, h.Topic, h.Keys, h.OffsetID)
	}
	return t
}

func newTxnListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List the half messages that nobody has decided; --json adds their properties",
		Example: "  escrowmq txn list --parked\n  escrowmq txn list --key order-1042",
	}
	group, key := producerGroupFlag(cmd), narrowingFlag(cmd, "key", "only those with this business `key`, message id or offset id")
	parked := cmd.Flags().Bool("parked", false, "only those that checks have failed to settle")
	late := cmd.Flags().Bool("late", false, "only those that were committed after a final rollback")
	cmd.MarkFlagsMutuallyExclusive("parked", "late")
	limit := limitFlag(cmd, 1000)
	return asAdmin(cmd, 0, func(ctx context.Context, client *admin.Client, out output, _ []string) (err error) {
		s := admin.HalfSelection{Limit: limit.withOneMore()}
		if *parked {
			s.State = admin.HalfParked
		} else if *late {
			s.State = admin.HalfLate
		}
		if s.Group, err = group(); err != nil {
			return err
		}
		if s.Key, err = key(); err != nil {
			return err
		}
		halves, err := client.FindHalves(ctx, s)
		halves = cut(halves, limit)
		return out.list(halves, halfTable(halves), err, "No open transaction matches.")
	})
}

func newTxnShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show KEY", Short: "Show the half messages that have a key, decided or not, and who decided them"}
	return asTraceVerb(cmd, func(_ context.Context, _ *admin.Client, out output, trace admin.Trace) error {
		if trace.Stories = slices.DeleteFunc(trace.Stories, func(s admin.Story) bool { return s.Properties[message.PropertyHalf] == "" }); len(trace.Stories) == 0 {
			return errors.New("no message with that key was sent in a transaction; 'escrowmq trace' shows the others")
		}
		return out.stories(trace, func(out output, s admin.Story) error {
			return errors.Join(printMessage(out, s), printEvents(out, s))
		})
	})
}

func newTxnRecheckCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "recheck", Short: "Have the producers asked about open transactions now"}
	group := producerGroupFlag(cmd)
	return asAdmin(cmd, 0, func(ctx context.Context, client *admin.Client, out output, _ []string) error {
		group, err := group()
		if err != nil {
			return err
		}
		count, err := client.Recheck(ctx, group)
		if err != nil {
			return err
		}
		return out.sentence(map[string]int{"rechecked": count}, "Asking about %s, once a producer is connected.", counted(count, "half message"))
	})
}

func newTxnDecideCommand(d decision) *cobra.Command {
	short := d.verb + " " + d.what + " that have a business key, message id or offset id"
	cmd := &cobra.Command{
		Use:   d.name + " KEY",
		Short: short,
		Long: short + `.

It is final, and the broker cannot tell whether it is right: look in the sender's database first.
Nothing is decided unless every broker group can be asked.`,
		Example: "  escrowmq txn " + d.name + " order-1042",
	}
	group, yes := producerGroupFlag(cmd), yesFlag(cmd)
	return asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) (err error) {
		s := admin.HalfSelection{Key: args[0], State: d.only}
		if s.Group, err = group(); err != nil {
			return err
		}
		if s.Key == "" {
			return errors.New("the key is empty")
		}
		halves, err := client.FindHalves(ctx, s)
		if err != nil {
			return err
		}
		found := len(halves)
		if d.commits && d.only == "" { // Its sender may have sent the order again meanwhile.
			halves = slices.DeleteFunc(halves, func(h admin.HalfOnBroker) bool { return h.State == admin.HalfLate })
		}
		if len(halves) < found {
			cmd.PrintErrln("A late commit has that key, and is left alone: 'escrowmq txn republish' delivers it.")
		}
		if len(halves) == 0 {
			return fmt.Errorf("no open transaction has the key %q\nIt may have been decided; 'escrowmq trace' tells", s.Key)
		}
		if !*yes {
			if err := (output{to: cmd.ErrOrStderr()}).tables(nil, halfTable(halves)); err != nil {
				return err
			}
			if !confirm(cmd, fmt.Sprintf("%s %s for good?", d.verb, counted(len(halves), "half message"))) {
				return errDeclined("decided")
			}
		}
		count, err := client.DecideHalves(ctx, halves, d.commits)
		if count == 0 {
			return err
		}
		return errors.Join(err, out.sentence(map[string]int{"decided": count}, "%s %s.", d.done, counted(count, "half message")))
	})
}
