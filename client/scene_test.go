package client_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/escrowtest"
	"github.com/escrowmq/escrowmq/test/rig"
)

const topic, group = "orders", "shipping"

// scene is a server, and a producer that ends with the test.
type scene struct {
	*escrowtest.Server
	t        *testing.T
	producer *client.Producer
}

func start(t *testing.T, settings ...escrowtest.Settings) *scene {
	t.Helper()
	t.Parallel()
	s := &scene{Server: escrowtest.Start(t, settings...), t: t}
	s.producer = s.Client().NewProducer()
	t.Cleanup(func() { rig.Must(t, s.producer.Close(context.Background())) })
	return s
}

func (s *scene) brokerAddress() string {
	s.t.Helper()
	brokers, err := s.Admin().Brokers(s.t.Context(), "")
	rig.Must(s.t, err)
	return brokers[0].Address
}

func (s *scene) createOneQueue() {
	s.t.Helper()
	_, err := s.Admin().CreateTopic(s.t.Context(), topic, 1)
	rig.Must(s.t, err)
}

func message(body string) client.Message { return client.Message{Topic: topic, Body: []byte(body)} }

func (s *scene) send(messages ...client.Message) (last client.Receipt) {
	s.t.Helper()
	for _, m := range messages {
		var err error
		last, err = s.producer.Send(s.t.Context(), m)
		rig.Must(s.t, err)
	}
	return last
}

func numbered(n int) (bodies []string) {
	for i := range n {
		bodies = append(bodies, fmt.Sprintf("%05d", i))
	}
	return bodies
}

// sendAll sends one message for each body without waiting in between.
func (s *scene) sendAll(orderKey string, bodies []string) {
	s.t.Helper()
	var pending []*client.Pending
	for _, body := range bodies {
		pending = append(pending, s.producer.SendAsync(s.t.Context(), client.Message{Topic: topic, Body: []byte(body), OrderKey: orderKey}))
	}
	for _, p := range pending {
		_, err := p.Wait()
		rig.Must(s.t, err)
	}
}

// inbox keeps what a handler has been given.
type inbox struct {
	mu         sync.Mutex
	deliveries []*client.Delivery
}

func (in *inbox) add(d *client.Delivery) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.deliveries = append(in.deliveries, d)
}

func (in *inbox) all() []*client.Delivery {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.deliveries)
}

func (in *inbox) bodies() (bodies []string) {
	for _, d := range in.all() {
		bodies = append(bodies, string(d.Body))
	}
	return bodies
}

func (in *inbox) await(t *testing.T, count int) {
	t.Helper()
	rig.Eventually(t, func() error {
		if got := len(in.all()); got < count {
			return fmt.Errorf("%d deliveries, want %d", got, count)
		}
		return nil
	})
}

// consume runs a consumer, by default of the group and all of the topic. handle may be nil.
func (s *scene) consume(config client.Consumer, handle client.Handler) (in *inbox, stop func()) {
	if config.Group == "" {
		config.Group = group
	}
	if config.Topics == nil {
		config.Topics = client.Topics{topic: {}}
	}
	in = new(inbox)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		err := s.Client().Consume(ctx, config, func(ctx context.Context, d *client.Delivery) error {
			if in.add(d); handle == nil {
				return nil
			}
			return handle(ctx, d)
		})
		if err != nil {
			s.t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	s.t.Cleanup(stop)
	return in, stop
}

// contents returns what a new group gets of the topic, sorted.
func (s *scene) contents(reader string) []string {
	s.t.Helper()
	in, stop := s.consume(client.Consumer{Group: reader}, nil)
	defer stop()
	s.WaitDrained(reader)
	return slices.Sorted(slices.Values(in.bodies()))
}

func wantBodies(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %d: %.20q\nwant %d: %.20q", len(got), got[:min(30, len(got))], len(want), want[:min(30, len(want))])
	}
}

// network stands between the SDK and the broker.
type network struct {
	// cutsReplies is how many of the next replies are not passed on, and end their connections.
	cutsReplies atomic.Int32
	// isMute drops what the broker says.
	isMute atomic.Bool
	// late, if set, holds up the first reply that has some text.
	late atomic.Pointer[lateReply]
}

type lateReply struct {
	text string
	by   time.Duration
	seen atomic.Int32
}

func startBehindNetwork(t *testing.T) (*scene, *network) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	s, n := start(t, escrowtest.Settings{"brokerGroupAddress": listener.Addr().String()}), new(network)
	address := s.brokerAddress()
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go n.relay(near, address)
		}
	}()
	return s, n
}

func (n *network) relay(near net.Conn, address string) {
	defer near.Close()
	far, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer far.Close()
	go func() {
		_, _ = io.Copy(far, near)
		_ = far.Close()
	}()
	for buffer := make([]byte, 1<<16); ; {
		size, err := far.Read(buffer)
		if cuts := n.cutsReplies.Load(); err != nil || cuts > 0 && n.cutsReplies.CompareAndSwap(cuts, cuts-1) {
			return
		}
		if late := n.late.Load(); late != nil && bytes.Contains(buffer[:size], []byte(late.text)) && late.seen.Add(1) == 1 {
			time.Sleep(late.by)
		}
		if !n.isMute.Load() {
			_, _ = near.Write(buffer[:size])
		}
	}
}
