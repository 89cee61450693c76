// Package events is what the shop's services tell each other. Each topic's messages are about one order.
package events

import (
	"encoding/json"
	"fmt"

	"github.com/escrowmq/escrowmq/client"
)

// The topics.
const (
	OrderPlaced     = "OrderPlaced"     // from orders to payments
	OrderTimeout    = "OrderTimeout"    // from orders to themselves, delayed
	PaymentMade     = "PaymentMade"     // from payments to orders
	PaymentDeclined = "PaymentDeclined" // from payments to orders
	RefundDue       = "RefundDue"       // from orders to payments
)

// The services' groups, as producers and as consumers.
const (
	OrdersGroup   = "orders"
	PaymentsGroup = "payments"
)

// Order is the body of every message.
type Order struct {
	ID      int64 `json:"id"`
	Account int64 `json:"account"`
	Cents   int64 `json:"cents"`
}

// Key is the business key by which the order's messages are looked up, and its timeout is cancelled.
func (o Order) Key() string { return fmt.Sprintf("order-%d", o.ID) }

// Message returns a topic's message about the order.
func (o Order) Message(topic string) client.Message {
	body, _ := json.Marshal(o) // Numbers always can be.
	return client.Message{Topic: topic, Keys: []string{o.Key()}, Body: body}
}

// Read returns the order that a message is about. No retry would mend its error, so that makes a dead letter at once.
func Read(d *client.Delivery) (o Order, err error) {
	if err := json.Unmarshal(d.Body, &o); err != nil {
		return o, client.Permanent(fmt.Errorf("not an order: %w", err))
	}
	if o.ID <= 0 || o.Cents <= 0 {
		return o, client.Permanent(fmt.Errorf("not an order: %+v", o))
	}
	return o, nil
}
