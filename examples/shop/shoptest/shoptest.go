// Package shoptest runs one of the shop's services inside a test, on escrowtest and a real MariaDB.
package shoptest

import (
	"context"
	"errors"
	"log"
	"slices"
	"sync"
	"testing"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/escrowtest"
	"github.com/escrowmq/escrowmq/examples/shop/daemon"
	"github.com/escrowmq/escrowmq/examples/shop/events"
	"github.com/escrowmq/escrowmq/test/optional"
	"github.com/escrowmq/escrowmq/test/rig"
)

// listenerGroup stands in for the other service.
const listenerGroup = "listener"

// database starts the server when a test first needs it. In a project of your own, any DSN will do.
var database func() (*rig.Database, error)

// Main is a service's TestMain.
func Main(m *testing.M) {
	r, err := rig.New("")
	if err != nil {
		log.Fatal(err)
	}
	database = sync.OnceValues(r.StartDatabase)
	optional.Main(m, "MariaDB")
	if err := r.Close(); err != nil {
		log.Fatal(err)
	}
}

// Shop is a running service, with a broker and a database of its own.
type Shop struct {
	*escrowtest.Server
	DB *sqltx.DB

	t        *testing.T
	group    string
	producer *client.Producer

	mu    sync.Mutex
	heard map[string][]events.Order
}

// Start runs a service's consumer until the test ends, and listens to the topics that the service sends to.
func Start(t *testing.T, service daemon.Service, listenTo client.Topics) *Shop {
	t.Helper()
	mysql, err := database()
	rig.Must(t, err)
	dsn, err := mysql.CreateDatabase("")
	rig.Must(t, err)

	s := &Shop{Server: escrowtest.Start(t), t: t, group: service.Group, heard: map[string][]events.Order{}}
	s.DB, err = service.Open(t.Context(), s.Client(), dsn)
	rig.Must(t, err)
	s.producer = s.Client().NewProducer()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), escrowtest.Patience)
		defer cancel()
		rig.Must(t, errors.Join(s.producer.Close(ctx), s.DB.Close(ctx)))
	})
	s.Go(func(ctx context.Context) error { return service.Consume(ctx, s.DB) })
	s.Go(func(ctx context.Context) error {
		return s.Client().Consume(ctx, client.Consumer{Group: listenerGroup, Topics: listenTo}, s.hear)
	})
	return s
}

func (s *Shop) hear(_ context.Context, d *client.Delivery) error {
	order, err := events.Read(d)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard[d.Topic] = append(s.heard[d.Topic], order)
	return err
}

// Send sends a message as the other service would.
func (s *Shop) Send(m client.Message) {
	s.t.Helper()
	_, err := s.producer.Send(s.t.Context(), m)
	rig.Must(s.t, err)
}

// Settle waits until the service has done all that it can, short of what is delayed.
func (s *Shop) Settle() {
	s.t.Helper()
	s.WaitDrained(s.group, listenerGroup)
}

// WantSent settles, and fails the test unless the service has sent a topic exactly these orders.
func (s *Shop) WantSent(topic string, want ...events.Order) {
	s.t.Helper()
	s.Settle()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.heard[topic], want) {
		s.t.Fatalf("%s has %+v, want %+v", topic, s.heard[topic], want)
	}
}
