package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/moment"
)

// unset is how a setting that is at its default is shown, and how it is put back.
const unset = "default"

func newGroupCommand() *cobra.Command {
	return noun("group", "Look at, set up, reset and delete consumer groups", newGroupListCommand(),
		newGroupView("show", "Show a group's settings, its lag, its members and what needs attention", "", groupSummaryTable, groupMemberTable, groupFlagTable),
		newGroupView("lag", "Show where a group is in each queue", "keeps no offsets on the brokers", groupLagTable),
		newGroupView("members", "Show a group's consumers and their subscriptions", "has no members", groupMemberTable, groupFlagTable),
		newGroupSetCommand(), newGroupResetCommand(), newGroupDeleteCommand(), newGroupReleaseCommand(),
		newGroupPauseCommand("pause", "Give a group's consumers nothing until it is resumed", "Paused ", true),
		newGroupPauseCommand("resume", "Let a paused group go on", "Resumed ", false))
}

func newGroupSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "set GROUP",
		Short:   "Change how a group's messages are retried",
		Long:    "Change the settings named, and leave the others. The group need not exist yet.",
		Example: "  escrowmq group set billing --retry-delays 1s,30s,5m --max-retries 5\n  escrowmq group set billing --max-retries default",
	}
	flags := cmd.Flags()
	delaysText := flags.String("retry-delays", unset, "the `waits` before each retry, of which the last repeats, or 'default' for RocketMQ's")
	retriesText := flags.String("max-retries", unset, "the `number` of retries before a message is a dead letter, or 'default' for what consumers ask")
	flags.Lookup("retry-delays").DefValue, flags.Lookup("max-retries").DefValue = "", "" // Left out, a setting stays as it is.
	return asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		setsDelays, setsRetries := flags.Changed("retry-delays"), flags.Changed("max-retries")
		if !setsDelays && !setsRetries {
			return errors.New("nothing to set: give --retry-delays or --max-retries")
		}
		delays, delaysErr := parseRetryDelays(*delaysText)
		retries, retriesErr := parseMaxRetries(*retriesText)
		if err := errors.Join(delaysErr, retriesErr); err != nil {
			return err
		}
		brokers, err := client.UpdateGroup(ctx, args[0], func(settings *admin.GroupSettings) {
			if setsDelays {
				settings.RetryDelays = delays
			}
			if setsRetries {
				settings.MaxRetries = retries
			}
		})
		return out.changed("Updated "+args[0], brokers, err)
	})
}

func parseRetryDelays(text string) (millis []int64, err error) {
	if text == unset {
		return nil, nil
	}
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		delay, err := config.ParseDuration(word)
		if err != nil {
			return nil, fmt.Errorf("--retry-delays: %w", err)
		}
		millis = append(millis, delay.Milliseconds())
	}
	if len(millis) == 0 {
		return nil, errors.New("--retry-delays: give waits such as 1s,30s,5m, or 'default'")
	}
	return millis, nil
}

func formatRetryDelays(millis []int64) string {
	words := make([]string, len(millis))
	for i, delay := range millis {
		words[i] = moment.FormatSpan(delay)
	}
	return cmp.Or(strings.Join(words, ","), unset)
}

func parseMaxRetries(text string) (*int32, error) {
	if text == unset {
		return nil, nil
	}
	retries, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return nil, fmt.Errorf("--max-retries: %q is neither a number from 0 nor 'default'", text)
	}
	return new(int32(retries)), nil
}

func formatMaxRetries(retries *int32) string {
	if retries == nil {
		return unset
	}
	return strconv.Itoa(int(*retries))
}

func newGroupPauseCommand(name, short, done string, paused bool) *cobra.Command {
	cmd := &cobra.Command{Use: name + " GROUP", Short: short}
	return asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		brokers, err := client.PauseGroup(ctx, args[0], paused)
		return out.changed(done+args[0], brokers, err)
	})
}

func newGroupReleaseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "release GROUP", Short: "Let retention delete messages that a group has not read"}
	topic := narrowingFlag(cmd, "topic", "release only this `topic`")
	return asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		topic, err := topic()
		if err != nil {
			return err
		}
		brokers, err := client.ReleaseGroup(ctx, args[0], topic)
		return out.changed("Released "+args[0], brokers, err)
	})
}
