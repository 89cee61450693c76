package cli

import (
	"log/slog"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/server"
)

func newConsoleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Run the web console on this host, for a cluster whose own is out of reach",
		Long: `Run the web console on this host, for a cluster whose own is out of reach. It holds nobody's credentials:
if the cluster has accounts, it asks for an administrator's.

The --tls flags say how it reaches the cluster. How browsers reach it is a matter of settings, as for a broker:
bindAddress, allowAnonymous, consoleHosts, tls.server.certPath and tls.server.keyPath.`,
	}
	port := cmd.Flags().Int("port", config.ServeHTTPPort, "the `port` to listen on; 0 picks a free one")
	connect := clusterFlags(cmd, func([]string) (auth.Credentials, error) { return auth.Credentials{}, nil })
	return asServer(cmd, func(settings config.Settings, log *slog.Logger) error {
		if cmd.Flags().Changed("port") {
			settings["httpPort"] = strconv.Itoa(*port)
		}
		console, err := load(config.LoadConsole, settings, log)
		if err != nil {
			return err
		}
		client, err := connect()
		if err != nil {
			return err
		}
		return withAdvice(server.RunConsole(cmd.Context(), console, client, log), client.Config().TLS)
	})
}
