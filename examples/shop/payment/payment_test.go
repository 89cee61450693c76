package main

import (
	"testing"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/examples/shop/events"
	"github.com/escrowmq/escrowmq/examples/shop/shoptest"
)

func TestMain(m *testing.M) { shoptest.Main(m) }

// The account starts with 1000 cents.
var order = events.Order{ID: 1, Account: 7, Cents: 600}

func TestAnAccountPaysForWhatItCanAfford(t *testing.T) {
	s := start(t)
	s.Send(order.Message(events.OrderPlaced))
	s.wantBalance(t, 400)

	second := events.Order{ID: 2, Account: 7, Cents: 401}
	s.Send(second.Message(events.OrderPlaced))
	s.wantBalance(t, 400)
	s.WantSent(events.PaymentMade, order)
	s.WantSent(events.PaymentDeclined, second)

	s.Send(order.Message(events.RefundDue))
	s.wantBalance(t, 1000)
}

func TestACheckBackMakesUpForALostAnswer(t *testing.T) {
	s := start(t)
	dropped := s.DropNextDecision()
	s.Send(order.Message(events.OrderPlaced))
	<-dropped
	s.ForceCheck()
	s.WantSent(events.PaymentMade, order)
	s.wantBalance(t, 400)
}

func TestARepeatedDepositCountsOnce(t *testing.T) {
	s := start(t)
	s.deposit(t)
	s.wantBalance(t, 1000)
}

func TestAnUnreadableOrderBecomesADeadLetterAtOnce(t *testing.T) {
	s := start(t)
	s.Send(client.Message{Topic: events.OrderPlaced, Body: []byte("<order/>")})
	s.wantBalance(t, 1000)
	if letters := s.DeadLetters(events.PaymentsGroup); len(letters) != 1 {
		t.Fatalf("the dead letters are %+v, want one", letters)
	}
}

type scene struct {
	*shoptest.Shop
	teller *teller
}

func start(t *testing.T) scene {
	shop := shoptest.Start(t, service)
	s := scene{shop, &teller{shop.DB}}
	s.deposit(t)
	return s
}

func (s scene) deposit(t *testing.T) {
	t.Helper()
	if err := s.teller.Deposit(t.Context(), "deposit-1", order.Account, 1000); err != nil {
		t.Fatal(err)
	}
}

func (s scene) wantBalance(t *testing.T, want int64) {
	t.Helper()
	s.Settle()
	if got, err := s.teller.Balance(t.Context(), order.Account); err != nil || got != want {
		t.Fatalf("the balance is %d (%v), want %d", got, err, want)
	}
}
