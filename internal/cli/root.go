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
	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run", []*cobra.Command{newServeCommand(), newNameServerCommand(), newBrokerCommand(), newConsoleCommand()}},
		{"Find out", []*cobra.Command{newTraceCommand(), newDoctorCommand(), newHealthCommand(), newMessageCommand(), newFilterCommand()}},
		{"Send and read", []*cobra.Command{newSendCommand(), newConsumeCommand(), newBenchCommand()}},
		{"Look after", []*cobra.Command{newTxnCommand(), newTopicCommand(), newGroupCommand(), newTimerCommand(), newDLQCommand(), newClusterCommand(), newUserCommand()}},
		{"Keep and move data", []*cobra.Command{newBackupCommand(), newRestoreCommand(), newStoreCommand(), newMigrateCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title + ":"})
		for _, cmd := range section.commands {
			cmd.GroupID = section.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(newVersionCommand())
	return root
}
