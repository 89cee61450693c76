package scale

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/test/optional"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestMain(m *testing.M) { optional.Main(m, "minutes and gigabytes") }

// scene is a server with a wire and an SDK client.
type scene struct {
	*wire.Client
	t        *testing.T
	server   *rig.Server
	mq       *client.Client
	producer *client.Producer
}

func newScene(t *testing.T, settings rig.Settings) *scene {
	server, err := rig.ForTest(t).Serve(settings)
	rig.Must(t, err)
	rig.Must(t, server.Start())
	return connect(t, server)
}

func connect(t *testing.T, server *rig.Server) *scene {
	mq, err := client.New(client.Config{NameServers: []string{server.NameServerAddr}, Log: slog.New(slog.DiscardHandler)})
	rig.Must(t, err)
	s := &scene{t: t, server: server, mq: mq, producer: mq.NewProducer()}
	s.closeAtEnd(s.producer.Close)
	s.redial()
	return s
}

func (s *scene) closeAtEnd(end func(context.Context) error) {
	s.t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
		defer cancel()
		rig.Must(s.t, end(ctx))
	})
}

func (s *scene) redial() { s.Client = wire.Dial(s.t, s.server.BrokerAddr) }

// crash kills the server and starts it with nothing cached. It returns how long it took to store a message again.
func (s *scene) crash() time.Duration {
	rig.Must(s.t, s.server.Kill())
	s.evict()
	began := time.Now()
	rig.Must(s.t, s.server.Start())
	s.redial()
	s.Send(wire.Message{Topic: "restarts", Body: "first"})
	return time.Since(began)
}

func randomBody(bytes int) []byte {
	body := make([]byte, bytes)
	_, _ = rand.Read(body) // It never fails.
	return body
}

// sending is what came of a run of sends.
type sending struct {
	count        int
	took         time.Duration
	longestPause time.Duration // between two acknowledgements
	err          error
}

func (s sending) rate() float64 { return float64(s.count) / s.took.Seconds() }

// sendWhile sends as fast as it can, and returns once all is stored. Any goroutine may call it.
func (s *scene) sendWhile(more func(sent int) bool, nth func(int) client.Message) (result sending) {
	pending, began := make(chan *client.Pending, 8192), time.Now()
	go func() {
		defer close(pending)
		for i := 0; more(i) && s.t.Context().Err() == nil; i++ {
			pending <- s.producer.SendAsync(s.t.Context(), nth(i))
		}
	}()
	for p := range pending {
		_, err := p.Wait()
		took := time.Since(began)
		result = sending{count: result.count + 1, took: took, longestPause: max(result.longestPause, took-result.took), err: cmp.Or(result.err, err)}
	}
	return result
}

// sendMany returns once so many messages are stored.
func (s *scene) sendMany(count int, nth func(int) client.Message) sending {
	result := s.sendWhile(func(sent int) bool { return sent < count }, nth)
	rig.Must(s.t, result.err)
	s.redial() // The broker closes a connection that has been silent for two minutes.
	return result
}

// sendDuring sends for as long as something else takes, but no more than the disk is known to hold.
func (s *scene) sendDuring(do func(), most int, nth func(int) client.Message) sending {
	ctx, done := context.WithCancel(s.t.Context())
	defer done()
	ended := make(chan sending, 1)
	go func() { ended <- s.sendWhile(func(sent int) bool { return sent < most && ctx.Err() == nil }, nth) }()
	do()
	done()
	result := <-ended
	rig.Must(s.t, result.err)
	return result
}

// newTransactor returns a member of a producer group, which ends with the test.
func (s *scene) newTransactor(group string, check func(*client.Delivery) client.Verdict) *client.Transactor {
	transactor, err := s.mq.NewTransactor(s.t.Context(), client.TransactorConfig{
		Group: group, Check: func(_ context.Context, half *client.Delivery) (client.Verdict, error) { return check(half), nil },
	})
	rig.Must(s.t, err)
	s.closeAtEnd(transactor.Close)
	return transactor
}
