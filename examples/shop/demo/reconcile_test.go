package main

import (
	"maps"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/examples/shop/api/kitex_gen/shop"
)

func rightBooks() *books {
	b := &books{
		deposited: map[int64]int64{0: 100, 1: 100},
		orders:    map[int64]*shop.Order{},
		balances:  map[int64]int64{0: 70, 1: 100},
		ledger:    map[int64][]int64{0: {10}, 1: {10}, 2: {10}, 3: {10, -10}},
	}
	for id, state := range []string{"paid", "paid", "paid", "expired", "declined"} {
		b.orders[int64(id)] = &shop.Order{Id: int64(id), Cents: 10, State: state}
	}
	b.promised = slices.Collect(maps.Values(b.orders))
	return b
}

func TestTheReconciliationFindsEachFault(t *testing.T) {
	if report := rightBooks().reconcile(); report.err() != nil {
		t.Fatalf("right books gave:\n%s", report)
	}
	for fault, plant := range map[string]func(*books){
		"a lost order":             func(b *books) { delete(b.orders, 4) },
		"an order placed twice":    func(b *books) { b.promised = b.promised[1:] },
		"an order left unpaid":     func(b *books) { b.orders[4].State = "unpaid" },
		"a second charge":          func(b *books) { b.ledger[0] = []int64{10, 10} },
		"a missing charge":         func(b *books) { delete(b.ledger, 0) },
		"a missing refund":         func(b *books) { b.ledger[3] = []int64{10} },
		"a charge that's declined": func(b *books) { b.ledger[4] = []int64{10} },
		"a charge for no order":    func(b *books) { b.ledger[9] = []int64{10} },
		"money from nowhere":       func(b *books) { b.balances[9] = 1 },
		"the wrong account":        func(b *books) { b.balances = map[int64]int64{0: 100, 1: 70} },
		"an open transaction":      func(b *books) { b.openHalves = 1 },
		"a pending timeout":        func(b *books) { b.timers = 1 },
		"a dead letter":            func(b *books) { b.deadLetters = 1 },
	} {
		b := rightBooks()
		if plant(b); b.reconcile().err() == nil {
			t.Errorf("%s went unnoticed", fault)
		}
	}
}
