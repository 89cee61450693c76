// Package diagnose says what is wrong with a cluster, and what to do about it. It changes nothing.
package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize/english"

	"github.com/escrowmq/escrowmq/client/admin"
)

// Severity says how urgent a Finding is.
type Severity string

// The severities.
const (
	Problem Severity = "problem" // messages are not getting through, or soon will not
	Warning Severity = "warning"
)

// Finding is one thing that is wrong.
type Finding struct {
	Severity Severity `json:"severity"`
	Kind     string   `json:"kind"`
	Broker   string   `json:"broker,omitempty"`
	Group    string   `json:"group,omitempty"` // of producers or of consumers
	Detail   string   `json:"detail"`
	Advice   string   `json:"advice"`
}

// DefaultPatience outlasts a stock client's held pull and its heartbeat.
const DefaultPatience = time.Minute

// Report is the findings so far, the problems first.
type Report struct {
	// Patience is how long a group may stand still, or a half wait for a producer, before that is a finding.
	Patience time.Duration
	Findings []Finding
}

func (r *Report) add(f Finding) {
	r.Findings = append(r.Findings, f)
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(a.Severity, b.Severity) })
}

// HasProblems reports whether any finding is a Problem.
func (r *Report) HasProblems() bool { return len(r.Findings) > 0 && r.Findings[0].Severity == Problem }

// Examine dials every address that the cluster advertises, and looks through what each master holds.
// It fails only if no NameServer knows the cluster.
func (r *Report) Examine(ctx context.Context, client *admin.Client) (admin.Overview, error) {
	groups, err := client.Status(ctx)
	if err != nil {
		return nil, err
	}
	r.examineNameServers(ctx, client.Config(), groups)
	for _, g := range groups {
		r.examineMembers(ctx, g)
	}
	overview, err := client.Overview(ctx, admin.OverviewQuery{})
	if err != nil && !r.HasProblems() {
		r.add(Finding{Severity: Problem, Kind: "no-answer", Detail: err.Error(), Advice: "See that broker's log."})
	}
	for _, b := range overview {
		r.examineProducers(b)
		r.examineConsumers(b)
		r.examineDisk(b)
	}
	return overview, nil
}

// age returns how long before an overview something happened, or 0 if it has not.
func age(b admin.BrokerOverview, millis int64) time.Duration {
	return time.Duration(b.Time-cmp.Or(millis, b.Time)) * time.Millisecond
}

func roughly(d time.Duration) time.Duration { return d.Round(time.Second) }

func counted[N int | int64](n N, thing string) string { return english.Plural(int(n), thing, "") }

// quoted makes a name safe to paste into a shell.
func quoted(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.%", r)
	}) {
		return name
	}
	return fmt.Sprintf("'%s'", strings.ReplaceAll(name, "'", `'\''`))
}
