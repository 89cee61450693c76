// Package stock gives what package sqltx does to services that keep rocketmq-client-go.
package stock

import (
	"context"
	"errors"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
)

// Open is [sqltx.Open] with stock producers. They have instance names of their own, since checks reach only the first client
// that a process has made under a name. And they make themselves known to every broker group now, which an idle one never does.
//
// They take mq's NameServers and credentials, which need the right to publish to RMQ_SYS_TRACE_TOPIC, and cannot use TLS.
func Open(ctx context.Context, mq *client.Client, dsn string, config sqltx.Config) (*sqltx.DB, error) {
	if mq.Config().TLS != nil {
		return nil, errors.New("the stock Go client has no TLS: use sqltx.Open")
	}
	config.NewOutlet = func(ctx context.Context, check sqltx.Check) (sqltx.Outlet, error) {
		return newOutlet(ctx, mq, config.Group, check)
	}
	return sqltx.Open(ctx, mq, dsn, config)
}
