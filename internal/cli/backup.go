package cli

import (
	"context"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/storetool"
)

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup BROKER_NAME DIR",
		Short: "Copy a running broker group's log into a folder on this host",
		Long: `Copy a running broker group's log into a folder on this host, and verify the copy. It has every write that was
acknowledged before it began. Run again, it copies what is new; the last backup stays whole until the next one is.`,
	}
	return asAdmin(cmd, 2, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		var bars stepBars
		done, err := storetool.Backup(ctx, client, args[0], args[1], bars.begin)
		if bars.end(); err != nil {
			return err
		}
		return out.sentence(done, "%s has a verified backup of %s as of %s: %s, of which %s was copied now.", args[1], done.BrokerName,
			done.AsOf.Format(time.RFC3339), humanize.IBytes(uint64(done.Bytes)), humanize.IBytes(uint64(done.CopiedBytes)))
	})
}

func newRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore DIR STORE_DIR",
		Short: "Make a new store from a backup",
		Long: `Make a new store from a backup. It starts as the master of a new group, which slaves with empty folders can join
and the old group's brokers cannot. Its queue offsets jump past any that were given out after the backup.`,
	}
	return asOffline(cmd, 2, func(ctx context.Context, out output, args []string) error {
		var bars stepBars
		done, err := storetool.Restore(ctx, args[0], args[1], bars.begin)
		if bars.end(); err != nil {
			return err
		}
		return out.sentence(done, "Restored %s as of %s, with %s and %s. Stop what is left of the old group, "+
			"then start a broker with brokerName=%[1]s, brokerId=0 and storePathRootDir=%[5]s.",
			done.BrokerName, done.AsOf.Format(time.RFC3339), counted(done.OpenHalves, "open transaction"), counted(done.Timers, "timer"), args[1])
	})
}
