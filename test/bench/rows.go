package main

import (
	"time"

	"github.com/escrowmq/escrowmq/internal/bench"
)

// row is one load of the table.
type row struct {
	name     string
	workload bench.Workload
	setup    *setup
	topic    string // rows that name the same topic share its backlog

	// How many times better than RocketMQ the project wants to be. Zero sets no target.
	rateTarget, cpuTarget float64
}

// rows run in this order. Those of one setup stand together, or the servers restart between them.
var rows = []*row{
	{name: "Pipelined sends", workload: bench.Sends, setup: lone, topic: "sends", rateTarget: 5},
	{name: "Pipelined transactions", workload: bench.Transactions, setup: lone, topic: "transactions", rateTarget: 10},
	{name: "Stock sends, 1 goroutine", workload: stockSends(1), setup: lone, topic: "sends-1", rateTarget: 2},
	{name: "Stock sends, 64 goroutines", workload: stockSends(64), setup: lone, topic: "sends-64", cpuTarget: 2},
	{name: "Stock transactions, 1 goroutine", workload: stockTransactions(1), setup: lone, topic: "transactions-1", rateTarget: 3},
	{name: "Stock transactions, 64 goroutines", workload: stockTransactions(64), setup: lone, topic: "transactions-64", rateTarget: 2},
	{name: "Pulls of 32", workload: bench.Pulls, setup: lone, topic: "backlog", rateTarget: 2},
	{name: "Stock push consumer", workload: stockPushConsumer, setup: lone, topic: "backlog"},
}

// The targets that are not in rows.
const (
	p99Target       = 1 // times better than RocketMQ, in every row that has a target
	readyTarget     = 300 * time.Millisecond
	idleTargetBytes = 50 << 20
)
