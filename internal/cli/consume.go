package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/moment"
)

var errEnough = errors.New("enough messages have been printed")

func newConsumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "consume TOPIC",
		Short: "Print a topic's messages as they come",
		Long:  "Print a topic's messages as they come, until interrupted. It joins no group, so it takes nothing from any consumer.",
		Example: `  escrowmq consume orders
  escrowmq consume orders --since 10m --sql "amount > 100" --to-end
  escrowmq consume orders --from-start --tags 'paid || refunded' --count 5 --json`,
	}
	flags, since := cmd.Flags(), timeFlag(cmd, "since", "begin at this `time`: "+timeForms)
	tags, condition := narrowingFlag(cmd, "tags", "only messages with one of these `tags`, as 'a || b'"), narrowingFlag(cmd, "sql", "only messages that meet this SQL92 `condition`")
	fromStart := flags.Bool("from-start", false, "begin with the oldest message that is kept")
	toEnd := flags.Bool("to-end", false, "stop at the end, rather than wait for more; by itself, it begins at the start")
	count := flags.Uint("count", 0, "stop after this `number` of messages")
	raw := flags.Bool("raw", false, "print just the bodies, one to a line")
	asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		start, startErr := since()
		tags, tagsErr := tags()
		condition, conditionErr := condition()
		if err := errors.Join(startErr, tagsErr, conditionErr); err != nil {
			return err
		}
		if *fromStart || *toEnd && start.IsZero() {
			start = time.UnixMilli(1)
		}
		options := admin.TailOptions{
			Topic: args[0], Since: start, Filter: tags + condition, SQL: condition != "", UntilEnd: *toEnd,
			Failed: func(err error) { cmd.PrintErrln("trying again:", printableLines(err.Error())) },
		}
		printed := uint(0)
		err := client.Tail(ctx, options, func(m admin.Message) error {
			err := printConsumed(out, m, *raw)
			if printed++; err == nil && printed == *count {
				return errEnough
			}
			return err
		})
		if errors.Is(err, errEnough) || errors.Is(err, context.Cause(ctx)) {
			return nil
		}
		return err
	})
	cmd.MarkFlagsMutuallyExclusive("since", "from-start")
	cmd.MarkFlagsMutuallyExclusive("tags", "sql")
	cmd.MarkFlagsMutuallyExclusive("raw", "json")
	return cmd
}

func printConsumed(out output, m admin.Message, raw bool) error {
	switch {
	case out.asJSON:
		return out.jsonLine(m)
	case raw:
		return out.raw(append(append([]byte(m.Text), m.Binary...), '\n'))
	}
	var line strings.Builder
	fmt.Fprintf(&line, "%s  %s/%d@%d", moment.Format(m.StoredAt), m.Broker, m.QueueID, *m.Offset)
	if m.Tag != "" {
		fmt.Fprintf(&line, "  tag=%s", m.Tag)
	}
	if m.Keys != "" {
		fmt.Fprintf(&line, "  keys=%s", m.Keys)
	}
	return out.sentence(nil, "%s  %s", &line, m.Preview(1000))
}
