package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/moment"
)

func newGroupResetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "reset GROUP TOPIC",
		Short:   "Move a group back or forward in a topic, whether or not it is running",
		Example: "  escrowmq group reset billing orders --to 2h\n  escrowmq group reset billing orders --to end",
	}
	text, yes := cmd.Flags().String("to", "", "'start', 'end', or a `time`: "+timeForms), yesFlag(cmd)
	return asAdmin(cmd, 2, func(ctx context.Context, client *admin.Client, out output, args []string) (err error) {
		group, topic := args[0], args[1]
		if *text == "" {
			return errors.New("say where with --to: start, end, or a time")
		}
		to, err := moment.ParsePlace(*text, time.Now())
		if err != nil {
			return fmt.Errorf("--to: %w", err)
		}
		effect := cmp.Or(map[string]string{
			"start": "It will get every message that is kept again.", "end": "It will never get what it has not read so far.",
		}[*text], fmt.Sprintf("It will get the messages from %s on, and none from before.", moment.Format(to.UnixMilli())))
		if _, err := client.Group(ctx, group); err != nil {
			return err
		}
		if !*yes && !confirm(cmd, fmt.Sprintf("%s Reset %s in %s?", effect, group, topic)) {
			return errDeclined("reset")
		}
		brokers, err := client.ResetGroup(ctx, group, topic, to)
		return out.changed("Reset "+group, brokers, err)
	})
}

func newGroupDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "delete GROUP", Short: "Delete a group's offsets, settings and pending retries; its dead letters stay"}
	yes := yesFlag(cmd)
	return asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		statuses, err := client.Group(ctx, args[0])
		if err != nil {
			return err
		}
		lag := 0
		for _, s := range statuses {
			lag += int(s.Lag)
		}
		if !*yes && !confirm(cmd, fmt.Sprintf("Delete %s, which has %s to read, and its pending retries?", args[0], counted(lag, "message"))) {
			return errDeclined("deleted")
		}
		brokers, err := client.DeleteGroup(ctx, args[0])
		return out.changed("Deleted "+args[0], brokers, err)
	})
}
