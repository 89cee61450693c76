package main

import (
	"context"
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
	// p99Limit is the longest that EscrowMQ's p99 should be, in a row whose rate is fixed.
	p99Limit time.Duration

	// ownOnly marks a load that RocketMQ cannot take. It runs onRocketMQ instead, if there is one.
	ownOnly    bool
	onRocketMQ bench.Workload
	against    baseline
}

// baseline names another row, and says how many times better than that a row should be on EscrowMQ.
type baseline struct {
	row                   string
	rateTarget, p50Target float64
}

// workloadOn returns nil if the row is not for a system.
func (r *row) workloadOn(s *system) bench.Workload {
	if r.ownOnly && s != escrowMQ {
		return r.onRocketMQ
	}
	return r.workload
}

func ownRow(name string, workload bench.Workload, topic string, against baseline) *row {
	return &row{name: name, workload: workload, setup: lone, topic: topic, ownOnly: true, against: against}
}

// rows run in this order. Those of one setup stand together, or the servers restart between them.
var rows = []*row{
	{name: "Pipelined sends", workload: bench.Sends, setup: lone, topic: "sends", rateTarget: 5},
	{name: "Pipelined transactions", workload: bench.Transactions, setup: lone, topic: "transactions", rateTarget: 10},
	{name: "Stock sends, 1 goroutine", workload: stockSends(1), setup: lone, topic: "sends-1", rateTarget: 2},
	{name: "Stock sends, 64 goroutines", workload: stockSends(64), setup: lone, topic: "sends-64", cpuTarget: 2},
	{name: "Stock transactions, 1 goroutine", workload: stockTransactions(1), setup: lone, topic: "transactions-1", rateTarget: 3},
	{name: "Stock transactions, 64 goroutines", workload: stockTransactions(64), setup: lone, topic: "transactions-64", rateTarget: 2},
	ownRow("SDK sends, 1 goroutine", sdkSends(1), "sdk-sends-1", baseline{row: "Stock sends, 1 goroutine", p50Target: 1}),
	ownRow("SDK sends, 64 goroutines", sdkSends(64), "sdk-sends-64", baseline{row: "Stock sends, 64 goroutines", rateTarget: 5}),
	ownRow("Stock sends, 1,024 goroutines", stockSends(1024), "sends-1024", baseline{}),
	ownRow("SDK sends, 1,024 goroutines", sdkSends(1024), "sdk-sends-1024", baseline{row: "Stock sends, 1,024 goroutines", rateTarget: 5}),
	ownRow("SDK transactions, 1 goroutine", sdkTransactions(1), "sdk-transactions-1", baseline{row: "Stock transactions, 1 goroutine", p50Target: 1}),
	ownRow("SDK transactions, 64 goroutines", sdkTransactions(64), "sdk-transactions-64", baseline{row: "Stock transactions, 64 goroutines", rateTarget: 5}),
	ownRow("Stock transactions, 1,024 goroutines", stockTransactions(1024), "transactions-1024", baseline{}),
	ownRow("SDK transactions, 1,024 goroutines", sdkTransactions(1024), "sdk-transactions-1024", baseline{row: "Stock transactions, 1,024 goroutines", rateTarget: 5}),
	ownRow("MySQL orders, no message", bareOrders, "no-orders", baseline{}),
	{
		name: "MySQL orders, each with a message", workload: sqltxOrders, setup: lone, topic: "orders",
		ownOnly: true, onRocketMQ: handWrittenOrders, against: baseline{row: "MySQL orders, no message", rateTarget: 0.7},
	},
	{name: "Java sends, 64 threads", workload: javaSends(64), setup: lone, topic: "java-sends-64", cpuTarget: 2},
	{name: "Pulls of 32", workload: bench.Pulls, setup: lone, topic: "backlog", rateTarget: 2},
	{name: "Pulls of 32, a tenth by tag", workload: bench.TagPulls, setup: lone, topic: "backlog", rateTarget: 2},
	{name: "Pulls of 32, a tenth by SQL92", workload: bench.SQLPulls, setup: lone, topic: "backlog", rateTarget: 3},
	{name: "Java push consumer", workload: javaPushConsumer, setup: lone, topic: "backlog", cpuTarget: 2},
	{name: "Stock push consumer", workload: stockConsumer(false), setup: lone, topic: "backlog"},
	ownRow("SDK consumer", sdkConsumer, "backlog", baseline{row: "Stock push consumer", rateTarget: 5}),
	{name: "Stock orderly consumer", workload: stockConsumer(true), setup: lone, topic: "backlog", cpuTarget: 2},
	{name: "Pops of 32, each message acknowledged", workload: bench.Pops, setup: lone, topic: "backlog", rateTarget: 2},
	{name: "Lookups by key", workload: bench.Lookups, setup: lone, topic: "backlog", rateTarget: 2},
	{name: "Timer lateness", workload: bench.Lateness, setup: lone, topic: "lateness", p99Limit: 10 * time.Millisecond},
	{name: "Delayed messages fired, by timer", workload: bench.Timers, setup: lone, topic: "timers", rateTarget: 5},
	{name: "Delayed messages fired, by level", workload: bench.Levels, setup: lone, topic: "levels", rateTarget: 5},
	{name: "Pipelined sends, with accounts", workload: bench.Sends, setup: withAccounts, topic: "sends", rateTarget: 2},
	{name: "Pipelined transactions, with accounts", workload: bench.Transactions, setup: withAccounts, topic: "transactions", rateTarget: 2},
	{name: "Pipelined sends, with TLS", workload: bench.Sends, setup: withTLS, topic: "sends", rateTarget: 2},
	{name: "Pulls of 32, with TLS", workload: bench.Pulls, setup: withTLS, topic: "backlog", rateTarget: 2},
	{name: "Pipelined sends, with a slave", workload: bench.Sends, setup: pair, topic: "sends", rateTarget: 4},
	{name: "Pipelined transactions, with a slave", workload: bench.Transactions, setup: pair, topic: "transactions", rateTarget: 8},
}

// change is one row of the table of changes of master.
type change struct {
	name       string
	make       func(*trio, context.Context) error
	pauseLimit time.Duration // the longest that EscrowMQ's pause should be; zero sets no target
}

var changes = []*change{
	{name: "Change of master, planned", make: (*trio).switchOver, pauseLimit: 200 * time.Millisecond},
	{name: "Change of master, by kill -9", make: (*trio).killMaster},
}

// The targets that are not in rows.
const (
	p99Target       = 1 // times better than RocketMQ, in every row that has a target
	readyTarget     = 300 * time.Millisecond
	idleTargetBytes = 50 << 20
)
