package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/bench"
)

// report returns the results as Markdown.
func report(s settings, trials []*trial) string {
	var parts []string
	if len(s.rows) > 0 {
		parts = append(parts, conditions(s), loadTable(s.rows, trials).String())
	}
	if len(s.changes) > 0 {
		parts = append(parts, changeConditions(s), changeTable(s.changes, trials).String())
	}
	if s.startUp {
		parts = append(parts, startUpTable(trials).String())
	}
	return strings.Join(parts, "\n")
}

func conditions(s settings) string {
	return fmt.Sprintf(`%d cores shared by driver and servers; writes synced; %d-byte bodies and %d queues, unless a row says otherwise.
Pipelined loads and pulls keep %d requests in flight on %d connections; "stock" is rocketmq-client-go.
Rates are the median of %d windows of %v after %v of warm-up: %v with a JVM, and %v for a JVM server's first load.
CPU is the broker's, per message; memory is the broker's, resident, without mapped files.
A ratio says how many times better EscrowMQ is than the line above it. The seed of the random rows is %d.
`, runtime.NumCPU(), s.options.BodyBytes, s.options.Queues, s.options.InFlight, s.options.Connections,
		s.plan.Windows, s.plan.Window, s.plan.WarmUp, s.jvmWarmUp, s.firstWarmUp, s.seed)
}

func loadTable(rows []*row, trials []*trial) *table {
	t := newTable(2, "Load", "System", "Messages/s", "Spread", "p50", "p99", "CPU", "Memory")
	for _, r := range rows {
		name := r.name
		ours, haveOurs := trialOf(escrowMQ, trials).outcomes[r]
		for _, trial := range trials {
			if !r.isFor(trial.system) {
				continue
			}
			figures := []string{"failed"}
			o, measured := trial.outcomes[r]
			if measured {
				figures = r.figures(o, trial.system)
			}
			t.add(append([]string{name, trial.system.name}, figures...)...)
			if name = ""; measured && haveOurs && trial.system != escrowMQ {
				t.add(append([]string{"", "Ratio"}, r.ratios(ours, o, r.targets[trial.system])...)...)
			}
		}
		if other, measured := trialOf(escrowMQ, trials).outcomeOf(r.against.row); measured && haveOurs {
			t.add(append([]string{"against " + r.against.row, "Ratio"}, r.ratios(ours, other, r.against.target)...)...)
		}
	}
	return t
}

func (r *row) figures(o outcome, s *system) []string {
	p99 := bench.FormatDuration(o.P99)
	if s == escrowMQ && r.p99Limit > 0 {
		p99 += verdict(o.P99 <= r.p99Limit, bench.FormatDuration(r.p99Limit))
	}
	return []string{
		bench.FormatCount(o.Rate()), bench.FormatPercent(o.Spread()),
		bench.FormatDuration(o.P50), p99, bench.FormatDuration(o.CPU), formatMemory(o.memoryBytes),
	}
}

func (r *row) ratios(ours, theirs outcome, want target) []string {
	rate := ratio(ours.Rate(), theirs.Rate(), want.rate)
	if r.isPaced() {
		rate = bench.NoFigure
	}
	return []string{
		rate, "", ratio(theirs.P50, ours.P50, want.p50), ratio(theirs.P99, ours.P99, want.p99),
		ratio(theirs.CPU, ours.CPU, want.cpu), ratio(theirs.memoryBytes, ours.memoryBytes, 0),
	}
}

func changeConditions(s settings) string {
	return fmt.Sprintf(`Three brokers, RocketMQ's in controller mode, with no stable address in front of them.
One stock producer sends synchronously, at most once in %v, with its default retries. A pause is the time between two successes.
The change comes %v after the producer's start, and so early in the 30 s for which it keeps a route.
`, sendInterval, s.plan.Window)
}

func changeTable(changes []*change, trials []*trial) *table {
	t := newTable(2, "Event", "System", "Longest pause", "Failed sends")
	for _, c := range changes {
		name := c.name
		for _, trial := range rivals(trials) {
			figures := []string{"failed"}
			if o, ok := trial.outages[c]; ok {
				figures = []string{bench.FormatDuration(o.longestPause), bench.FormatCount(float64(o.failedSends))}
				if trial.system == escrowMQ && c.pauseLimit > 0 {
					figures[0] += verdict(o.longestPause < c.pauseLimit, bench.FormatDuration(c.pauseLimit))
				}
			}
			t.add(append([]string{name, trial.system.name}, figures...)...)
			name = ""
		}
	}
	return t
}

func startUpTable(trials []*trial) *table {
	t := newTable(1, "NameServer and broker", "Ready on an empty store", "Resident when idle")
	for _, trial := range rivals(trials) {
		ready, idle := bench.FormatDuration(trial.readyAfter), formatMemory(trial.idleBytes)
		if trial.system == escrowMQ && trial.idleBytes > 0 {
			ready += verdict(trial.readyAfter < readyTarget, bench.FormatDuration(readyTarget))
			idle += verdict(trial.idleBytes < idleTargetBytes, formatMemory(idleTargetBytes))
		}
		t.add(trial.system.name, ready, idle)
	}
	if ours, theirs := trialOf(escrowMQ, trials), trialOf(rocketMQ, trials); ours.idleBytes > 0 && theirs.idleBytes > 0 {
		t.add("Ratio", ratio(theirs.readyAfter, ours.readyAfter, 0), ratio(theirs.idleBytes, ours.idleBytes, 0))
	}
	return t
}

func rivals(trials []*trial) []*trial {
	return slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return !t.system.isRival() })
}

// trialOf returns a trial without results for a system that was not run.
func trialOf(s *system, trials []*trial) *trial {
	if i := slices.IndexFunc(trials, func(t *trial) bool { return t.system == s }); i >= 0 {
		return trials[i]
	}
	return &trial{}
}

// ratio writes a over b, and how that compares with target unless it is zero.
func ratio[N float64 | int64 | time.Duration](a, b N, target float64) string {
	if a == 0 || b == 0 {
		return bench.NoFigure
	}
	times := float64(a) / float64(b)
	text := fmt.Sprintf("%.1fx", times)
	if times < 1 {
		text = fmt.Sprintf("%.2fx", times)
	}
	if target > 0 {
		text += verdict(times >= target, fmt.Sprintf("%gx", target))
	}
	return text
}

func verdict(met bool, target string) string {
	if met {
		return " (meets " + target + ")"
	}
	return " (misses " + target + ")"
}

func formatMemory(bytes int64) string {
	if bytes == 0 {
		return bench.NoFigure
	}
	return bench.FormatCount(float64(bytes)/(1<<20)) + " MiB"
}
