package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/moment"
)

func newTimerCommand() *cobra.Command {
	return noun("timer", "List and cancel delayed messages", newTimerListCommand(), newTimerCancelCommand())
}

func newTimerListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List the delayed messages and retries that are pending, the first due first",
		Example: "  escrowmq timer list --topic payment-timeouts\n  escrowmq timer list --key order-1042",
	}
	topic, key := narrowingFlag(cmd, "topic", "only this `topic`'s"), narrowingFlag(cmd, "key", "only those with this business `key` or id")
	limit := limitFlag(cmd, 100)
	return asAdmin(cmd, 0, func(ctx context.Context, client *admin.Client, out output, _ []string) error {
		topic, topicErr := topic()
		key, keyErr := key()
		if err := errors.Join(topicErr, keyErr); err != nil {
			return err
		}
		timers, err := client.ListTimers(ctx, admin.TimerSelection{Topic: topic, Key: key, Limit: limit.withOneMore()})
		timers = cut(timers, limit)
		t := newTable("BROKER", "DUE", "STORED", "TOPIC", "TAG", "KEYS", "MESSAGE ID")
		for _, m := range timers {
			t.add(m.Broker, moment.Format(m.Due), moment.Format(m.StoredAt), m.Topic, m.Tag, m.Keys, m.MessageID)
		}
		return out.list(timers, t, err, "No pending timer matches.")
	})
}

func newTimerCancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel TOPIC KEY",
		Short: "Cancel the delayed messages that have a business key or a message id",
		Long: `Cancel the delayed messages that have a business key or a message id. What is cancelled is never delivered.

The exit code is 1 if it is too late, and also if a broker fails to answer, when a timer may still be pending.
With --json, "tooLate" tells the two apart.`,
		Example: "  escrowmq timer cancel payment-timeouts order-1042",
	}
	yes := yesFlag(cmd)
	return asAdmin(cmd, 2, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		topic, key := args[0], args[1]
		if !*yes && key != "" {
			timers, err := client.ListTimers(ctx, admin.TimerSelection{Topic: topic, Key: key})
			if err != nil {
				return err
			}
			if len(timers) > 0 && !confirm(cmd, fmt.Sprintf("Cancel %s of %s for good?", counted(len(timers), "delayed message"), topic)) {
				return errDeclined("cancelled")
			}
		}
		result, err := client.CancelTimers(ctx, topic, key)
		if result.TooLate {
			err = fmt.Errorf("too late: no timer of %s with the key %q is pending on %s\n"+
				"It has fired, was cancelled before or never existed",
				topic, key, strings.Join(result.Brokers, ", "))
		}
		if result.Cancelled == 0 && !out.asJSON {
			return err
		}
		return errors.Join(err, out.sentence(result, "Cancelled %s.", counted(result.Cancelled, "timer")))
	})
}
