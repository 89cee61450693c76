package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/moment"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

func newGroupListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the consumer groups, with their lag"}
	return asAdmin(cmd, 0, func(ctx context.Context, client *admin.Client, out output, _ []string) error {
		overview, err := client.Overview(ctx, admin.OverviewQuery{})
		groups, t := overview.Groups(), newTable("GROUP", "MEMBERS", "LAG", "OUT/S", "DEAD LETTERS", "FLAGS", "TOPICS")
		for _, g := range groups {
			t.add(g.Name, len(g.Members), g.Lag, formatRate(g.PerSecond), g.DeadLetters, commas(g.Flags), commas(g.Topics))
		}
		return out.list(groups, t, err, "There are no consumer groups yet.")
	})
}

// commas lists the first few words. --json has all.
func commas[Word ~string](words []Word) string {
	const most = 4
	var shown []string
	for _, word := range words[:min(len(words), most)] {
		shown = append(shown, string(word))
	}
	if len(words) > most {
		shown = append(shown, fmt.Sprintf("+%d", len(words)-most))
	}
	return strings.Join(shown, ",")
}

// newGroupView returns a verb that prints a group's status as some tables. If they are empty, it says so in words.
func newGroupView(name, short, empty string, views ...func([]admin.GroupOnBroker) *table) *cobra.Command {
	return asAdmin(&cobra.Command{Use: name + " GROUP", Short: short}, 1, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		statuses, err := client.Group(ctx, args[0])
		if len(statuses) == 0 {
			return err
		}
		var tables []*table
		for _, view := range views {
			tables = append(tables, view(statuses))
		}
		if tables[0].isEmpty() {
			return errors.Join(err, out.sentence(statuses, "%s %s.", args[0], empty))
		}
		return errors.Join(err, out.tables(statuses, tables...))
	})
}

func groupSummaryTable(statuses []admin.GroupOnBroker) *table {
	t := newTable("BROKER", "MEMBERS", "LAG", "DEAD LETTERS", "HANDOFFS", "DISCARDED UNREAD", "FILTER ERRORS", "MAX RETRIES", "RETRY DELAYS")
	for _, s := range statuses {
		t.add(s.Broker, len(s.Members), s.Lag, s.DeadLetters, s.Handoffs, s.DiscardedUnread, s.FilterErrors,
			formatMaxRetries(s.MaxRetries), formatRetryDelays(s.RetryDelays))
	}
	return t
}

func groupMemberTable(statuses []admin.GroupOnBroker) *table {
	t := newTable("BROKER", "CLIENT", "ADDRESS", "TOPIC", "TYPE", "FILTER")
	for _, s := range statuses {
		for _, m := range s.Members {
			if len(m.Subscriptions) == 0 {
				t.add(s.Broker, m.ClientID, m.Address, "", "", "")
			}
			for _, wanted := range m.Subscriptions {
				t.add(s.Broker, m.ClientID, m.Address, wanted.Topic, cmp.Or(wanted.Type, protocol.ExpressionTag), wanted.Expression)
			}
		}
	}
	return t
}

func groupFlagTable(statuses []admin.GroupOnBroker) *table {
	t := newTable("BROKER", "FLAG", "DETAIL")
	for _, s := range statuses {
		for _, flag := range s.Flags {
			t.add(s.Broker, flag.Kind, flag.Detail)
		}
	}
	return t
}

func groupLagTable(statuses []admin.GroupOnBroker) *table {
	t := newTable("BROKER", "TOPIC", "QUEUE", "OFFSET", "END", "LAG", "OLDEST UNREAD")
	for _, s := range statuses {
		for _, p := range s.Topics {
			for _, q := range p.Queues {
				t.add(s.Broker, p.Topic, q.ID, q.Offset, q.End, q.Lag, moment.Format(q.OldestUnreadAt))
			}
		}
	}
	return t
}
