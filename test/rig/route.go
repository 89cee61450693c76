package rig

import (
	"context"
	"fmt"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Route asks a NameServer for a topic's route, as a Java client would.
// A refusal is a *protocol.Error.
func Route(ctx context.Context, nameServer, topic string) (protocol.Route, error) {
	return Ask[protocol.Route](ctx, nameServer, remoting.NewRequest(protocol.GetRoute, nil, remoting.Text("topic", topic)))
}

// InRoute returns nil if a topic's route lists the broker at the given address.
func InRoute(ctx context.Context, nameServer, topic, broker string) error {
	route, err := Route(ctx, nameServer, topic)
	if err != nil {
		return err
	}
	for _, group := range route.Brokers {
		for _, address := range group.Addresses {
			if address == broker {
				return nil
			}
		}
	}
	return fmt.Errorf("the route of %s lacks %s: %+v", topic, broker, route.Brokers)
}
