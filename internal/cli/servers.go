package cli

import (
	"log/slog"
	"os"
	"runtime/pprof"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/server"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Run a NameServer, a broker and the console in one process"}
	addListen := listenFlag(cmd)
	return asServer(cmd, func(settings config.Settings, log *slog.Logger) error {
		broker, err := load(config.LoadBroker, settings, log)
		if err != nil {
			return err
		}
		if broker.Web.Listener.Port == config.BrokerHTTPPort && !broker.Web.Chosen {
			broker.Web.Listener.Port = config.ServeHTTPPort
		}
		routing := config.Settings{}
		if err := addListen(routing); err != nil {
			return err
		}
		nameServer, err := broker.NameServerBeside(routing)
		if err != nil {
			return err
		}
		return server.RunBoth(cmd.Context(), nameServer, broker, log)
	})
}

func newNameServerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "nameserver", Short: "Run a NameServer"}
	addListen := listenFlag(cmd)
	return asServer(cmd, func(settings config.Settings, log *slog.Logger) error {
		if err := addListen(settings); err != nil {
			return err
		}
		nameServer, err := load(config.LoadNameServer, settings, log)
		if err != nil {
			return err
		}
		return server.RunNameServer(cmd.Context(), nameServer, log)
	})
}

func newBrokerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "broker", Short: "Run a broker"}
	nameServers := nameServerFlag(cmd)
	return asServer(cmd, func(settings config.Settings, log *slog.Logger) error {
		broker, err := load(config.LoadBroker, settings, log)
		if err != nil {
			return err
		}
		// As in RocketMQ, -n comes before the file, and the file before the environment.
		if cmd.Flags().Changed("namesrv") || broker.NameServers == nil {
			if broker.NameServers, err = nameServers(); err != nil {
				return err
			}
		}
		return server.RunBroker(cmd.Context(), broker, log)
	})
}

// asServer gives a command what every server has: settings, a log and a profiler.
func asServer(cmd *cobra.Command, run func(config.Settings, *slog.Logger) error) *cobra.Command {
	readSettings := settingsFlags(cmd)
	asJSON := cmd.Flags().Bool("log-json", false, "log in JSON rather than key=value")
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(*cobra.Command, []string) error {
		settings, err := readSettings()
		if err != nil {
			return err
		}
		log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		if *asJSON {
			log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
		}
		return profiled(func() error { return run(settings, log) })
	}
	return cmd
}

func load[T any](loader func(config.Settings) (T, []string, error), settings config.Settings, log *slog.Logger) (T, error) {
	loaded, warnings, err := loader(settings)
	for _, warning := range warnings {
		log.Warn(warning)
	}
	return loaded, err
}

// profiled writes a CPU profile of run to the file that ESCROWMQ_CPU_PROFILE names, if it names one.
func profiled(run func() error) error {
	path := os.Getenv("ESCROWMQ_CPU_PROFILE")
	if path == "" {
		return run()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return run()
}
