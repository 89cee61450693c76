package rig

import (
	"context"
	"fmt"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const routeTimeout = 10 * time.Second

// Route asks a NameServer for a topic's route, as a Java client would.
// A refusal is a *protocol.Error.
func Route(ctx context.Context, nameServer, topic string) (protocol.Route, error) {
	ctx, cancel := context.WithTimeout(ctx, routeTimeout)
	defer cancel()
	var route protocol.Route
	conn, err := remoting.Dial(ctx, nameServer)
	if err != nil {
		return route, err
	}
	defer conn.Close()

	request := remoting.NewRequest(protocol.GetRoute, nil, remoting.Text("topic", topic))
	request.Language = remoting.Java
	reply, err := conn.Call(ctx, request)
	if err != nil {
		return route, err
	}
	if err := protocol.Refusal(reply); err != nil {
		return route, err
	}
	err = protocol.DecodeBody(reply, &route)
	return route, err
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
