package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/filter"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/moment"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

func newFilterCommand() *cobra.Command {
	return noun("filter", "Try out a subscription's filter", newFilterTestCommand())
}

// filterVerdict is what a filter makes of one message.
type filterVerdict struct {
	MessageID string `json:"messageId,omitempty"`
	Matches   bool   `json:"matches"`
	Error     string `json:"error,omitempty"`
}

func (v filterVerdict) String() string {
	switch {
	case v.Matches:
		return "matches"
	case v.Error != "":
		return "cannot be evaluated, and so does not match: " + v.Error
	default:
		return "does not match"
	}
}

func judge(f *filter.Filter, properties map[string]string) filterVerdict {
	var wire message.Properties
	for name, value := range properties {
		wire = wire.With(name, value)
	}
	matches, err := f.Match(string(wire))
	v := filterVerdict{MessageID: properties[message.PropertyID], Matches: matches}
	if err != nil {
		v.Error = err.Error()
	}
	return v
}

func newFilterTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test EXPRESSION",
		Short: "Check an SQL92 condition, and try it on a made-up message or on a topic's latest",
		Long: `Check an SQL92 condition or, with --tags, a tag expression. Then try it on the message that --tag and --property
describe, or on the latest messages of --topic. Only the latter needs a broker. The exit code is 1 if it is not valid.`,
		Example: `  escrowmq filter test "amount > 100 AND TAGS = 'paid'" --tag paid -p amount=250
  escrowmq filter test --tags 'paid || refunded' --topic orders`,
	}
	isTags, tag := cmd.Flags().Bool("tags", false, "the expression is a list of tags"), cmd.Flags().String("tag", "", "the made-up message's `tag`")
	given, topic, limit := propertiesFlag(cmd), narrowingFlag(cmd, "topic", "try it on this `topic`'s latest messages"), limitFlag(cmd, 20)
	asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		kind := map[bool]string{false: protocol.ExpressionSQL92, true: protocol.ExpressionTag}[*isTags]
		f, err := filter.Compile(kind, args[0])
		if err != nil {
			return fmt.Errorf("it is not a valid %s expression: %w", kind, err)
		}
		properties, propertiesErr := given()
		topic, topicErr := topic()
		switch err := errors.Join(propertiesErr, topicErr); {
		case err != nil:
			return err
		case topic != "":
			return testOnTopic(ctx, client, out, f, admin.MessageSelection{Topic: topic, Limit: int(*limit.most)})
		case *tag != "":
			properties[message.PropertyTag] = *tag
		case len(properties) == 0:
			return out.sentence(map[string]bool{"valid": true}, "It is valid.")
		}
		v := judge(f, properties)
		return out.sentence(v, "The message %v.", v)
	})
	cmd.MarkFlagsMutuallyExclusive("topic", "tag")
	cmd.MarkFlagsMutuallyExclusive("topic", "property")
	return cmd
}

func testOnTopic(ctx context.Context, client *admin.Client, out output, f *filter.Filter, s admin.MessageSelection) error {
	messages, err := client.ListMessages(ctx, s)
	verdicts, t := []filterVerdict{}, newTable("QUEUED", "MESSAGE ID", "TAG", "KEYS", "VERDICT")
	for _, m := range messages {
		verdicts = append(verdicts, judge(f, m.Properties))
		t.add(moment.Format(m.StoredAt), m.MessageID, m.Tag, m.Keys, verdicts[len(verdicts)-1])
	}
	return out.list(verdicts, t, err, "It is valid, and the topic has no messages.")
}
