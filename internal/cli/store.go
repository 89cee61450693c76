package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/internal/storetool"
)

func newStoreCommand() *cobra.Command {
	return noun("store", "Verify, dump or repair the store of a broker that is stopped", newVerifyCommand(), newDumpCommand(), newRepairCommand())
}

// asOffline is asAdmin for a command that works on folders.
func asOffline(cmd *cobra.Command, arguments int, run func(ctx context.Context, out output, args []string) error) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print JSON, for scripts")
	cmd.Args = withUsage(cobra.ExactArgs(arguments))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return run(cmd.Context(), output{to: cmd.OutOrStdout(), asJSON: *asJSON}, args)
	}
	return cmd
}

// stepBars shows one progress bar after another.
type stepBars struct {
	bar *progressbar.ProgressBar
}

// begin is a storetool.Progress. A bar that cannot be drawn is no reason to stop.
func (s *stepBars) begin(step string, total int64) func(int64) {
	s.end()
	s.bar = newProgress(step, max(1, total), true)
	return func(bytes int64) { _ = s.bar.Add64(bytes) }
}

func (s *stepBars) end() {
	if s.bar != nil {
		_ = s.bar.Finish()
	}
}

func newVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify DIR",
		Short: "Check every frame and record of a store or a backup, and that it replays; changes nothing",
	}
	return asOffline(cmd, 1, func(ctx context.Context, out output, args []string) error {
		var bars stepBars
		verdict, err := storetool.Verify(ctx, args[0], bars.begin)
		if bars.end(); err != nil {
			return err
		}
		if len(verdict.Damage) > 0 {
			return errors.Join(damageReport(args[0], verdict), out.tables(verdict))
		}
		torn := ""
		if verdict.TornTail {
			torn = " A write that was never synced follows them, which the next start cuts off."
		}
		return out.sentence(verdict, "%s is whole: %s, up to position %d.%s", args[0], counted(verdict.Records, "record"), verdict.End, torn)
	})
}

func damageReport(dir string, verdict storetool.Verdict) error {
	lines := []string{dir + " is damaged at"}
	for _, d := range verdict.Damage {
		lines = append(lines, "  "+d.Detail)
	}
	if len(verdict.Peers) > 0 {
		lines = append(lines, rejoinAdvice(verdict.Peers))
	}
	lines = append(lines, "For a store that has no healthy peer, 'escrowmq store repair --dry-run' says what a repair would give up, "+
		"and 'escrowmq restore' goes back to a backup.")
	return errors.New(strings.Join(lines, "\n"))
}

func rejoinAdvice(peers []string) string {
	return fmt.Sprintf("Its group has other brokers (%s). If one of them is healthy, give nothing up: "+
		"move this store aside and start the broker on an empty folder, and it copies their log.", strings.Join(peers, ", "))
}
