package main

import (
	"cmp"
	"context"
	"time"

	"github.com/escrowmq/escrowmq/internal/bench"
)

// row is one load of the table.
type row struct {
	name     string
	workload bench.Workload
	// onOthers takes its place on the other systems, if they cannot take it.
	onOthers bench.Workload
	ownOnly  bool // for EscrowMQ alone
	inJava   bool
	setup    *setup
	topic    string // rows that name the same topic share its backlog
	shape
	atHalfOf string // the name of the row whose rate sets this one's

	targets targets
	against baseline
	// p99Limit is the longest that EscrowMQ's p99 should be, in a row whose rate is fixed.
	p99Limit time.Duration
}

// shape overrides the options, where it is not zero.
type shape struct {
	bodyBytes, moreTopics, inFlight int
	keyPrefix                       string
}

// target says how many times better EscrowMQ should be. Zero sets none.
type target struct{ rate, p50, p99, cpu float64 }

// targets also say which references take part.
type targets map[*system]target

// baseline is a target against another row on EscrowMQ.
type baseline struct {
	row string
	target
}

func (r *row) isFor(s *system) bool {
	_, isNamed := r.targets[s]
	return s == escrowMQ || !r.ownOnly && (s == rocketMQ || isNamed)
}

func (r *row) workloadOn(s *system) bench.Workload {
	if s != escrowMQ && r.onOthers != nil {
		return r.onOthers
	}
	return r.workload
}

// isPaced reports whether the driver sets the rate.
func (r *row) isPaced() bool { return r.p99Limit > 0 || r.atHalfOf != "" }

func (r *row) shaped(o bench.Options) bench.Options {
	o.Topic, o.MoreTopics, o.KeyPrefix = r.topic, r.moreTopics, r.keyPrefix
	o.BodyBytes, o.InFlight = cmp.Or(r.bodyBytes, o.BodyBytes), cmp.Or(r.inFlight, o.InFlight)
	o.Connections = min(o.Connections, o.InFlight)
	return o
}

// change is one row of the table of changes of master.
type change struct {
	name       string
	make       func(*trio, context.Context) error
	isHeadline bool
	pauseLimit time.Duration // the longest that EscrowMQ's pause should be; zero sets no target
}
