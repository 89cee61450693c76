package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/message"
)

func newTxnCommand() *cobra.Command {
	return noun("txn", "List and decide open transactions", newTxnListCommand(), newTxnRecheckCommand(),
		newTxnDecideCommand("commit", "Commit", "Committed", true), newTxnDecideCommand("rollback", "Roll back", "Rolled back", false))
}

func producerGroupFlag(cmd *cobra.Command) func() (string, error) {
	return narrowingFlag(cmd, "group", "only this producer `group`'s")
}

func halfTable(halves []admin.HalfOnBroker) *table {
	t := newTable("BROKER", "STORED", "STATE", "GROUP", "TOPIC", "KEYS", "MESSAGE ID", "OFFSET ID")
	for _, h := range halves {
		state := "open"
		if h.Parked {
			state = "parked"
		}
		t.add(h.Broker, formatTime(h.StoredAt), state, h.Group, h.Topic, h.Properties[message.PropertyKeys], h.Properties[message.PropertyID], h.OffsetID)
	}
	return t
}

func newTxnListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List the half messages that nobody has decided; --json adds their properties",
		Example: "  escrowmq txn list --parked\n  escrowmq txn list --key order-1042",
	}
	group, key := producerGroupFlag(cmd), narrowingFlag(cmd, "key", "only those with this business `key`, message id or offset id")
	parked := cmd.Flags().Bool("parked", false, "only those that checks have failed to settle")
	return asAdmin(cmd, 0, func(ctx context.Context, client *admin.Client, out output, _ []string) (err error) {
		s := admin.HalfSelection{OnlyParked: *parked}
		if s.Group, err = group(); err != nil {
			return err
		}
		if s.Key, err = key(); err != nil {
			return err
		}
		switch halves, err := client.FindHalves(ctx, s); {
		case len(halves) > 0:
			return errors.Join(err, out.tables(halves, halfTable(halves)))
		case err != nil:
			return err
		default:
			return out.sentence([]admin.HalfOnBroker{}, "No open transaction matches.")
		}
	})
}

func newTxnRecheckCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "recheck", Short: "Have the producers asked about open transactions now"}
	group := producerGroupFlag(cmd)
	return asAdmin(cmd, 0, func(ctx context.Context, client *admin.Client, out output, _ []string) error {
		group, err := group()
		if err != nil {
			return err
		}
		count, err := client.Recheck(ctx, group)
		if err != nil {
			return err
		}
		return out.sentence(map[string]int{"rechecked": count}, "Asking about %s, once a producer is connected.", counted(count, "half message"))
	})
}

func newTxnDecideCommand(name, verb, done string, commit bool) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name + " KEY",
		Short: verb + " the open half messages that have a business key, message id or offset id",
		Long: verb + ` the open half messages that have a business key, message id or offset id.

It is final, and the broker cannot tell whether it is right: look in the sender's database first.
Nothing is decided unless every broker group can be asked.`,
		Example: "  escrowmq txn " + name + " order-1042",
	}
	group, yes := producerGroupFlag(cmd), yesFlag(cmd)
	return asAdmin(cmd, 1, func(ctx context.Context, client *admin.Client, out output, args []string) (err error) {
		s := admin.HalfSelection{Key: args[0]}
		if s.Group, err = group(); err != nil {
			return err
		}
		if s.Key == "" {
			return errors.New("the key is empty")
		}
		halves, err := client.FindHalves(ctx, s)
		if err != nil {
			return err
		}
		if len(halves) == 0 {
			return fmt.Errorf("no open transaction has the key %q\nIt may have been decided; 'escrowmq txn list' shows those that are open", s.Key)
		}
		if !*yes {
			if err := (output{to: cmd.ErrOrStderr()}).tables(nil, halfTable(halves)); err != nil {
				return err
			}
			if !confirm(cmd, fmt.Sprintf("%s %s for good?", verb, counted(len(halves), "half message"))) {
				return errors.New("nothing was decided: answer y, or give --yes")
			}
		}
		count, err := client.DecideHalves(ctx, halves, commit)
		if count == 0 {
			return err
		}
		return errors.Join(err, out.sentence(map[string]int{"decided": count}, "%s %s.", done, counted(count, "half message")))
	})
}
