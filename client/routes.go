package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	// lookupTimeout is how long one NameServer gets to answer. One that has just started holds lookups for a moment.
	lookupTimeout = 1500 * time.Millisecond
	// routeLife is how long a route is used, if nothing fails, before it is looked up again.
	routeLife = 5 * time.Second
)

// route is where a topic's queues are. It includes the broker groups that are down.
type route struct {
	writable []queue
	brokers  []string
	stale    atomic.Bool
}

type queue struct {
	broker string
	id     int32
}

// askNameServers returns the first answer that is not a refusal, beginning with the NameServer that gave the last.
func (c *Client) askNameServers(request *remoting.Command, answer any) error {
	var failures []error
	first, count := int(c.preferred.Load()), len(c.config.NameServers)
	for i := first; i < first+count; i++ {
		ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
		err := protocol.AskOnce(ctx, c.dialer, c.config.NameServers[i%count], request, answer)
		if cancel(); err == nil {
			c.preferred.Store(int32(i % count))
			return nil
		}
		failures = append(failures, fmt.Errorf("the NameServer %s: %w", c.config.NameServers[i%count], err))
	}
	return errors.Join(failures...)
}

// shared does something once for all who want it at the same time.
func shared[T any](ctx context.Context, group *singleflight.Group, key string, lookUp func() (T, error)) (found T, err error) {
	select {
	case result := <-group.DoChan(key, func() (any, error) { return lookUp() }):
		found, _ = result.Val.(T)
		return found, result.Err
	case <-ctx.Done():
		return found, context.Cause(ctx)
	}
}

// refreshAddresses returns the address of every broker group that is up.
func (c *Client) refreshAddresses(ctx context.Context) (map[string]string, error) {
	return shared(ctx, &c.lookups, "addresses", func() (map[string]string, error) {
		var cluster protocol.ClusterBody
		if err := c.askNameServers(remoting.NewRequest(protocol.ClusterInfo, nil), &cluster); err != nil {
			return nil, err
		}
		live := map[string]string{}
		for name, group := range cluster.Brokers {
			live[name] = group.Addresses[protocol.MasterID]
		}
		known := maps.Clone(*c.addresses.Load()) // An old address is worth a try when the NameServers have none.
		maps.Copy(known, live)
		c.addresses.Store(&known)
		return live, nil
	})
}

func (c *Client) addressOf(broker string) string { return (*c.addresses.Load())[broker] }

// refreshRoute fails with the code NoTopic if no broker has the topic.
func (c *Client) refreshRoute(ctx context.Context, topic string) (*route, error) {
	return shared(ctx, &c.lookups, "route "+topic, func() (*route, error) {
		var body protocol.Route
		request := remoting.NewRequest(protocol.GetRoute, nil, remoting.Text("topic", topic), remoting.Text("withAbsent", "true"))
		if err := c.askNameServers(request, &body); err != nil {
			if refusedWith(err, protocol.NoTopic) {
				c.routes.Delete(topic)
			}
			return nil, err
		}
		r := new(route)
		for _, share := range body.Queues {
			r.brokers = append(r.brokers, share.BrokerName)
			for id := int32(0); id < share.WriteQueues && share.Perm&protocol.PermWrite != 0; id++ {
				r.writable = append(r.writable, queue{share.BrokerName, id})
			}
		}
		c.routes.Store(topic, r)
		time.AfterFunc(routeLife, func() { r.stale.Store(true) })
		return r, nil
	})
}

// knownRoute returns the last route of a topic, or nil. It has a stale one looked up again, without waiting.
func (c *Client) knownRoute(topic string) *route {
	known, _ := c.routes.Load(topic)
	r, _ := known.(*route)
	if r != nil && r.stale.Load() && r.stale.Swap(false) {
		go func() {
			if _, err := c.refreshRoute(context.Background(), topic); err != nil {
				time.AfterFunc(routeLife, func() { r.stale.Store(true) })
			}
		}()
	}
	return r
}

// creators returns the broker groups that would create a topic which none has.
func (c *Client) creators(ctx context.Context, topic string) ([]string, error) {
	r, err := c.refreshRoute(ctx, protocol.AutoCreateTopic)
	if !refusedWith(err, protocol.NoTopic) {
		if err != nil {
			return nil, err
		}
		return r.brokers, nil
	}
	if live, err := c.refreshAddresses(ctx); err != nil || len(live) == 0 {
		return nil, errors.Join(errNoBroker, err)
	}
	return nil, protocol.Errorf(protocol.NoTopic, "the topic %q does not exist, and no broker creates topics by itself: use \"escrowmq topic create\"", topic)
}

var errNoBroker = errors.New("the NameServers know of no broker that is up")
