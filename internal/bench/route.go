package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// defaultCluster has a route even where topics are not created automatically.
const defaultCluster = "DefaultCluster"

var errNoRoute = errors.New("no route")

// placement is where a topic lives: the master of the first broker group that has it.
type placement struct {
	broker string
	queues int
}

// locate asks the first NameServer that answers. It returns errNoRoute for an unknown topic.
func locate(ctx context.Context, nameServers []string, topic string) (placement, error) {
	var failures []error
	for _, address := range nameServers {
		route, err := askRoute(ctx, address, topic)
		if err == nil {
			return firstMaster(route, topic)
		}
		if refusal, ok := errors.AsType[*protocol.Error](err); ok && refusal.Code == protocol.NoTopic {
			return placement{}, fmt.Errorf("NameServer %s has %w for %s", address, errNoRoute, topic)
		}
		failures = append(failures, err)
	}
	return placement{}, fmt.Errorf("no NameServer answers: %w", errors.Join(failures...))
}

// anyBroker returns the address of a master on which to create a topic.
func anyBroker(ctx context.Context, nameServers []string) (string, error) {
	place, err := locate(ctx, nameServers, protocol.AutoCreateTopic)
	if errors.Is(err, errNoRoute) {
		place, err = locate(ctx, nameServers, defaultCluster)
	}
	if err != nil {
		return "", fmt.Errorf("find a broker: %w", err)
	}
	return place.broker, nil
}

func askRoute(ctx context.Context, nameServer, topic string) (route protocol.Route, err error) {
	reply, err := callOnce(ctx, nameServer, remoting.NewRequest(protocol.GetRoute, nil, remoting.Text("topic", topic)))
	if err != nil {
		return route, err
	}
	err = json.Unmarshal(reply.Body, &route)
	return route, err
}

func firstMaster(route protocol.Route, topic string) (placement, error) {
	for _, share := range route.Queues {
		for _, group := range route.Brokers {
			if master := group.Addresses[protocol.MasterID]; group.Name == share.BrokerName && master != "" {
				return placement{broker: master, queues: int(min(share.ReadQueues, share.WriteQueues))}, nil
			}
		}
	}
	return placement{}, fmt.Errorf("the route of %s lists no master", topic)
}
