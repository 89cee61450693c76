package cli

import (
	"context"
	"errors"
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

// asAdmin gives a command that takes so many arguments what every verb has: -n, --cluster and --json.
func asAdmin(cmd *cobra.Command, arguments int, run adminRun) *cobra.Command {
	connect := clusterFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print JSON, for scripts")
	completeNames(cmd, connect)
	cmd.Args = withUsage(cobra.ExactArgs(arguments))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := connect()
		if err != nil {
			return err
		}
		err = run(cmd.Context(), client, output{to: cmd.OutOrStdout(), asJSON: *asJSON, isTerminal: term.IsTerminal(int(os.Stdout.Fd()))}, args)
		if next := advice(err); next != "" {
			return fmt.Errorf("%w\n%s", err, next)
		}
		return err
	}
	return cmd
}

// clusterFlags adds the flags that say how to reach a cluster, and returns the function that gives its client.
func clusterFlags(cmd *cobra.Command) func() (*admin.Client, error) {
	nameServers := nameServerFlag(cmd)
	cluster := cmd.Flags().String("cluster", admin.DefaultCluster, "the brokers' brokerClusterName")
	return func() (*admin.Client, error) {
		addresses, err := nameServers()
		if err != nil {
			return nil, err
		}
		config := admin.Config{NameServers: addresses, Cluster: *cluster}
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

// advice says what to do about an error, unless that says so itself.
func advice(err error) string {
	_, refused := errors.AsType[*admin.Refusal](err)
	_, ofBroker := errors.AsType[*admin.BrokerError](err)
	switch {
	case errors.Is(err, admin.ErrNoNameServer):
		return "Check that one is running, and name it with -n."
	case errors.Is(err, admin.ErrNoCluster):
		return "Check that a broker is running, and give its brokerClusterName with --cluster."
	case errors.Is(err, admin.ErrNoTopic):
		return "Check the name and that its brokers are running, or create it with 'escrowmq topic create'."
	case errors.Is(err, admin.ErrNoGroup):
		return "Check the name. A group is known once one of its consumers has connected."
	case errors.Is(err, admin.ErrTopicDiffers):
		return "Give that number with --queues, or choose another name."
	case errors.Is(err, admin.ErrUndecided):
		return "Commit them or roll them back first: 'escrowmq txn list' shows them."
	case errors.Is(err, admin.ErrInUse):
		return "Stop its consumers first: 'escrowmq group members' shows them."
	case errors.Is(err, admin.ErrNoBroker):
		return "Check the name: 'escrowmq cluster status' lists the broker groups."
	case errors.Is(err, admin.ErrHasMaster):
		return "Nothing needs forcing. To change the master, use 'escrowmq cluster switchover'."
	case errors.Is(err, admin.ErrLastGroup):
		return "Start a broker with another brokerName first."
	case errors.Is(err, admin.ErrNoMaster):
		return "See 'escrowmq cluster status'. Start that group's brokers or promote one, then run the command again.\n" +
			"If the group is gone for good, restarting the NameServers one by one makes them forget it."
	case ofBroker && !refused:
		return "Check that broker, then run the command again; repeating it is safe."
	default:
		return ""
	}
}
