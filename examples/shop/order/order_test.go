package main

import (
	"errors"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/examples/shop/api/kitex_gen/shop"
	"github.com/escrowmq/escrowmq/examples/shop/events"
	"github.com/escrowmq/escrowmq/examples/shop/shoptest"
)

func TestMain(m *testing.M) { shoptest.Main(m) }

func TestACheckBackMakesUpForALostCommit(t *testing.T) {
	s := start(t)
	dropped := s.DropNextDecision()
	order := s.place(t)
	<-dropped
	s.ForceCheck()
	s.WantSent(events.OrderPlaced, order)
}

func TestARepeatedRequestPlacesOneOrder(t *testing.T) {
	s := start(t)
	order := s.place(t)
	if again := s.place(t); again != order {
		t.Fatalf("the repeat gave %+v, want %+v", again, order)
	}
	_, err := s.desk.Place(t.Context(), &shop.PlaceRequest{RequestId: "request-1", Account: 7, Cents: 1})
	if _, refused := errors.AsType[*shop.Refusal](err); !refused {
		t.Fatalf("another order with the same id gave %v, want a refusal", err)
	}
	s.WantSent(events.OrderPlaced, order)
}

func TestAnUnpaidOrderExpiresAfterThirtyMinutes(t *testing.T) {
	s := start(t)
	order := s.place(t)
	s.Settle()
	s.Advance(25 * time.Minute)
	s.wantState(t, order, unpaid)
	s.Advance(5 * time.Minute)
	s.wantState(t, order, expired)
	s.WantSent(events.RefundDue)

	s.Send(order.Message(events.PaymentMade))
	s.wantState(t, order, expired)
	s.WantSent(events.RefundDue, order)
}

func TestAnAnswerCancelsTheTimeout(t *testing.T) {
	for answer, state := range map[string]string{events.PaymentMade: paid, events.PaymentDeclined: declined} {
		t.Run(answer, func(t *testing.T) {
			s := start(t)
			order := s.place(t)
			s.Send(order.Message(answer))
			s.wantState(t, order, state)
			if left, err := s.Admin().CancelTimers(t.Context(), events.OrderTimeout, order.Key()); err != nil || left.Cancelled > 0 {
				t.Fatalf("%d timeouts were still pending: %v", left.Cancelled, err)
			}

			s.Send(order.Message(events.OrderTimeout)) // As if it had fallen due just before it was cancelled.
			s.wantState(t, order, state)
			s.WantSent(events.RefundDue)
		})
	}
}

func TestAPaymentOfAnUnknownOrderBecomesADeadLetter(t *testing.T) {
	s := start(t)
	s.SkipRetryDelays(events.OrdersGroup)
	s.Send(events.Order{ID: 404, Account: 7, Cents: 250}.Message(events.PaymentMade))
	s.Settle()
	if letters := s.DeadLetters(events.OrdersGroup); len(letters) != 1 || letters[0].Keys != "order-404" {
		t.Fatalf("the dead letters are %+v, want the one of order-404", letters)
	}
}

type scene struct {
	*shoptest.Shop
	desk *desk
}

func start(t *testing.T) scene {
	s := shoptest.Start(t, service)
	return scene{s, &desk{s.DB}}
}

func (s scene) place(t *testing.T) events.Order {
	t.Helper()
	order, err := s.desk.Place(t.Context(), &shop.PlaceRequest{RequestId: "request-1", Account: 7, Cents: 250})
	if err != nil {
		t.Fatal(err)
	}
	return events.Order{ID: order.Id, Account: 7, Cents: 250}
}

func (s scene) wantState(t *testing.T, order events.Order, want string) {
	t.Helper()
	s.Settle()
	if got, err := s.desk.Get(t.Context(), order.ID); err != nil || got.State != want {
		t.Fatalf("the order is %v (%v), want it %s", got, err, want)
	}
}
