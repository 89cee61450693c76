package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/bench"
)

// settings are what the command line asks for.
type settings struct {
	systems                []*system
	rows                   []*row
	changes                []*change
	startUp                bool // whether to report the time to ready and the idle memory
	options                bench.Options
	plan                   bench.Plan
	jvmWarmUp, firstWarmUp time.Duration
	seed                   uint64
	dir, chart             string
}

// startUpRow is the name by which -rows chooses the time to ready and the idle memory.
const startUpRow = "start-up"

func parseFlags(args []string) (settings, error) {
	s := settings{options: bench.DefaultOptions()}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	rowPattern := flags.String("rows", "", "run the rows whose names match this `regexp`, in any case")
	systemNames := flags.String("systems", "", "run only these systems, with commas between them")
	all := flags.Bool("all", false, "run the whole table, and not just the headline rows")
	flags.Uint64Var(&s.seed, "seed", rand.Uint64N(1e6), "of the rows whose shape is drawn at random")
	flags.StringVar(&s.chart, "chart", "", "write the ratios as a chart to this SVG `file`")
	quick := flags.Bool("quick", false, "only see that the rows work: short times and a small backlog, unless set")
	flags.IntVar(&s.options.BodyBytes, "size", s.options.BodyBytes, "bytes in each message's body")
	flags.IntVar(&s.options.Queues, "queues", s.options.Queues, "queues in each topic")
	flags.IntVar(&s.options.Connections, "connections", s.options.Connections, "connections of the pipelined loads")
	flags.IntVar(&s.options.InFlight, "in-flight", s.options.InFlight, "requests in flight in the pipelined loads")
	flags.IntVar(&s.options.BacklogMiB, "backlog", s.options.BacklogMiB, "MiB of messages that consumers read, or that fall due at once")
	flags.DurationVar(&s.plan.WarmUp, "warm-up", 3*time.Second, "warm-up of each load")
	flags.DurationVar(&s.jvmWarmUp, "jvm-warm-up", 9*time.Second, "the same if the server or the client is a JVM")
	flags.DurationVar(&s.firstWarmUp, "first-warm-up", 30*time.Second, "the same for the first load of a server that is a JVM")
	flags.DurationVar(&s.plan.Window, "window", 3*time.Second, "length of a window")
	flags.IntVar(&s.plan.Windows, "windows", 3, "windows to take the median of")
	flags.StringVar(&s.dir, "dir", "", "`folder` on the disk to measure (default: the one for temporary files)")

	_ = flags.Parse(args) // It exits on an error.
	if *quick {
		_ = flags.Parse(append([]string{"-warm-up=500ms", "-jvm-warm-up=1s", "-first-warm-up=2s", "-window=300ms", "-backlog=20"}, args...))
	}
	if flags.NArg() > 0 {
		return s, fmt.Errorf("unexpected argument %q: choose rows with -rows", flags.Arg(0))
	}
	err := errors.Join(s.chooseRows(*rowPattern, *all), s.chooseSystems(*systemNames), s.options.Validate(), s.plan.Validate())
	return s, err
}

// chooseRows looks through the whole table if it is given a pattern.
func (s *settings) chooseRows(pattern string, all bool) error {
	chosen, err := regexp.Compile("(?i)" + pattern)
	if err != nil {
		return fmt.Errorf("-rows: %w", err)
	}
	var names []string
	isChosen := func(name string, isHeadline bool) bool {
		names = append(names, name)
		return chosen.MatchString(name) && (isHeadline || all || pattern != "")
	}
	for _, r := range slices.Backward(allRows(s.seed)) {
		setsPace := slices.ContainsFunc(s.rows, func(later *row) bool { return later.atHalfOf == r.name })
		if isChosen(r.name, slices.Contains(headline, r)) || setsPace {
			s.rows = slices.Insert(s.rows, 0, r)
		}
	}
	slices.Reverse(names)
	for _, c := range changes {
		if isChosen(c.name, c.isHeadline) {
			s.changes = append(s.changes, c)
		}
	}
	if s.startUp = isChosen(startUpRow, true); len(s.rows)+len(s.changes) == 0 && !s.startUp {
		return fmt.Errorf("-rows: %q matches none of:\n  %s", pattern, strings.Join(names, "\n  "))
	}
	return nil
}

func (s *settings) chooseSystems(names string) error {
	if names == "" {
		s.systems = systems
		return nil
	}
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(systems, func(known *system) bool { return strings.EqualFold(known.name, name) })
		if i < 0 {
			return fmt.Errorf("-systems: %q is not the name of one in the table", name)
		}
		s.systems = append(s.systems, systems[i])
	}
	return nil
}
