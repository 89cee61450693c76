package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/internal/bench"
)

// benchWindows is how many parts the duration is cut into. The rate is their median.
const benchWindows = 3

// benchColumns lays out a line of results, each of which is printed as soon as it is known.
const benchColumns = "%-12s %12s %7s %9s %9s %9s\n"

var benchWorkloads = map[string]bench.Workload{
	"send":        bench.Sends,
	"transaction": bench.Transactions,
	"pull":        bench.Pulls,
	"pull-tag":    bench.TagPulls,
	"pull-sql":    bench.SQLPulls,
	"lookup":      bench.Lookups,
	"timer":       bench.Timers,
	"lateness":    bench.Lateness,
}

var defaultBenchLoads = []string{"send", "transaction", "pull"}

func newBenchCommand() *cobra.Command {
	options := bench.DefaultOptions()
	var warmUp, duration time.Duration
	cmd := &cobra.Command{
		Use:   "bench [LOAD]...",
		Short: "Measure the rate and latency of a running broker",
		Long: `Measure a running broker, EscrowMQ or Apache RocketMQ, with each load named, or the first three:

  send         one message to a request
  transaction  a half message and its commit, counted once the message is in its queue
  pull         32 messages to a request, from a backlog that is sent first if need be
  pull-tag     the same, where a tenth of the backlog matches by tag
  pull-sql     the same by SQL92 on a property; RocketMQ needs enablePropertyFilter=true
  lookup       one message of the backlog to a request, by its key
  timer        a backlog of timers that all fall due together, counted as they enter their queues
  lateness     2,000 timers a second, timed from when each is due until a waiting consumer has it;
               the broker's clock must agree with this host's

Each load fails if messages go missing or are doubled, so nobody else may write to the topic
meanwhile. The messages stay on the broker and can take gigabytes.
If the topic spans several broker groups, the first is measured.`,
		Example:   "  escrowmq bench\n  escrowmq bench transaction --size 256 --duration 30s -n 127.0.0.1:9876",
		ValidArgs: slices.Sorted(maps.Keys(benchWorkloads)),
		Args:      cobra.OnlyValidArgs,
	}
	reach := reachFlags(cmd, credentialFlags(cmd))
	flags := cmd.Flags()
	flags.StringVar(&options.Topic, "topic", options.Topic, "topic to use, which is created if need be")
	flags.IntVar(&options.Queues, "queues", options.Queues, "queues to spread the load over")
	flags.IntVar(&options.BodyBytes, "size", options.BodyBytes, "bytes in each message's body")
	flags.IntVar(&options.Connections, "connections", options.Connections, "connections to the broker")
	flags.IntVar(&options.InFlight, "in-flight", options.InFlight, "requests in flight, over all connections")
	flags.IntVar(&options.BacklogMiB, "backlog", options.BacklogMiB, "MiB of messages that pulls read round and round, or that fall due together")
	flags.DurationVar(&warmUp, "warm-up", 2*time.Second, "time that each load runs before it is measured")
	flags.DurationVar(&duration, "duration", 9*time.Second, "time that each load is measured for")

	cmd.RunE = func(cmd *cobra.Command, loads []string) error {
		config, err := reach()
		if err != nil {
			return err
		}
		options.NameServers, options.Credentials, options.TLS = config.NameServers, config.Credentials, config.TLS
		if len(loads) == 0 {
			loads = defaultBenchLoads
		}
		plan := bench.Plan{WarmUp: warmUp, Window: duration / benchWindows, Windows: benchWindows}
		if err := plan.Validate(); err != nil {
			return err
		}
		return withAdvice(runBench(cmd.Context(), cmd.OutOrStdout(), options, plan, loads), options.TLS)
	}
	return cmd
}

func runBench(ctx context.Context, out io.Writer, options bench.Options, plan bench.Plan, loads []string) error {
	topic, err := bench.Open(ctx, options)
	if err != nil {
		return err
	}
	defer topic.Close()

	_, _ = fmt.Fprintf(out, "Broker %s, topic %s: %d queues, %d-byte bodies, %d in flight on %d connections\n\n",
		topic.Broker, options.Topic, options.Queues, options.BodyBytes, options.InFlight, options.Connections)
	_, _ = fmt.Fprintf(out, benchColumns, "LOAD", "MESSAGES/S", "SPREAD", "P50", "P99", "REFUSED")
	for _, name := range loads {
		result, err := topic.Measure(ctx, plan, benchWorkloads[name])
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		_, _ = fmt.Fprintf(out, benchColumns, name, bench.FormatCount(result.Rate()), bench.FormatPercent(result.Spread()),
			bench.FormatDuration(result.P50), bench.FormatDuration(result.P99), bench.FormatCount(float64(result.Refusals)))
	}
	return nil
}
