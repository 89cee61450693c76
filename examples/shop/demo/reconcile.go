package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/escrowmq/escrowmq/examples/shop/api/kitex_gen/shop"
)

// shownFaults is how many of each check's are printed.
const shownFaults = 5

// report is the figures of a run, and what is wrong with them.
type report struct {
	figures string
	checks  []check
}

type check struct {
	claim  string
	faults []string
}

func (c *check) require(holds bool, fault string, values ...any) {
	if !holds {
		c.faults = append(c.faults, fmt.Sprintf(fault, values...))
	}
}

func (b *books) reconcile() report {
	t := b.total()
	mix := check{claim: "most orders are paid, and some are cancelled"}
	mix.require(2*t.states["paid"] > len(b.orders) && t.states["declined"]+t.states["expired"] > 0, "they are %v", t.states)
	return report{t.String(), []check{
		b.checkOrders(), b.checkCharges(), b.checkMoney(t), mix,
		checkNone("no transaction stays open", b.openHalves),
		checkNone("no timeout stays pending", b.timers),
		checkNone("no message is a dead letter", b.deadLetters),
	}}
}

func checkNone(claim string, count int) check {
	c := check{claim: claim}
	c.require(count == 0, "there are %d", count)
	return c
}

func (b *books) checkOrders() check {
	c := check{claim: "each request has made exactly one order"}
	unclaimed := maps.Clone(b.orders)
	for _, promised := range b.promised {
		order := unclaimed[promised.Id]
		c.require(order != nil && order.Account == promised.Account && order.Cents == promised.Cents, "order %d is not as it was confirmed", promised.Id)
		delete(unclaimed, promised.Id)
	}
	c.require(len(unclaimed) == 0, "%d orders were confirmed to nobody", len(unclaimed))
	return c
}

func (b *books) checkCharges() check {
	c := check{claim: "each order is paid exactly once, or cancelled at no cost"}
	for id, order := range b.orders {
		c.require(isRightlyCharged(order, b.ledger[id]), "order %d of %d cents is %s, and was charged %v", id, order.Cents, order.State, b.ledger[id])
	}
	for id, entries := range b.ledger {
		c.require(b.orders[id] != nil, "order %d does not exist, and was charged %v", id, entries)
	}
	return c
}

func isRightlyCharged(order *shop.Order, entries []int64) bool {
	switch order.State {
	case "paid":
		return slices.Equal(entries, []int64{order.Cents})
	case "declined":
		return len(entries) == 0
	case "expired":
		return len(entries) == 0 || slices.Equal(entries, []int64{order.Cents, -order.Cents})
	default:
		return false
	}
}

// checkMoney sets one service's orders against the other's accounts.
func (b *books) checkMoney(t totals) check {
	c := check{claim: "money is conserved, in all and in each account"}
	c.require(t.deposited == t.balances+t.sales, "%s is missing", money(t.deposited-t.balances-t.sales))
	for account, deposited := range b.deposited {
		balance, spent := b.balances[account], t.spent[account]
		c.require(balance == deposited-spent && balance >= 0, "account %d has %s, after spending %s of %s", account, money(balance), money(spent), money(deposited))
	}
	return c
}

func (r report) String() string {
	var text strings.Builder
	text.WriteString(r.figures)
	for _, c := range r.checks {
		if len(c.faults) == 0 {
			fmt.Fprintf(&text, "ok      %s\n", c.claim)
			continue
		}
		fmt.Fprintf(&text, "FAILED  %s (faults: %d)\n", c.claim, len(c.faults))
		for _, fault := range c.faults[:min(len(c.faults), shownFaults)] {
			fmt.Fprintf(&text, "          %s\n", fault)
		}
	}
	return text.String()
}

func (r report) err() error {
	for _, c := range r.checks {
		if len(c.faults) > 0 {
			return fmt.Errorf("the books are wrong: it is not so that %s", c.claim)
		}
	}
	return nil
}
