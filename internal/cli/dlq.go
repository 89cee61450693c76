package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
)

func newDLQCommand() *cobra.Command {
	return noun("dlq", "List, replay and purge a group's dead letters", newDLQListCommand(), newDLQReplayCommand(), newDLQPurgeCommand())
}

// asDLQVerb gives a command the argument and the flags that select dead letters.
func asDLQVerb(cmd *cobra.Command, run func(context.Context, *admin.Client, output, admin.Selection) error) *cobra.Command {
	key := narrowingFlag(cmd, "key", "only letters with this business `key` or message id")
	since := timeFlag(cmd, "since", "only letters that died at or after this `time`: RFC 3339, a local '2026-03-01 14:30', or an age such as 2h")
	until := timeFlag(cmd, "until", "only letters that died at or before this `time`")
	return asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) (err error) {
		s := admin.Selection{Group: args[0]}
		if s.Key, err = key(); err != nil {
			return err
		}
		if s.Since, err = since(); err != nil {
			return err
		}
		if s.Until, err = until(); err != nil {
			return err
		}
		if !s.Until.IsZero() && s.Since.After(s.Until) {
			return errors.New("--since is later than --until, which selects nothing: swap them")
		}
		return run(ctx, client, out, s)
	})
}

func newDLQListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list GROUP", Short: "List dead letters; --json adds each attempt's time and client"}
	return asDLQVerb(cmd, func(ctx context.Context, client *admin.Client, out output, s admin.Selection) error {
		letters := []admin.DeadLetterOnBroker{}
		t := newTable("BROKER", "DIED", "MESSAGE ID", "TOPIC", "TAG", "KEYS", "BYTES", "ATTEMPTS", "REASON")
		count, err := client.ListDeadLetters(ctx, s, func(l admin.DeadLetterOnBroker) {
			letters = append(letters, l)
			t.add(l.Broker, formatTime(l.DiedAt), l.MessageID, l.Topic, l.Tag, l.Keys, l.BodyBytes, len(l.Attempts), l.Reason)
		})
		switch {
		case count > 0:
			return errors.Join(err, out.tables(letters, t))
		case err != nil:
			return err
		default:
			return out.sentence(letters, "No dead letters of %s match.", s.Group)
		}
	})
}

func newDLQReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "replay GROUP",
		Short:   "Give dead letters back to their group, and to no other",
		Example: "  escrowmq dlq replay billing --key order-1042\n  escrowmq dlq replay billing --since 2h",
	}
	return asDLQVerb(cmd, func(ctx context.Context, client *admin.Client, out output, s admin.Selection) error {
		count, err := client.ReplayDeadLetters(ctx, s)
		return reportTaken(out, "Replayed", count, err)
	})
}

func newDLQPurgeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "purge GROUP", Short: "Drop dead letters for good", Example: "  escrowmq dlq purge billing --until 30d"}
	yes := yesFlag(cmd)
	return asDLQVerb(cmd, func(ctx context.Context, client *admin.Client, out output, s admin.Selection) error {
		if !*yes {
			var newest int64
			count, err := client.ListDeadLetters(ctx, s, func(l admin.DeadLetterOnBroker) { newest = max(newest, l.DiedAt) })
			if err != nil || count == 0 {
				return reportTaken(out, "Purged", 0, err)
			}
			if !confirm(cmd, fmt.Sprintf("Purge %s of %s for good?", counted(count, "dead letter"), s.Group)) {
				return errors.New("nothing was purged: answer y, or give --yes")
			}
			s.Until = time.UnixMilli(newest) // Spares those that died while the question stood.
		}
		count, err := client.PurgeDeadLetters(ctx, s)
		return reportTaken(out, "Purged", count, err)
	})
}

// reportTaken says how many letters were taken, even if an error kept it from being all of them.
func reportTaken(out output, verb string, count int, err error) error {
	if err != nil && count == 0 {
		return err
	}
	return errors.Join(err, out.sentence(map[string]int{strings.ToLower(verb): count}, "%s %s.", verb, counted(count, "dead letter")))
}
