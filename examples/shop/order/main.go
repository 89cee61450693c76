// Command order is the shop's order service. It takes orders, asks for their payment, and cancels those that get none.
package main

import (
	"github.com/cloudwego/kitex/server"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/examples/shop/api/kitex_gen/shop/orders"
	"github.com/escrowmq/escrowmq/examples/shop/daemon"
	"github.com/escrowmq/escrowmq/examples/shop/events"
)

const ordersTable = `CREATE TABLE IF NOT EXISTS orders (
	id         BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
	request_id VARBINARY(64) NOT NULL UNIQUE,
	account    BIGINT NOT NULL,
	cents      BIGINT NOT NULL,
	state      ENUM('unpaid', 'paid', 'declined', 'expired') NOT NULL DEFAULT 'unpaid'
) ENGINE = InnoDB`

// The states of an order. It leaves the first one once and for good. The last two are the ways to be cancelled.
const (
	unpaid   = "unpaid"
	paid     = "paid"
	declined = "declined"
	expired  = "expired"
)

var service = daemon.Service{
	Group:  events.OrdersGroup,
	Listen: "127.0.0.1:8881",
	Tables: []string{ordersTable},
	NewServer: func(db *sqltx.DB, options ...server.Option) server.Server {
		return orders.NewServer(&desk{db}, options...)
	},
	Topics: client.Topics{events.PaymentMade: {}, events.PaymentDeclined: {}, events.OrderTimeout: {}},
	Handle: settle,
}

func main() { service.Main() }
