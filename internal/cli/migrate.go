package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/migrate"
	"github.com/escrowmq/escrowmq/internal/moment"
)

func newMigrateCommand() *cobra.Command {
	return noun("migrate", "Move from Apache RocketMQ, one broker group at a time",
		newMigrateCopyCommand(), newStopSendsCommand(), newMigrateStatusCommand())
}

// asMigrateVerb is asClusterVerb for a command whose argument is a broker group of RocketMQ.
func asMigrateVerb(cmd *cobra.Command, run func(context.Context, *migrate.Source, output) error) *cobra.Command {
	ignore := cmd.Flags().StringSlice("ignore", nil, "the `name` of a topic or a consumer group to leave behind; may be repeated")
	return asClusterVerb(cmd, 1, 1, 0, func(ctx context.Context, client *admin.Client, out output, args []string) error {
		return run(ctx, &migrate.Source{Broker: args[0], Cluster: client, Ignore: *ignore}, out)
	})
}

func newMigrateCopyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "copy OLD_BROKER",
		Short: "Give EscrowMQ's brokers the topics and consumer groups of one of RocketMQ's",
		Long: `Give EscrowMQ's brokers the topics and consumer groups of one of RocketMQ's. No message is copied, and what
is there already is left alone. Producers start to use the new queues within 30 s.

OLD_BROKER is a brokerName, or the host:port of a master that is registered with other NameServers.`,
	}
	dryRun := dryRunFlag(cmd)
	return asMigrateVerb(cmd, func(ctx context.Context, source *migrate.Source, out output) error {
		copied, err := copyFrom(ctx, cmd, source, *dryRun)
		if err != nil {
			return err
		}
		return out.sentence(copied, "%s the topics and groups of %s.", wouldIf(*dryRun, "Would copy", "Copied"), copied.From)
	})
}

func wouldIf(dryRun bool, would, did string) string {
	if dryRun {
		return would
	}
	return did
}

func copyFrom(ctx context.Context, cmd *cobra.Command, source *migrate.Source, dryRun bool) (migrate.Copied, error) {
	copied, err := source.Copy(ctx, dryRun)
	sayCopies(cmd, wouldIf(dryRun, "Would create", "Created"), copied.Topics)
	for _, c := range copied.Groups {
		cmd.PrintErrln(printable(fmt.Sprintf("%s the group %s on %s.", wouldIf(dryRun, "Would set up", "Set up"), c.Group, c.Broker)))
	}
	for _, note := range copied.NotCopied {
		cmd.PrintErrln(printable(note))
	}
	return copied, err
}

// stopSendsResult is what stop-sends prints as JSON.
type stopSendsResult struct {
	migrate.Copied `json:"copied,omitzero"`
	SendsStopped   bool `json:"sendsStopped"`
}

func newStopSendsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop-sends OLD_BROKER",
		Short: "Take a broker group of RocketMQ out of producers' routes",
		Long: `Take a broker group of RocketMQ out of producers' routes, after copying what EscrowMQ's brokers still lack.
It goes on taking late sends, decisions and retries, and serving its consumers.

Name every NameServer with -n. One that restarts forgets this: run the command again.`,
	}
	dryRun := dryRunFlag(cmd)
	undo := cmd.Flags().Bool("undo", false, "offer the group to producers again")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "undo")
	return asMigrateVerb(cmd, func(ctx context.Context, source *migrate.Source, out output) error {
		if *undo {
			if err := source.Cluster.ResumeSends(ctx, source.Broker); err != nil {
				return err
			}
			return out.sentence(stopSendsResult{}, "%s is offered to producers again.", source.Broker)
		}
		copied, err := copyFrom(ctx, cmd, source, *dryRun)
		if err != nil {
			return err
		}
		if *dryRun {
			return out.sentence(stopSendsResult{Copied: copied}, "Would take %s out of producers' routes.", copied.From)
		}
		if err := source.Cluster.StopSends(ctx, copied.From); err != nil {
			return err
		}
		return out.sentence(stopSendsResult{copied, true}, "%s is out of producers' routes, as they will see within 30 s.", copied.From)
	})
}

func newMigrateStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status OLD_BROKER",
		Short: "Say what a broker group of RocketMQ still holds, and whether it can be switched off",
		Long: `Say what a broker group of RocketMQ still holds, and whether it can be switched off. It can once no NameServer
offers it to producers, and it has held nothing and stored nothing for the time of --quiet-for.

The exit code is 0 only then.`,
	}
	wait := cmd.Flags().Bool("wait", false, "go on until it can be switched off")
	quiet := cmd.Flags().Duration("quiet-for", admin.DefaultQuiet, "the `time` to watch it for once it is empty; stock producers keep a route for 30s")
	return asMigrateVerb(cmd, func(ctx context.Context, source *migrate.Source, out output) error {
		bar, said := newProgress("Reading its timers", -1, false), ""
		source.ReadTimers = func(count int) { _ = bar.Add(count) } // It is only for show.
		status, err := source.Watch(ctx, *quiet, *wait, func(status migrate.Status, err error) {
			if line := describeMigration(status, *quiet, err); line != said {
				_ = bar.Clear()
				cmd.PrintErrln(printable(line))
				said = line
			}
		})
		switch _ = bar.Exit(); {
		case err != nil:
			return err
		case !status.Safe:
			reasons := append([]string{status.Broker + " cannot be switched off yet."}, status.Obstacles...)
			return errors.Join(out.tables(status, holdingTable(status.Holdings)), errors.New(strings.Join(reasons, "\n")))
		case len(status.Ignored) > 0:
			return out.sentence(status, "%s can be switched off, if what it has of %s may be lost.", status.Broker, strings.Join(status.Ignored, ", "))
		default:
			return out.sentence(status, "%s holds nothing, and can be switched off.", status.Broker)
		}
	})
}

func describeMigration(status migrate.Status, quiet time.Duration, err error) string {
	if err != nil {
		return fmt.Sprintf("Trying again: %v", err)
	}
	if status.IsClear() {
		return fmt.Sprintf("Nothing is left. Watching for %v that it stays so.", quiet)
	}
	var left []string
	for _, h := range status.Holdings {
		what := string(h.Kind)
		if h.Topic != "" {
			what += " of " + h.Topic
		}
		if h.Group != "" {
			what += " for " + h.Group
		}
		left = append(left, what)
	}
	return strings.Join(append([]string{"Left: " + cmp.Or(strings.Join(left, "; "), "nothing") + "."}, status.Obstacles...), " ")
}

// whatEnds says what makes each kind of holding go.
var whatEnds = map[migrate.Kind]string{
	migrate.Unread:      "a consumer reads them",
	migrate.Untracked:   "check the consumers, then --ignore the group",
	migrate.Retries:     "a consumer reads them",
	migrate.Popped:      "their invisible time ends",
	migrate.OpenHalves:  "their producers answer checks",
	migrate.Abandoned:   "settle them by hand, then --ignore the topic",
	migrate.Delayed:     "they come due",
	migrate.Timers:      "they come due",
	migrate.DeadLetters: "read them, or --ignore the topic",
}

func holdingTable(holdings []migrate.Holding) *table {
	t := newTable("HOLDS", "AT MOST", "TOPIC", "GROUP", "LAST DUE", "TO END IT")
	for _, h := range holdings {
		lastDue := ""
		if !h.LastDue.IsZero() {
			lastDue = moment.Format(h.LastDue.UnixMilli())
		}
		t.add(h.Kind, h.Count, h.Topic, h.Group, lastDue, whatEnds[h.Kind])
	}
	return t
}
