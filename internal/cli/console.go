package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/server"
)

func newConsoleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Run the web console on this host, for a cluster whose own is out of reach",
	}
	web := config.Web{Listener: config.Listener{Host: "127.0.0.1"}}
	cmd.Flags().IntVar(&web.Listener.Port, "port", config.ServeHTTPPort, "the `port` on 127.0.0.1; 0 picks a free one")
	return asAdmin(cmd, 0, func(ctx context.Context, client *admin.Client, _ output, _ []string) error {
		return server.RunConsole(ctx, web, client, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
	})
}
