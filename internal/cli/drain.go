package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
)

// drainResult is what drain prints as JSON.
type drainResult struct {
	Draining bool              `json:"draining"`
	Drained  bool              `json:"drained"`
	Topics   []admin.TopicCopy `json:"topicsCreated,omitempty"`
}

func newDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain BROKER_NAME",
		Short: "Empty a broker group, so that it can be stopped for good",
		Long: `Empty a broker group, so that it can be stopped for good. Its topics are created on the other groups where they
are missing, and it is taken out of producers' routes. The command then waits until the group holds no unread
message, open transaction, timer or dead letter, and sends to it have ceased. Meanwhile it says what is left.

The group goes on draining if the command is interrupted or times out. Run it again to go on waiting.`,
	}
	dryRun := dryRunFlag(cmd)
	undo := cmd.Flags().Bool("undo", false, "offer the group to producers again")
	quiet := cmd.Flags().Duration("quiet-for", admin.DefaultQuiet, "the `time` without a send to wait for; stock producers keep a route for 30s")
	return asClusterVerb(cmd, 1, 1, 0, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		name := args[0]
		switch {
		case *undo:
			return undoDrain(ctx, client, out, name, *dryRun)
		case *dryRun:
			return planDrain(ctx, cmd, client, out, name)
		}
		copies, err := client.StartDrain(ctx, name)
		if sayCopies(cmd, "Created", copies); err != nil {
			return err
		}
		var said string
		err = client.AwaitDrained(ctx, name, *quiet, func(status admin.DrainStatus, err error) {
			if line := describeWait(status, *quiet, err); line != said {
				cmd.PrintErrln(printable(line))
				said = line
			}
		})
		if err != nil {
			return err
		}
		return out.sentence(drainResult{Draining: true, Drained: true, Topics: copies}, "%s is drained, and its brokers can be stopped.", name)
	})
}

func planDrain(ctx context.Context, cmd *cobra.Command, client *admin.Client, out output, name string) error {
	copies, err := client.PlanDrain(ctx, name)
	if err != nil {
		return err
	}
	status, err := client.DrainStatus(ctx, name)
	if err != nil {
		return err
	}
	sayCopies(cmd, "Would create", copies)
	held := "nothing"
	if left := holdings(status); len(left) > 0 {
		held = strings.Join(left, "; ")
	}
	return out.sentence(drainResult{Draining: status.Draining, Topics: copies}, "Would drain %s, which holds %s.", name, held)
}

func undoDrain(ctx context.Context, client *admin.Client, out output, name string, dryRun bool) error {
	if dryRun {
		status, err := client.DrainStatus(ctx, name)
		if err != nil {
			return err
		}
		return out.sentence(drainResult{Draining: status.Draining}, "Would offer %s to producers again.", name)
	}
	if err := client.UndoDrain(ctx, name); err != nil {
		return err
	}
	return out.sentence(drainResult{}, "%s is offered to producers again.", name)
}

func sayCopies(cmd *cobra.Command, verb string, copies []admin.TopicCopy) {
	for _, c := range copies {
		cmd.PrintErrln(printable(fmt.Sprintf("%s the topic %s on %s.", verb, c.Topic, c.Broker)))
	}
}

func describeWait(status admin.DrainStatus, quiet time.Duration, err error) string {
	if err != nil {
		return fmt.Sprintf("Trying again: %v", err)
	}
	if left := holdings(status); len(left) > 0 {
		return "Left: " + strings.Join(left, "; ") + "."
	}
	return fmt.Sprintf("Nothing is left. Waiting for %v without a send.", quiet)
}

func holdings(status admin.DrainStatus) (left []string) {
	for _, u := range status.Unread {
		if u.Group == "" {
			left = append(left, fmt.Sprintf("messages of %s, which no group reads", u.Topic))
		} else {
			left = append(left, fmt.Sprintf("messages of %s that %s has not read", u.Topic, u.Group))
		}
	}
	slices.Sort(left)
	add := func(n int, thing, remark string) {
		if n > 0 {
			left = append(left, counted(n, thing)+remark)
		}
	}
	add(status.OpenHalves, "open transaction", "")
	add(status.Timers, "timer", "")
	add(status.DeadLetters, "dead letter", " to replay or purge")
	add(status.Handoffs, "handoff", "")
	return left
}
