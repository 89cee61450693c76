package main

import "fmt"

// totals sum up the books. Amounts are in cents.
type totals struct {
	placed, refunds            int
	states                     map[string]int
	deposited, balances, sales int64
	spent                      map[int64]int64 // on paid orders, by account
}

func (b *books) total() totals {
	t := totals{placed: len(b.promised), states: map[string]int{}, spent: map[int64]int64{}}
	for id, order := range b.orders {
		t.states[order.State]++
		if order.State == "paid" {
			t.sales += order.Cents
			t.spent[order.Account] += order.Cents
		} else if order.State == "expired" && len(b.ledger[id]) > 0 {
			t.refunds++
		}
	}
	for _, cents := range b.deposited {
		t.deposited += cents
	}
	for _, cents := range b.balances {
		t.balances += cents
	}
	return t
}

func (t totals) String() string {
	return fmt.Sprintf(`
Orders placed           %12d
  paid                  %12d
  cancelled, no funds   %12d
  cancelled, timed out  %12d  (%d of them crossed their payment, and were due a refund)
  still unpaid          %12d

Money deposited         %12s
  left in the accounts  %12s
  spent on paid orders  %12s

`, t.placed, t.states["paid"], t.states["declined"], t.states["expired"], t.refunds, t.states["unpaid"],
		money(t.deposited), money(t.balances), money(t.sales))
}

func money(cents int64) string { return fmt.Sprintf("%.2f", float64(cents)/100) }
