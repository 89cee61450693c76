package cli

import (
	"context"
	"fmt"
	"os"
	"os/user"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/escrowmq/escrowmq/client/admin"
)

// adminRun is the work of a command that looks after a cluster.
type adminRun func(ctx context.Context, client *admin.Client, out output, args []string) error

// noun returns the command that holds verbs. Unlike cobra's default, it fails on an unknown one.
func noun(name, short string, verbs ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(verbs...)
	return cmd
}

// asAdmin gives a command that takes so many arguments what every verb has: -n, --cluster, --json, credentials and TLS.
func asAdmin(cmd *cobra.Command, arguments int, run adminRun) *cobra.Command {
	connect := clusterFlags(cmd, credentialFlags(cmd))
	asJSON := cmd.Flags().Bool("json", false, "print JSON, for scripts")
	completeNames(cmd, connect)
	cmd.Args = withUsage(cobra.ExactArgs(arguments))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := connect()
		if err != nil {
			return err
		}
		err = run(cmd.Context(), client, output{to: cmd.OutOrStdout(), asJSON: *asJSON, isTerminal: term.IsTerminal(int(os.Stdout.Fd()))}, args)
		return withAdvice(err, client.Config().TLS)
	}
	return cmd
}

// reachFlags adds the flags that say how to reach the NameServers, and returns the function that gives their part of a Config.
func reachFlags(cmd *cobra.Command, credentials credentialsFor) func() (admin.Config, error) {
	nameServers, encryption := nameServerFlag(cmd), tlsFlags(cmd)
	return func() (config admin.Config, err error) {
		if config.NameServers, err = nameServers(); err != nil {
			return config, err
		}
		if config.Credentials, err = credentials(config.NameServers); err != nil {
			return config, err
		}
		config.TLS, err = encryption()
		return config, err
	}
}

// clusterFlags is reachFlags with --cluster, and returns the function that gives a client.
func clusterFlags(cmd *cobra.Command, credentials credentialsFor) func() (*admin.Client, error) {
	reach := reachFlags(cmd, credentials)
	cluster := cmd.Flags().String("cluster", admin.DefaultCluster, "the brokers' brokerClusterName")
	return func() (*admin.Client, error) {
		config, err := reach()
		if err != nil {
			return nil, err
		}
		config.Cluster = *cluster
		told := map[string]bool{}
		config.LeftOut = func(name string) {
			if !told[name] && cmd.Parent().Name() != "migrate" {
				told[name] = true
				cmd.PrintErrf("%s runs RocketMQ, and is left out: mqadmin shows what it holds.\n", printable(name))
			}
		}
		if me, err := user.Current(); err == nil {
			host, _ := os.Hostname()
			config.Operator = me.Username + "@" + host
		}
		return admin.New(config)
	}
}

func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return fmt.Errorf("%w\nUsage: %s; --help says more", err, cmd.UseLine())
		}
		return nil
	}
}
