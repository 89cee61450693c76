package cli

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/moment"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

func newMessageCommand() *cobra.Command {
	return noun("message", "Find messages by id, key or time", newMessageGetCommand(), newMessageListCommand())
}

func newMessageListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list TOPIC", Short: "List a topic's messages, the newest first",
		Example: "  escrowmq message list orders\n  escrowmq message list orders --since '2026-03-01 14:30' --until '2026-03-01 14:35' --limit 0",
	}
	period, limit := periodFlags(cmd, "messages that entered their queues"), limitFlag(cmd, 20)
	return asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) (err error) {
		s := admin.MessageSelection{Topic: args[0], Limit: limit.withOneMore()}
		if s.Since, s.Until, err = period(); err != nil {
			return err
		}
		messages, err := client.ListMessages(ctx, s)
		messages = cut(messages, limit)
		t := newTable("BROKER", "QUEUED", "QUEUE", "OFFSET", "MESSAGE ID", "TAG", "KEYS", "BYTES", "BODY")
		for _, m := range messages {
			t.add(m.Broker, moment.Format(m.StoredAt), m.QueueID, *m.Offset, m.MessageID, m.Tag, m.Keys, m.BodyBytes, m.Preview(60))
		}
		return out.list(messages, t, err, "No message matches.")
	})
}

// asTraceVerb gives a command the argument and the flag that find messages by key. It runs only if there are some.
func asTraceVerb(cmd *cobra.Command, run func(context.Context, *admin.Client, output, admin.Trace) error) *cobra.Command {
	topic := narrowingFlag(cmd, "topic", "look only in this `topic`")
	return asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		topic, err := topic()
		if err != nil {
			return err
		}
		trace, err := client.Trace(ctx, args[0], topic)
		if len(trace.Stories) == 0 && !trace.More {
			return cmp.Or(err, fmt.Errorf("no message has the key or id %q\nIt never reached a broker, or retention has deleted it", args[0]))
		}
		if trace.More {
			cmd.PrintErrln("Older messages may have the key too. Narrow it down with --topic, or give an id.")
		}
		return errors.Join(err, run(ctx, client, out, trace))
	})
}

func newMessageGetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "get KEY", Short: "Show the messages that have a business key, a message id or an offset id",
		Example: "  escrowmq message get order-1042\n  escrowmq message get order-1042 --topic orders --raw > body.json",
	}
	raw := cmd.Flags().Bool("raw", false, "print just the whole body; the key must name one message")
	return asTraceVerb(cmd, func(ctx context.Context, client *admin.Client, out output, trace admin.Trace) error {
		if !*raw {
			return out.stories(trace, printMessage)
		}
		if len(trace.Stories) != 1 {
			return fmt.Errorf("%d messages have that key: give one's offset id, which the same command shows without --raw", len(trace.Stories))
		}
		body, err := client.Body(ctx, trace.Stories[0])
		if err != nil {
			return err
		}
		return out.raw(body)
	})
}

func printMessage(out output, s admin.Story) error {
	t := fieldsOf(s)
	t.add("Stored", moment.Format(s.StoredAt)+" from "+s.Sender)
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if !message.IsReserved(name) {
			t.add("Property", name+"="+s.Properties[name])
		}
	}
	t.add("Body", counted(s.BodyBytes, "byte"))
	if err := out.tables(nil, t); err != nil {
		return err
	}
	body := s.Text
	if s.Binary != nil {
		body = strings.TrimSuffix(hex.Dump(s.Binary[:min(len(s.Binary), 512)]), "\n")
	}
	if s.Truncated || len(s.Binary) > 512 {
		body += "\n... --raw prints all of it"
	}
	_, err := fmt.Fprintln(out.to, printableLines(body))
	return err
}

// fieldsOf returns the lines that say which message a story is about.
func fieldsOf(s admin.Story) *table {
	t, place := new(table), fmt.Sprintf("%s on %s", s.Topic, s.Broker)
	if s.Outcome == protocol.Queued {
		place += fmt.Sprintf(", queue %d, offset %d", s.QueueID, *s.Offset)
	}
	t.add("Message id", s.MessageID)
	t.add("Offset id", s.OffsetID)
	t.add("Topic", place)
	t.add("Tag", s.Tag)
	t.add("Keys", s.Keys)
	t.add("State", s.Outcome)
	return t
}
