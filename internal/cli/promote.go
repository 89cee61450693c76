package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
)

func newPromoteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "promote BROKER_NAME BROKER_ID",
		Short: "Make a broker the master by force, in a group that cannot elect one",
		Long: `Make a broker the master by force, in a group that cannot elect one. It says what can be lost, and asks.
It refuses if any member that answers knows of a master. The other brokers rejoin as slaves when they run.`,
	}
	dryRun, yes, limit := dryRunFlag(cmd), yesFlag(cmd), timeoutFlag(cmd, changeTimeout)
	return asAdmin(cmd, 2, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		name := args[0]
		id, err := parseBrokerID(args[1])
		if err != nil {
			return err
		}
		planning, cancel := limit(ctx)
		defer cancel()
		plan, err := client.PlanPromotion(planning, name, id)
		if err != nil {
			return err
		}
		cmd.PrintErr(describePromotion(plan))
		result := struct {
			admin.Promotion
			Promoted bool `json:"promoted"`
		}{plan, !*dryRun}
		if *dryRun {
			return out.sentence(result, "Would make broker %d the master of %s.", id, name)
		}
		if !*yes && !confirm(cmd, fmt.Sprintf("Make broker %d the master of %s by force?", id, name)) {
			return errors.New("nothing was changed: answer y, or give --yes")
		}

		ctx, cancel = limit(ctx) // The time that the question stood does not count.
		defer cancel()
		if err := client.Promote(ctx, name, id, !plan.HasEveryWrite); err != nil {
			return err
		}
		return out.sentence(result, "Broker %d is the master of %s.", id, name)
	})
}

func describePromotion(plan admin.Promotion) string {
	var text strings.Builder
	for _, m := range append([]admin.Member{plan.Candidate}, plan.Others...) {
		if m.State == admin.Down {
			fmt.Fprintf(&text, "Broker %d does not answer. Make sure that it is stopped, and not just out of reach.\n", m.BrokerID)
		} else {
			fmt.Fprintf(&text, "Broker %d has the log up to position %d.\n", m.BrokerID, m.LogEnd)
		}
	}
	if id := plan.Candidate.BrokerID; plan.HasEveryWrite {
		fmt.Fprintf(&text, "Nothing will be lost: broker %d has every write that was acknowledged.\n", id)
	} else {
		fmt.Fprintf(&text, "Acknowledged writes may be lost: any that had not reached broker %d.\n", id)
	}
	if plan.Better != nil {
		fmt.Fprintf(&text, "Broker %d has more of the log: promote that one instead.\n", *plan.Better)
	}
	return text.String()
}
