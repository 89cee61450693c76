package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/moment"
)

func newTopicListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the topics"}
	all := cmd.Flags().BoolP("all", "a", false, "also those of retries, dead letters and traces")
	return asAdmin(cmd, 0, func(ctx context.Context, client *admin.Client, out output, _ []string) error {
		overview, err := client.Overview(ctx, admin.OverviewQuery{})
		topics := slices.DeleteFunc(overview.Topics(), func(t admin.TopicSummary) bool { return t.IsInternal() && !*all })
		t := newTable("TOPIC", "QUEUES", "MESSAGES", "IN/S", "OPEN HALVES", "GROUPS", "MOST LAG", "BROKERS")
		for _, s := range topics {
			t.add(s.Name, s.Queues, s.Messages, formatRate(s.PerSecond), s.OpenHalves, len(s.Groups), s.Lag, strings.Join(s.Brokers, ","))
		}
		return out.list(topics, t, err, "There are no topics yet.")
	})
}

func newTopicShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show TOPIC", Short: "Show a topic's settings, its queues and the groups that read it"}
	return asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		overview, err := client.Overview(ctx, admin.OverviewQuery{Topic: args[0], Ages: true})
		if len(overview) == 0 {
			return err
		}
		summary := newTable("BROKER", "READ QUEUES", "WRITE QUEUES", "ACCESS", "EXPIRY", "MESSAGES", "IN/S", "OPEN HALVES")
		queues := newTable("BROKER", "QUEUE", "OLDEST", "END", "LAST MESSAGE")
		groups := newTable("BROKER", "GROUP", "MEMBERS", "LAG", "OUT/S", "OLDEST UNREAD")
		for _, b := range overview {
			t, expiry := b.Topics[0], "never"
			if t.ExpiryMillis > 0 {
				expiry = moment.FormatSpan(t.ExpiryMillis)
			}
			summary.add(b.Broker, t.ReadQueues, t.WriteQueues, t.Access(), expiry, t.Messages, formatRate(t.Sent.PerSecond), t.OpenHalves)
			for _, q := range t.Queues {
				queues.add(b.Broker, q.ID, q.Oldest, q.End, moment.Format(q.NewestAt))
			}
			for _, g := range b.Groups {
				p := g.Topics[0]
				groups.add(b.Broker, g.Group, len(g.Members), p.Lag, formatRate(p.Served.PerSecond), moment.Format(p.OldestUnreadAt))
			}
		}
		return errors.Join(err, out.tables(overview, summary, queues, groups))
	})
}
