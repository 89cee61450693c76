package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/moment"
)

func newDLQCommand() *cobra.Command {
	return noun("dlq", "List, replay and purge a group's dead letters", newDLQListCommand(), newDLQReplayCommand(), newDLQPurgeCommand())
}

// asDLQVerb gives a command the argument and the flags that select dead letters.
func asDLQVerb(cmd *cobra.Command, run func(context.Context, *admin.Client, output, admin.Selection) error) *cobra.Command {
	key := narrowingFlag(cmd, "key", "only letters with this business `key` or message id")
	period := periodFlags(cmd, "letters that died")
	return asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) (err error) {
		s := admin.Selection{Group: args[0]}
		if s.Key, err = key(); err != nil {
			return err
		}
		if s.Since, s.Until, err = period(); err != nil {
			return err
		}
		return run(ctx, client, out, s)
	})
}

func newDLQListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list GROUP", Short: "List dead letters; --json adds each attempt's time and client"}
	limit := limitFlag(cmd, 1000)
	return asDLQVerb(cmd, func(ctx context.Context, client *admin.Client, out output, s admin.Selection) error {
		letters, err := client.ListDeadLetters(ctx, s, limit.withOneMore())
		letters = cut(letters, limit)
		t := newTable("BROKER", "DIED", "MESSAGE ID", "TOPIC", "TAG", "KEYS", "BYTES", "ATTEMPTS", "REASON")
		for _, l := range letters {
			t.add(l.Broker, moment.Format(l.DiedAt), l.MessageID, l.Topic, l.Tag, l.Keys, l.BodyBytes, l.Failures, l.Reason)
		}
		return out.list(letters, t, err, "No dead letters of "+s.Group+" match.")
	})
}

func newDLQReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "replay GROUP",
		Short:   "Give dead letters back to their group, and to no other",
		Example: "  escrowmq dlq replay billing --key order-1042\n  escrowmq dlq replay billing --since 2h --rate 50",
	}
	rate := cmd.Flags().Float64("rate", 0, "replay at most this `number` a second, so as not to swamp the consumers")
	return asDLQVerb(cmd, func(ctx context.Context, client *admin.Client, out output, s admin.Selection) error {
		if cmd.Flags().Changed("rate") && !(*rate > 0) {
			return errors.New("--rate must be above 0")
		}
		count, err := withProgress(ctx, client, s, "Replaying", func(progress func(int)) (int, error) {
			return client.ReplayDeadLetters(ctx, s, admin.Pace{PerSecond: *rate, Progress: progress})
		})
		return reportTaken(out, "Replayed", count, err)
	})
}

func newDLQPurgeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "purge GROUP", Short: "Drop dead letters for good", Example: "  escrowmq dlq purge billing --until 30d"}
	yes := yesFlag(cmd)
	return asDLQVerb(cmd, func(ctx context.Context, client *admin.Client, out output, s admin.Selection) error {
		if !*yes {
			letters, err := client.ListDeadLetters(ctx, s, 0)
			if err != nil || len(letters) == 0 {
				return reportTaken(out, "Purged", 0, err)
			}
			if !confirm(cmd, fmt.Sprintf("Purge %s of %s for good?", counted(len(letters), "dead letter"), s.Group)) {
				return errDeclined("purged")
			}
			s.Until = time.UnixMilli(letters[len(letters)-1].DiedAt) // Spares those that died while the question stood.
		}
		count, err := withProgress(ctx, client, s, "Purging", func(progress func(int)) (int, error) {
			return client.PurgeDeadLetters(ctx, s, admin.Pace{Progress: progress})
		})
		return reportTaken(out, "Purged", count, err)
	})
}

// withProgress shows a bar while letters are taken. Its end is known only if all of a group's are selected.
func withProgress(ctx context.Context, client *admin.Client, s admin.Selection, what string, take func(progress func(int)) (int, error)) (int, error) {
	total := 0
	if s == (admin.Selection{Group: s.Group}) {
		statuses, _ := client.Group(ctx, s.Group) // take meets the same failure.
		for _, status := range statuses {
			total += status.DeadLetters
		}
	}
	bar := newProgress(what, int64(cmp.Or(total, -1)), false)
	defer func() { _ = bar.Finish() }()
	return take(func(letters int) { _ = bar.Add(letters) })
}

// reportTaken says how many letters were taken, even if an error kept it from being all of them.
func reportTaken(out output, verb string, count int, err error) error {
	if err != nil && count == 0 {
		return err
	}
	return errors.Join(err, out.sentence(map[string]int{strings.ToLower(verb): count}, "%s %s.", verb, counted(count, "dead letter")))
}
