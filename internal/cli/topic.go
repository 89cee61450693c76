package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/config"
)

// defaultQueues is what mqadmin gives a topic.
const defaultQueues = 8

func newTopicCommand() *cobra.Command {
	return noun("topic", "List, create, set up and delete topics",
		newTopicListCommand(), newTopicShowCommand(), newTopicCreateCommand(), newTopicSetCommand(), newTopicDeleteCommand())
}

func newTopicCreateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "create TOPIC", Short: "Create a topic on every broker group that lacks it"}
	queues := cmd.Flags().Int("queues", defaultQueues, "queues on each broker group")
	return asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		brokers, err := client.CreateTopic(ctx, args[0], *queues)
		return out.changed(args[0]+" has "+counted(*queues, "queue"), brokers, err)
	})
}

func newTopicSetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "set TOPIC", Short: "Change a topic's settings", Example: "  escrowmq topic set quotes --expiry 30m"}
	expiryText := cmd.Flags().String("expiry", "",
		"the `time` for which messages sent from now on may wait for a group before they become its dead letters; 0 for ever")
	return asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		if *expiryText == "" {
			return errors.New("nothing to set: give --expiry")
		}
		expiry, err := config.ParseDuration(*expiryText)
		if err != nil {
			return fmt.Errorf("--expiry: %w", err)
		}
		brokers, err := client.SetTopicExpiry(ctx, args[0], expiry)
		return out.changed("Updated "+args[0], brokers, err)
	})
}

func newTopicDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "delete TOPIC", Short: "Delete a topic, with its messages and its timers"}
	yes := yesFlag(cmd)
	return asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		if args[0] == "" {
			return errors.New("the topic's name is empty")
		}
		overview, err := client.Overview(ctx, admin.OverviewQuery{Topic: args[0]})
		if err != nil {
			return err
		}
		t := overview.Topics()[0]
		if !*yes && !confirm(cmd, fmt.Sprintf("Delete %s for good, with its timers and %s, which %s read?",
			t.Name, counted(int(t.Messages), "message"), counted(len(t.Groups), "group"))) {
			return errDeclined("deleted")
		}
		brokers, err := client.DeleteTopic(ctx, args[0])
		return out.changed("Deleted "+args[0], brokers, err)
	})
}
