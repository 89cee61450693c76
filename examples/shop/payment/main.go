// Command payment is the shop's payment service. It keeps the accounts, charges them for orders, and gives refunds.
package main

import (
	"github.com/cloudwego/kitex/server"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/examples/shop/api/kitex_gen/shop/payments"
	"github.com/escrowmq/escrowmq/examples/shop/daemon"
	"github.com/escrowmq/escrowmq/examples/shop/events"
)

const accountsTable = `CREATE TABLE IF NOT EXISTS accounts (
	id    BIGINT NOT NULL PRIMARY KEY,
	cents BIGINT NOT NULL
) ENGINE = InnoDB`

// The ledger has a row for each charge, and a negative one for each refund. It has no unique
// key on the order, so that the demo shows what the inbox alone does. A real one should have both.
const ledgerTable = `CREATE TABLE IF NOT EXISTS ledger (
	id       BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
	order_id BIGINT NOT NULL,
	account  BIGINT NOT NULL,
	cents    BIGINT NOT NULL
) ENGINE = InnoDB`

var service = daemon.Service{
	Group:  events.PaymentsGroup,
	Listen: "127.0.0.1:8882",
	Tables: []string{accountsTable, ledgerTable},
	NewServer: func(db *sqltx.DB, options ...server.Option) server.Server {
		return payments.NewServer(&teller{db}, options...)
	},
	Topics: client.Topics{events.OrderPlaced: {}, events.RefundDue: {}},
	Handle: transfer,
}

func main() { service.Main() }
