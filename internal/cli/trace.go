package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/moment"
)

func newTraceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace KEY",
		Short: "Tell what has happened to the messages with a business key, a message id or an offset id",
		Long: `Tell what has happened to the messages with a business key, a message id or an offset id: when each was
stored, who committed, rolled back or cancelled it, and what each consumer group has done with it.
That is worked out from the log, so nothing needs to have been switched on.`,
		Example: "  escrowmq trace order-1042",
	}
	return asTraceVerb(cmd, func(_ context.Context, _ *admin.Client, out output, trace admin.Trace) error {
		return out.stories(trace, printStory)
	})
}

// stories prints a trace as JSON, or else each story in turn.
func (o output) stories(trace admin.Trace, printOne func(output, admin.Story) error) error {
	if o.asJSON {
		return o.json(trace)
	}
	for i, story := range trace.Stories {
		if i > 0 {
			_, _ = fmt.Fprint(o.to, "\n----\n\n") // The next write fails too.
		}
		if err := printOne(o, story); err != nil {
			return err
		}
	}
	return nil
}

func printStory(out output, s admin.Story) error {
	return errors.Join(out.tables(nil, fieldsOf(s)), printEvents(out, s))
}

// printEvents follows something that says which message they are about.
func printEvents(out output, s admin.Story) error {
	_, _ = fmt.Fprintln(out.to) // The next write fails too.
	events, groups := newTable("TIME", "EVENT", "DETAIL"), newTable("GROUP", "STATE", "DETAIL")
	for _, e := range s.Events {
		events.add(moment.Format(e.Time), e.Kind, e.Detail)
	}
	for _, g := range s.Groups {
		groups.add(g.Group, g.State, g.Detail)
	}
	if err := out.tables(nil, events, groups); err != nil || nextStep(s) == "" {
		return err
	}
	_, err := fmt.Fprintf(out.to, "\n%s\n", nextStep(s))
	return err
}

func nextStep(s admin.Story) string {
	const look = "Look in the sender's database, then run one of:\n  escrowmq txn %s %s\n  escrowmq txn rollback %[2]s"
	switch s.State() {
	case admin.HalfLate:
		return fmt.Sprintf(look, "republish", s.OffsetID)
	case admin.HalfParked:
		return fmt.Sprintf(look, "commit", s.OffsetID)
	}
	if s.Offset != nil && len(s.Groups) == 0 {
		return "No consumer group reads its topic."
	}
	return ""
}
