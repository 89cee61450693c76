package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// stragglerTime is how long the other NameServers are waited for once one has answered.
const stragglerTime = time.Second

// ListedBroker is a broker that a NameServer has heard from in the last day.
type ListedBroker = protocol.ListedBroker

// Brokers returns the brokers of a brokerName or, if that is empty, of every name in every cluster,
// by name and id. It merges what all the NameServers that answer remember.
func (c *Client) Brokers(ctx context.Context, name string) ([]ListedBroker, error) {
	list, err := c.list(ctx, name)
	return list.Brokers, err
}

// list is Brokers, and with them the groups of RocketMQ's brokers.
func (c *Client) list(ctx context.Context, name string) (all protocol.BrokerList, err error) {
	lists, err := askNameServers[protocol.BrokerList](ctx, c, protocol.ListBrokers, remoting.Text("brokerName", name))
	for _, list := range lists {
		all.Brokers, all.Stock = append(all.Brokers, list.Brokers...), append(all.Stock, list.Stock...)
	}
	slices.SortFunc(all.Brokers, func(a, b ListedBroker) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID), compareNews(b, a))
	})
	slices.SortFunc(all.Stock, func(a, b StockGroup) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(len(b.Addresses), len(a.Addresses)))
	})
	all.Brokers = slices.CompactFunc(all.Brokers, func(a, b ListedBroker) bool { return a.Name == b.Name && a.ID == b.ID })
	all.Stock = slices.CompactFunc(all.Stock, func(a, b StockGroup) bool { return a.Name == b.Name })
	return all, err
}

// askNameServers asks all of them at once, and returns the answers by address. It fails only if there are none.
func askNameServers[T any](ctx context.Context, c *Client, code int32, field remoting.Field) (map[string]T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		calls    sync.WaitGroup
		mu       sync.Mutex
		answers  = map[string]T{}
		failures []error
	)
	for _, address := range c.config.NameServers {
		calls.Go(func() {
			var answer T
			err := c.call(ctx, address, remoting.NewRequest(code, nil, field), &answer)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				answers[address] = answer
				time.AfterFunc(stragglerTime, cancel)
			} else {
				failures = append(failures, fmt.Errorf("%s: %w", address, err))
			}
		})
	}
	if calls.Wait(); len(answers) == 0 {
		return nil, fmt.Errorf("%w: %w", ErrNoNameServer, errors.Join(failures...))
	}
	return answers, nil
}

// compareNews orders listings by how recent their word is.
func compareNews(a, b ListedBroker) int {
	rank := map[bool]int{true: 1}
	return cmp.Or(cmp.Compare(rank[a.Live], rank[b.Live]), cmp.Compare(a.Epoch, b.Epoch), cmp.Compare(a.MasterTerm, b.MasterTerm),
		cmp.Compare(rank[a.IsMaster], rank[b.IsMaster]), cmp.Compare(rank[a.Draining], rank[b.Draining]))
}

// listing is the listed brokers of one name. It is never empty.
type listing []ListedBroker

// listings is Brokers, split by name.
func (c *Client) listings(ctx context.Context, name string) ([]listing, error) {
	list, err := c.list(ctx, name)
	if name != "" && len(list.Brokers) == 0 && len(list.Stock) > 0 {
		return nil, fmt.Errorf("%s %w: look after it with mqadmin, and empty it with 'escrowmq migrate'", name, ErrStock)
	}
	return splitByName(list.Brokers), err
}

func splitByName(brokers []ListedBroker) (all []listing) {
	for i, b := range brokers {
		if i == 0 || b.Name != brokers[i-1].Name {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], b)
	}
	return all
}

// latest returns the broker whose word on the group counts. It is live if any is.
func (l listing) latest() ListedBroker { return slices.MaxFunc(l, compareNews) }

// isRetired reports whether the group is gone, and was draining when it left.
func (l listing) isRetired() bool { return !l.latest().Live && l.latest().Draining }
