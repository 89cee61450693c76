package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
)

func newTimerCommand() *cobra.Command {
	return noun("timer", "Cancel delayed messages", newTimerCancelCommand())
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
	return asAdmin(cmd, 2, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		topic, key := args[0], args[1]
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
