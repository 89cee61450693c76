package cli

import (
	"cmp"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/version"
)

type buildReport struct {
	Version       string `json:"version"`
	Commit        string `json:"commit"`
	Modified      bool   `json:"modified"`
	Go            string `json:"go"`
	Platform      string `json:"platform"`
	StorageFormat int    `json:"storageFormat"`
	RocketMQ      string `json:"compatibleWithRocketMQ"`
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Say which build this is", Args: withUsage(cobra.NoArgs)}
	asJSON := cmd.Flags().Bool("json", false, "print JSON, for scripts")
	cmd.RunE = func(*cobra.Command, []string) error {
		r := buildReport{
			Version: version.Number, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
			StorageFormat: commitlog.FormatVersion, RocketMQ: version.RocketMQ,
		}
		r.Commit, r.Modified = version.Commit()
		commit := cmp.Or(r.Commit, "not recorded")
		if r.Modified {
			commit += ", modified"
		}
		lines := newTable("EscrowMQ", r.Version)
		lines.add("Commit", commit)
		lines.add("Built with", r.Go+" for "+r.Platform)
		lines.add("Storage format", r.StorageFormat)
		lines.add("Compatible with", "Apache RocketMQ "+r.RocketMQ)
		return output{to: cmd.OutOrStdout(), asJSON: *asJSON}.tables(r, lines)
	}
	return cmd
}
