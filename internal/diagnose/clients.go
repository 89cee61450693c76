package diagnose

import (
	"fmt"
	"strings"

	"github.com/escrowmq/escrowmq/client/admin"
)

// silentChecks is how many checks in a row may go unanswered, as when a producer restarts, before that is a finding.
const silentChecks = 3

// about returns the function that adds findings about one group. Its name replaces GROUP in their advice.
func (r *Report) about(b admin.BrokerOverview, group string) func(severity Severity, kind, advice, format string, args ...any) {
	return func(severity Severity, kind, advice, format string, args ...any) {
		r.add(Finding{
			Severity: severity, Kind: kind, Broker: b.Broker, Group: group,
			Detail: fmt.Sprintf(format, args...), Advice: strings.ReplaceAll(advice, "GROUP", quoted(group)),
		})
	}
}

func (r *Report) examineProducers(b admin.BrokerOverview) {
	for _, p := range b.Producers {
		note := r.about(b, p.Group)
		if p.Late > 0 {
			note(Problem, "late-commit", "Look in the sender's database, then republish or roll back each: escrowmq txn list --late --group GROUP",
				"%s came after a final rollback, and delivered nothing", counted(p.Late, "commit"))
		}
		if p.Parked > 0 {
			note(Problem, "parked", "Look in the sender's database, then commit or roll back each: escrowmq txn list --parked --group GROUP",
				"checks have failed to settle %s", counted(p.Parked, "transaction"))
		}
		if waited := age(b, p.OldestAt); p.Open > p.Late && p.Connected == 0 && waited >= r.Patience {
			note(Problem, "no-producer", "Start one. A stock producer is known only once it has sent something.",
				"no producer is connected to answer for %s, the oldest from %v ago", counted(p.Open-p.Late, "half message"), roughly(waited))
		}
		if p.Open > p.Late && p.Connected > 0 && p.Unanswered >= silentChecks {
			note(Problem, "checks-unanswered", "Its checker hangs, or a producer that is not transactional shares the group's name.",
				"the last %d checks have had no answer", p.Unanswered)
		}
	}
}

var flagAdvice = map[admin.FlagKind]struct {
	severity Severity
	advice   string
}{
	admin.FlagBadFilter:         {Problem, "Mend the expression; 'escrowmq filter test' tries one out."},
	admin.FlagFiltersDiffer:     {Warning, "Give all members one filter, or use two groups: escrowmq group members GROUP"},
	admin.FlagTopicsDiffer:      {Problem, "Give all members the same topics, or use two groups: escrowmq group members GROUP"},
	admin.FlagDuplicateClientID: {Problem, "Give each consumer its own instance name."},
	admin.FlagPaused:            {Warning, "escrowmq group resume GROUP"},
}

func (r *Report) examineConsumers(b admin.BrokerOverview) {
	for _, g := range b.Groups {
		note := r.about(b, g.Group)
		for _, flag := range g.Flags {
			if known, is := flagAdvice[flag.Kind]; is { // The disk's findings cover the rest.
				note(known.severity, string(flag.Kind), known.advice, "%s", flag.Detail)
			}
		}
		if g.DeadLetters > 0 {
			note(Warning, "dead-letters", "Mend the cause, then replay or purge them: escrowmq dlq list GROUP", "it has %s", counted(g.DeadLetters, "dead letter"))
		}
		if g.FilterErrors > 0 {
			note(Warning, "filter-errors", "The broker's log has the first error; 'escrowmq filter test' tries a filter on a topic.",
				"its filter could not be evaluated on %s, which it did not get", counted(g.FilterErrors, "message"))
		}
		for _, p := range g.Topics {
			switch still := age(b, p.StillSince); {
			case p.StillSince == 0 || still < r.Patience || g.Paused:
			case len(g.Members) == 0:
				note(Warning, "no-consumer", "Start one or, if the group is no longer used: escrowmq group delete GROUP",
					"no consumer is connected to read %s of %s", counted(p.Lag, "message"), p.Topic)
			default:
				note(Problem, "frozen", "A handler is stuck, or fails on one message again and again: escrowmq group lag GROUP",
					"its offset in a queue of %s has not moved for %v, with %s unread", p.Topic, roughly(still), counted(p.Lag, "message"))
			}
		}
	}
}
