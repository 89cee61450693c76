// Package cli is the escrowmq command.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Main runs the command line and returns the exit code. SIGTERM or an interrupt
// asks the command to stop, and a second one ends the process at once.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop)

	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "escrowmq:", printableLines(err.Error()))
		return 1
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "escrowmq",
		Short:         "A transactional message service, compatible with Apache RocketMQ",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newServeCommand(), newNameServerCommand(), newBrokerCommand(), newBenchCommand())
	root.AddCommand(newClusterCommand(), newTopicCommand(), newGroupCommand(), newTxnCommand(), newDLQCommand(), newTimerCommand())
	root.AddCommand(newBackupCommand(), newRestoreCommand(), newStoreCommand(), newMigrateCommand(), newVersionCommand())
	return root
}
