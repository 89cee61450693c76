// Package stock gives what package sqltx does to services that keep rocketmq-client-go.
package stock

import (
	"context"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
)

// Open is [sqltx.Open] with stock producers. They have instance names of their own, since checks reach only the first client
// that a process has made under a name. And they make themselves known to every broker group now, which an idle one never does.
func Open(ctx context.Context, nameServers []string, dsn string, config sqltx.Config) (*sqltx.DB, error) {
	mq, err := client.New(client.Config{NameServers: nameServers})
	if err != nil {
		return nil, err
	}
	config.NewOutlet = func(ctx context.Context, check sqltx.Check) (sqltx.Outlet, error) {
		return newOutlet(ctx, mq, config.Group, check)
	}
	return sqltx.Open(ctx, mq, dsn, config)
}
