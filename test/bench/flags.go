package main

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/bench"
)

// settings are what the command line asks for.
type settings struct {
	systems   []*system
	rows      []*row
	changes   []*change
	startUp   bool // whether to report the time to ready and the idle memory
	options   bench.Options
	plan      bench.Plan
	jvmWarmUp time.Duration
	dir       string
}

// startUpRow is the name by which -rows chooses the time to ready and the idle memory.
const startUpRow = "start-up"

func parseFlags(args []string) (settings, error) {
	s := settings{options: bench.DefaultOptions()}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	rowPattern := flags.String("rows", "", "run the rows whose names match this `regexp`, in any case")
	systemNames := flags.String("systems", "escrowmq,rocketmq", "the systems to run")
	quick := flags.Bool("quick", false, "only see that the rows work: short times and a small backlog, unless set")
	flags.IntVar(&s.options.BodyBytes, "size", s.options.BodyBytes, "bytes in each message's body")
	flags.IntVar(&s.options.Queues, "queues", s.options.Queues, "queues in each topic")
	flags.IntVar(&s.options.Connections, "connections", s.options.Connections, "connections of the pipelined loads")
	flags.IntVar(&s.options.InFlight, "in-flight", s.options.InFlight, "requests in flight in the pipelined loads")
	flags.IntVar(&s.options.BacklogMiB, "backlog", s.options.BacklogMiB, "MiB of messages that consumers read, or that fall due at once")
	flags.DurationVar(&s.plan.WarmUp, "warm-up", 10*time.Second, "warm-up of each load")
	flags.DurationVar(&s.jvmWarmUp, "jvm-warm-up", 30*time.Second, "warm-up of the first load after RocketMQ starts")
	flags.DurationVar(&s.plan.Window, "window", 3*time.Second, "length of a window")
	flags.IntVar(&s.plan.Windows, "windows", 3, "windows to take the median of")
	flags.StringVar(&s.dir, "dir", "", "`folder` on the disk to measure (default: the one for temporary files)")

	_ = flags.Parse(args) // It exits on an error.
	if *quick {
		_ = flags.Parse(append([]string{"-warm-up=500ms", "-jvm-warm-up=2s", "-window=300ms", "-backlog=20"}, args...))
	}
	if flags.NArg() > 0 {
		return s, fmt.Errorf("unexpected argument %q: choose rows with -rows", flags.Arg(0))
	}
	err := errors.Join(s.chooseRows(*rowPattern), s.chooseSystems(*systemNames), s.options.Validate(), s.plan.Validate())
	return s, err
}

func (s *settings) chooseRows(pattern string) error {
	chosen, err := regexp.Compile("(?i)" + pattern)
	if err != nil {
		return fmt.Errorf("-rows: %w", err)
	}
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
		if chosen.MatchString(r.name) {
			s.rows = append(s.rows, r)
		}
	}
	for _, c := range changes {
		names = append(names, c.name)
		if chosen.MatchString(c.name) {
			s.changes = append(s.changes, c)
		}
	}
	if s.startUp = chosen.MatchString(startUpRow); len(s.rows)+len(s.changes) == 0 && !s.startUp {
		return fmt.Errorf("-rows: %q matches none of:\n  %s", pattern, strings.Join(append(names, startUpRow), "\n  "))
	}
	return nil
}

func (s *settings) chooseSystems(names string) error {
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(systems, func(known *system) bool { return strings.EqualFold(known.name, name) })
		if i < 0 {
			return fmt.Errorf("-systems: %q is neither escrowmq nor rocketmq", name)
		}
		s.systems = append(s.systems, systems[i])
	}
	return nil
}
