package client

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	// pollTime is how long a broker may hold a pop. A master that has gone silent is noticed soon after.
	pollTime = 3 * time.Second
	// refusedPause is the rest after a refusal, such as that of a paused group.
	refusedPause = time.Second
	// lastPopsTime is how long a consumer that is stopping waits for its pops, to give back what they bring.
	lastPopsTime = time.Second
)

// source is one topic on one broker group.
type source struct {
	protocol.Subscription
	broker string
}

// sources returns where to pop from now. A topic that is yet to be created is awaited wherever it would be.
func (r *consumer) sources(ctx context.Context) (all []source, err error) {
	subscriptions, brokers := r.subscriptions(), map[string]bool{}
	for _, subscription := range subscriptions[1:] {
		var holders []string
		found, err := r.client.refreshRoute(ctx, subscription.Topic)
		if err == nil {
			holders = found.brokers
		} else if refusedWith(err, protocol.NoTopic) {
			holders, err = r.client.creators(ctx, subscription.Topic)
		}
		if err != nil {
			return all, err
		}
		for _, broker := range holders {
			if all = append(all, source{subscription, broker}); !brokers[broker] {
				all, brokers[broker] = append(all, source{subscriptions[0], broker}), true
			}
		}
	}
	return all, nil
}

// checkSubscriptions succeeds once any broker group has accepted the filters.
func (r *consumer) checkSubscriptions(ctx context.Context) error {
	sources, err := r.sources(ctx)
	if err != nil {
		return err
	}
	accepted := map[string]bool{}
	for _, s := range sources {
		if accepted[s.Topic] {
			continue
		}
		body := protocol.EncodeBody(protocol.FilterQuery{Subscription: s.Subscription})
		_, failure := r.to(s.broker).ask(ctx, remoting.NewRequest(protocol.CheckFilter, body))
		if isFinal(failure) {
			return failure
		}
		if accepted[s.Topic] = failure == nil; failure != nil {
			err = failure
		}
	}
	if slices.Contains(slices.Collect(maps.Values(accepted)), true) {
		return nil
	}
	return err
}

// fetchUntil keeps fetchers going for the sources as they come and go. When ctx ends it leaves the group and closes the shelf.
func (r *consumer) fetchUntil(ctx context.Context) {
	var fetchers sync.WaitGroup
	popping, cancelPops := context.WithCancel(context.Background())
	defer cancelPops()
	for stops := map[source]context.CancelFunc{}; ctx.Err() == nil; {
		sources, err := r.sources(ctx)
		for _, s := range sources {
			if stops[s] == nil {
				fetching, stop := context.WithCancel(popping)
				stops[s] = stop
				for i := range busyFetchers {
					fetchers.Go(func() { r.fetch(fetching, s, i > 0) })
				}
			}
		}
		for s, stop := range stops {
			if err == nil && !slices.Contains(sources, s) {
				stop()
				delete(stops, s)
			}
		}
		select {
		case <-time.After(routeLife):
		case <-ctx.Done():
		}
	}

	r.shelf.close()
	r.introduce(protocol.HeartbeatBody{ClientID: r.clientID})
	for _, l := range r.all() {
		if conn := l.conn.Load(); conn != nil { // This ends the pops that it holds.
			conn.Notify(remoting.NewRequest(protocol.Unregister, nil, remoting.Text("clientID", r.clientID), remoting.Text("consumerGroup", r.Group)))
		}
	}
	defer time.AfterFunc(lastPopsTime, cancelPops).Stop()
	fetchers.Wait()
}

func (r *consumer) fetch(ctx context.Context, s source, spare bool) {
	for pause, lastFailure := (backoff{}), ""; ctx.Err() == nil; {
		count := r.shelf.awaitRoom(spare)
		if count == 0 {
			return
		}
		err := r.pop(ctx, s, count)
		if err == nil || ctx.Err() != nil || r.shelf.isClosed() {
			pause, lastFailure = backoff{}, ""
			continue
		}
		if err.Error() != lastFailure && !spare {
			lastFailure = err.Error()
			r.log.Warn("cannot get messages; will keep trying", "topic", s.Topic, "error", err)
		}
		for until := time.Now().Add(refusedPause); pause.wait(ctx) && isFinal(err) && !r.shelf.isClosed(); {
			if time.Now().After(until) {
				break
			}
		}
	}
}

func (r *consumer) pop(ctx context.Context, s source, count int) error {
	link := r.to(s.broker)
	conn, err := link.connect(ctx)
	if err != nil {
		return err
	}
	request := remoting.NewRequest(protocol.Pop, nil,
		remoting.Text("consumerGroup", r.Group), remoting.Text("topic", s.Topic), remoting.Int("queueId", protocol.AnyQueue),
		remoting.Text("expType", s.Type), remoting.Text("exp", s.Expression), remoting.Int("batch", count),
		remoting.Int("invisibleTime", r.Lease.Milliseconds()), remoting.Int("pollTime", pollTime.Milliseconds()),
		remoting.Text("order", strconv.FormatBool(r.Ordered)), remoting.Int("maxRetries", r.askedRetries()),
	)
	if r.FromLast {
		request.Fields = append(request.Fields, remoting.Int("initMode", 1))
	}
	askedAt := time.Now()
	reply, err := link.call(ctx, conn, request, pollTime)
	if refusedWith(err, protocol.NothingToPop) {
		return nil
	} else if err != nil {
		return err
	}
	l, err := r.newLot(s, askedAt, reply)
	if err == nil && !r.shelf.put(l) {
		l.release(0, len(l.deliveries))
	}
	return err
}
