package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/bench"
)

func inRate(times float64) targets { return targets{rocketMQ: {rate: times}} }

// inCPU is the target of a row in which the client is the limit.
var inCPU = targets{rocketMQ: {cpu: 2}}

// headline is what "make bench" runs. Rows of one setup stand together, or the servers restart between them.
var headline = []*row{
	{name: "Pipelined sends", workload: bench.Sends, setup: lone, topic: "sends", targets: targets{rocketMQ: {rate: 8}, unsynced: {rate: 5}, nothing: {}}},
	{
		name: "Pipelined sends of 128 B", workload: bench.Sends, setup: lone, topic: "small", shape: shape{bodyBytes: 128},
		targets: targets{rocketMQ: {rate: 8}, unsynced: {rate: 5}},
	},
	{
		name: "Pipelined transactions", workload: bench.Transactions, setup: lone, topic: "transactions",
		targets: targets{rocketMQ: {rate: 15}, unsynced: {rate: 5}, nothing: {}},
	},
	{name: "Sends at half of RocketMQ's rate", workload: bench.PacedSends, atHalfOf: "Pipelined sends", setup: lone, topic: "paced", targets: targets{rocketMQ: {p99: 3}}},
	{name: "Stock sends, 1 goroutine", workload: stockSends(1), setup: lone, topic: "sends-1", targets: targets{rocketMQ: {rate: 3}, nothing: {}}},
	{name: "Stock transactions, 1 goroutine", workload: stockTransactions(1), setup: lone, topic: "transactions-1", targets: inRate(3)},
	{name: "Stock sends, 64 goroutines", workload: stockSends(64), setup: lone, topic: "sends-64", targets: targets{rocketMQ: {cpu: 2}, nothing: {rate: 0.8}}},
	{
		name: "Stock transactions, 64 goroutines", workload: stockTransactions(64), setup: lone, topic: "transactions-64",
		targets: targets{rocketMQ: {rate: 2.5}, nothing: {rate: 0.8}},
	},
	{
		name: "MySQL orders, each with a message", workload: sqltxOrders, onOthers: handWrittenOrders, setup: lone, topic: "orders",
		targets: inCPU, against: baseline{"MySQL orders, no message", target{rate: 0.7}},
	},
	{name: "Pulls of 32", workload: bench.Pulls, setup: lone, topic: "backlog", targets: inRate(3)},
	{name: "Pulls of 32, a tenth by tag", workload: bench.TagPulls, setup: lone, topic: "backlog", targets: inRate(3)},
	{name: "Pulls of 32, a tenth by SQL92", workload: bench.SQLPulls, setup: lone, topic: "backlog", targets: inRate(4)},
	{name: "Pops of 32, each message acknowledged", workload: bench.Pops, setup: lone, topic: "backlog", targets: inRate(2)},
	{name: "Lookups by key", workload: bench.Lookups, setup: lone, topic: "backlog", targets: inRate(2)},
	{name: "Delayed messages fired, by timer", workload: bench.Timers, setup: lone, topic: "timers", targets: inRate(6)},
	{name: "SDK sends, without waiting", workload: sdkAsyncSends, onOthers: bench.Sends, setup: lone, topic: "sdk-sends", targets: targets{rocketMQ: {rate: 15}, kafka: {rate: 2}}},
	{
		name: "Pipelined sends of 64 KiB", workload: bench.Sends, setup: lone, topic: "large", shape: shape{bodyBytes: 64 << 10},
		targets: targets{rocketMQ: {rate: 2}, disk: {rate: 0.8}},
	},
	{name: "Pipelined sends, with accounts", workload: bench.Sends, setup: withAccounts, topic: "sends", targets: inRate(2)},
	{name: "Pipelined sends, with TLS", workload: bench.Sends, setup: withTLS, topic: "sends", targets: inRate(2)},
	{name: "Pipelined sends, with a slave", workload: bench.Sends, setup: pair, topic: "sends", targets: inRate(5)},
	{name: "Pipelined transactions, with a slave", workload: bench.Transactions, setup: pair, topic: "transactions", targets: inRate(10)},
}

// others are the features and interfaces that the headline leaves out.
var others = []*row{
	{name: "Pipelined batches of 32", workload: bench.Batches, setup: lone, topic: "batches", targets: inRate(2)},
	sdkRow("sends", "1 goroutine", sdkSends(1), stockSends(1), target{p50: 1}),
	sdkRow("sends", "64 goroutines", sdkSends(64), stockSends(64), target{rate: 5}),
	sdkRow("transactions", "1 goroutine", sdkTransactions(1), stockTransactions(1), target{p50: 1}),
	sdkRow("transactions", "64 goroutines", sdkTransactions(64), stockTransactions(64), target{rate: 5}),
	{name: "MySQL orders, no message", workload: bareOrders, ownOnly: true, setup: lone, topic: "no-orders"},
	{name: "Java sends, 64 threads", workload: javaSends(64), inJava: true, setup: lone, topic: "java-sends-64", targets: inCPU},
	{name: "Java push consumer", workload: javaPushConsumer, inJava: true, setup: lone, topic: "backlog", targets: inCPU},
	{name: "Stock push consumer", workload: stockConsumer(false), setup: lone, topic: "backlog", targets: inCPU},
	{name: "Stock orderly consumer", workload: stockConsumer(true), setup: lone, topic: "backlog", targets: inCPU},
	{name: "SDK consumer", workload: sdkConsumer(false), ownOnly: true, setup: lone, topic: "backlog", against: baseline{"Stock push consumer", target{rate: 5}}},
	{name: "SDK ordered consumer", workload: sdkConsumer(true), ownOnly: true, setup: lone, topic: "backlog", against: baseline{row: "Stock orderly consumer"}},
	{name: "Retries asked for", workload: bench.Retries, setup: lone, topic: "backlog", targets: inRate(2)},
	{name: "Timer lateness", workload: bench.Lateness, setup: lone, topic: "lateness", p99Limit: 10 * time.Millisecond},
	{name: "Delayed messages fired, by level", workload: bench.Levels, setup: lone, topic: "levels", targets: inRate(6)},
	{name: "CLI sends, a line each", workload: cliSends, ownOnly: true, setup: lone, topic: "cli-sends"},
	{name: "CLI consumer", workload: cliConsumer, ownOnly: true, setup: lone, topic: "backlog"},
	{name: "Check-backs answered", workload: bench.Checks, setup: checking, topic: "checks", targets: inRate(2)},
	{name: "Pipelined transactions, with accounts", workload: bench.Transactions, setup: withAccounts, topic: "transactions", targets: inRate(2)},
	{name: "Pulls of 32, with TLS", workload: bench.Pulls, setup: withTLS, topic: "backlog", targets: inRate(2)},
}

// sdkRow sets the SDK beside the stock client on either broker.
func sdkRow(what, callers string, sdk, stock bench.Workload, againstStock target) *row {
	return &row{
		name: "SDK " + what + ", " + callers, workload: sdk, onOthers: stock, setup: lone, topic: "sdk-" + what, targets: inCPU,
		against: baseline{"Stock " + what + ", " + callers, againstStock},
	}
}

// sizedRows are the main loads at each size, from few senders and many.
func sizedRows() (rows []*row) {
	for _, bytes := range []int{128, 1 << 10, 64 << 10, 1 << 20} {
		add := func(r row, senders int) {
			r.name, r.topic = fmt.Sprintf("%s, %d at a time, %d B", r.name, senders, bytes), fmt.Sprint(r.topic, "-", bytes)
			r.setup, r.shape = lone, shape{bodyBytes: bytes, inFlight: senders}
			rows = append(rows, &r)
		}
		for _, senders := range []int{1, 16, 256} {
			add(row{name: "Sends", workload: bench.Sends, topic: "sends", targets: inRate(2)}, senders)
			add(row{name: "Transactions", workload: bench.Transactions, topic: "transactions", targets: inRate(2)}, senders)
			add(row{name: "Stock sends", workload: stockSends(senders), topic: "sends", targets: inCPU}, senders)
			add(row{name: "SDK sends", workload: sdkSends(senders), onOthers: stockSends(senders), topic: "sends", targets: inCPU}, senders)
			add(row{name: "Java sends", workload: javaSends(senders), inJava: true, topic: "sends", targets: inCPU}, senders)
		}
		add(row{name: "Pulls", workload: bench.Pulls, topic: "backlog", targets: inRate(2)}, 16)
		add(row{name: "Pops", workload: bench.Pops, topic: "backlog", targets: inRate(2)}, 16)
		add(row{name: "Lookups", workload: bench.Lookups, topic: "backlog", targets: inRate(2)}, 16)
	}
	return rows
}

// randomRows have shapes that nothing has been tuned to.
func randomRows(seed uint64) (rows []*row) {
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(least, most float64) int { return int(least * math.Pow(most/least, random.Float64())) }
	for i, workload := range slices.Repeat([]bench.Workload{bench.Sends, bench.Transactions}, 3) {
		s := shape{bodyBytes: between(16, 256<<10), moreTopics: between(1, 200) - 1, inFlight: between(4, 512), keyPrefix: strings.Repeat("k", between(1, 200))}
		rows = append(rows, &row{
			name: fmt.Sprintf("Random %s: %d B, %d topics, %d at a time, keys %d B longer",
				[]string{"sends", "transactions"}[i%2], s.bodyBytes, s.moreTopics+1, s.inFlight, len(s.keyPrefix)),
			workload: workload, setup: lone, topic: fmt.Sprint("random", i), shape: s, targets: inRate(2),
		})
	}
	return rows
}

func allRows(seed uint64) []*row {
	return slices.Concat(headline, others, sizedRows(), randomRows(seed))
}

var changes = []*change{
	{name: "Change of master, planned", make: (*trio).switchOver, isHeadline: true, pauseLimit: 200 * time.Millisecond},
	{name: "Change of master, by kill -9", make: (*trio).killMaster},
}

// The targets that are not in rows.
const (
	readyTarget     = 300 * time.Millisecond
	idleTargetBytes = 50 << 20
)
