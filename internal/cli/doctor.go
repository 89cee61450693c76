package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/diagnose"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Look for what is wrong, and say what to do about it",
		Long: `Dial every address that the cluster advertises, and look for stuck transactions, frozen or disagreeing consumers,
lagging slaves and what holds the disk. Run it where the clients run, to see what they see. It changes nothing.

The exit code is 1 if there is a problem, and 0 if there are only warnings.`,
	}
	report := diagnose.Report{Findings: []diagnose.Finding{}}
	cmd.Flags().DurationVar(&report.Patience, "patience", diagnose.DefaultPatience, "how long a group may stand still, or a half message wait for a producer")
	return asAdmin(cmd, 0, func(ctx context.Context, client *admin.Client, out output, _ []string) error {
		overview, err := report.Examine(ctx, client)
		if err != nil {
			return err
		}
		if len(report.Findings) == 0 || out.asJSON {
			err = out.sentence(report.Findings, "Nothing is wrong with %s, %s and %s.",
				counted(len(overview), "broker group"), counted(len(overview.Topics()), "topic"), counted(len(overview.Groups()), "consumer group"))
		} else {
			err = printFindings(out, report.Findings)
		}
		if report.HasProblems() {
			return errors.Join(err, errors.New("there are problems"))
		}
		return err
	})
}

func printFindings(out output, findings []diagnose.Finding) error {
	for _, f := range findings {
		subject := cmp.Or(f.Broker, "cluster")
		if f.Group != "" {
			subject = f.Group + " on " + subject
		}
		_, err := fmt.Fprintf(out.to, "%s  %s: %s (%s)\n         %s\n",
			strings.ToUpper(string(f.Severity)), printable(subject), printable(f.Detail), f.Kind, printable(f.Advice))
		if err != nil {
			return err
		}
	}
	return nil
}
