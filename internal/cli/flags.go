package cli

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/moment"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

// nameServerFlag adds -n to a command, and returns the function that gives the NameServers to use.
func nameServerFlag(cmd *cobra.Command) func() ([]string, error) {
	list := cmd.Flags().StringP("namesrv", "n", "",
		"NameServers, as 'host:port;host:port' (default $"+config.NameServerVariable+", or "+config.DefaultNameServer+")")
	return func() ([]string, error) {
		return protocol.ParseNameServers(cmp.Or(*list, os.Getenv(config.NameServerVariable), config.DefaultNameServer))
	}
}

// settingsFlags adds -c and --set to a command, and returns the function that gives their settings
// and the environment's.
func settingsFlags(cmd *cobra.Command) func() (config.Settings, error) {
	file := cmd.Flags().StringP("config", "c", "", "a `file` of key=value settings, under RocketMQ's keys")
	overrides := cmd.Flags().StringArray("set", nil, "a setting as `key=value`, which overrides the file and any $ESCROWMQ_key; may be repeated")
	return func() (settings config.Settings, err error) {
		if settings = (config.Settings{}); *file != "" {
			if settings, err = config.ReadFile(*file); err != nil {
				return nil, err
			}
		}
		maps.Copy(settings, config.FromEnvironment(os.Environ()))
		for _, override := range *overrides {
			key, value, ok := strings.Cut(override, "=")
			if !ok {
				return nil, fmt.Errorf("--set %s: must be key=value", override)
			}
			settings[strings.TrimSpace(key)] = value
		}
		return settings, nil
	}
}

// listenFlag adds --listen to a command, and returns the function that puts it among a NameServer's settings.
func listenFlag(cmd *cobra.Command) func(config.Settings) error {
	address := cmd.Flags().String("listen", "", "the NameServer's `host:port` (default "+config.DefaultNameServer+")")
	return func(settings config.Settings) error {
		if *address == "" {
			return nil
		}
		host, port, err := net.SplitHostPort(*address)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		settings["bindAddress"], settings["listenPort"] = cmp.Or(host, "0.0.0.0"), port
		return nil
	}
}

// narrowingFlag adds a flag without which a command acts on everything, and returns the function
// that gives its value. An empty one, as from a shell variable that is not set, is an error.
func narrowingFlag(cmd *cobra.Command, name, usage string) func() (string, error) {
	value := cmd.Flags().String(name, "", usage)
	return func() (string, error) {
		if *value == "" && cmd.Flags().Changed(name) {
			return "", fmt.Errorf("--%s is empty: give it a value, or leave it out", name)
		}
		return *value, nil
	}
}

// timeFlag is narrowingFlag for a time, which is zero if the flag is left out.
func timeFlag(cmd *cobra.Command, name, usage string) func() (time.Time, error) {
	value := narrowingFlag(cmd, name, usage)
	return func() (t time.Time, err error) {
		text, err := value()
		if text == "" {
			return t, err
		}
		if t, err = moment.Parse(text, time.Now()); err != nil {
			return t, fmt.Errorf("--%s: %w", name, err)
		}
		return t, nil
	}
}
