package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/internal/storetool"
)

// maxShownDoubts is how many halves a repair lists for people.
const maxShownDoubts = 20

func newRepairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repair DIR",
		Short: "Make a damaged store start again, by giving up what cannot be read",
		Long: `Make a damaged store start again, by giving up what cannot be read. It says what that is, and asks.
It writes a new log, so it needs as much free space as the old one takes, and keeps the old one aside.`,
	}
	dryRun, yes := dryRunFlag(cmd), yesFlag(cmd)
	leaveGroup := cmd.Flags().Bool("leave-group", false, "repair it though its group has other brokers, none of which is healthy")
	return asOffline(cmd, 1, func(ctx context.Context, out output, args []string) error {
		var bars stepBars
		repair, err := storetool.RepairStore(ctx, args[0], bars.begin, func(plan storetool.Repair) (bool, error) {
			bars.end()
			cmd.PrintErr(printableLines(describeRepair(plan)))
			switch {
			case *dryRun:
				return false, nil
			case len(plan.Peers) > 0 && !*leaveGroup:
				return false, errors.New("nothing was changed: rejoin the group or, if none of its brokers is healthy, give --leave-group")
			case !*yes && !confirm(cmd, fmt.Sprintf("Repair %s?", args[0])):
				return false, errors.New("nothing was changed: answer y, or give --yes")
			default:
				return true, nil
			}
		})
		switch bars.end(); {
		case err != nil:
			return err
		case len(repair.Lost) == 0:
			return out.sentence(repair, "%s is whole, and needs no repair.", args[0])
		case *dryRun:
			return out.sentence(repair, "Would repair %s.", args[0])
		default:
			return out.sentence(repair, "Repaired %s. Start its broker with brokerId=%d. The damaged log is in %s; delete it when it is no longer wanted.",
				args[0], repair.BrokerID, repair.SetAside)
		}
	})
}

func describeRepair(plan storetool.Repair) string {
	var text strings.Builder
	for _, loss := range plan.Lost {
		fmt.Fprintf(&text, "Damaged at %s.\n  Given up: positions %d to %d (%d bytes), with any message, decision, cancellation or setting in them%s%s.\n",
			loss.Detail, loss.Position, loss.End, loss.End-loss.Position, timeClause("after", loss.After), timeClause("before", loss.Before))
	}
	fmt.Fprintf(&text, "Kept under new offsets and offset ids, and delivered again even if consumed: %s from after the damage.\n", counted(plan.Moved, "message"))
	if len(plan.InDoubt) > 0 {
		fmt.Fprintf(&text, "Open, since their decisions may be lost: %s. Their producers will be asked, "+
			"so repeat any that an operator had decided before those connect.\n", counted(len(plan.InDoubt), "transaction"))
	}
	for _, half := range plan.InDoubt[:min(len(plan.InDoubt), maxShownDoubts)] {
		fmt.Fprintf(&text, "  position %d, of the group %s\n", half.Position, half.Group)
	}
	if len(plan.InDoubt) > maxShownDoubts {
		text.WriteString("  --json lists the rest\n")
	}
	if len(plan.Guessed) > 0 {
		fmt.Fprintf(&text, "Topics whose settings are lost, and which get just the queues that their messages need: %s.\n", strings.Join(plan.Guessed, ", "))
	}
	if len(plan.Peers) > 0 {
		fmt.Fprintf(&text, "%s\nA repaired store leaves that group for good.\n", rejoinAdvice(plan.Peers))
	}
	return text.String()
}

func timeClause(relation string, t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return ", written " + relation + " " + t.Format(time.RFC3339Nano)
}
