// Package shoptest runs one of the shop's services inside a test, on escrowtest and a real MariaDB.
package shoptest

import (
	"context"
	"log"
	"slices"
	"sync"
	"testing"

	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/escrowtest"
	"github.com/escrowmq/escrowmq/examples/shop/daemon"
	"github.com/escrowmq/escrowmq/examples/shop/events"
	"github.com/escrowmq/escrowmq/test/optional"
	"github.com/escrowmq/escrowmq/test/rig"
)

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

	t     *testing.T
	group string
}

// Start runs a service's consumer until the test ends.
func Start(t *testing.T, service daemon.Service) *Shop {
	t.Helper()
	mysql, err := database()
	rig.Must(t, err)
	dsn, err := mysql.CreateDatabase("")
	rig.Must(t, err)

	s := &Shop{Server: escrowtest.Start(t), t: t, group: service.Group}
	s.DB, err = service.Open(t.Context(), s.Client(), dsn)
	rig.Must(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), escrowtest.Patience)
		defer cancel()
		rig.Must(t, s.DB.Close(ctx))
	})
	s.Go(func(ctx context.Context) error { return service.Consume(ctx, s.DB) })
	return s
}

// Settle waits until the service has done all that it can, short of what is delayed.
func (s *Shop) Settle() {
	s.t.Helper()
	s.WaitDrained(s.group)
}

// WantSent settles, and fails the test unless a topic has been sent exactly these orders.
func (s *Shop) WantSent(topic string, want ...events.Order) {
	s.t.Helper()
	s.Settle()
	var sent []events.Order
	for _, d := range s.Messages(topic) {
		order, err := events.Read(d)
		rig.Must(s.t, err)
		sent = append(sent, order)
	}
	if !slices.Equal(sent, want) {
		s.t.Fatalf("%s has %+v, want %+v", topic, sent, want)
	}
}
