package client_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/escrowtest"
	"github.com/escrowmq/escrowmq/test/rig"
)

func TestMain(m *testing.M) {
	rig.DefaultParallel(8)
	m.Run()
}

// It is not parallel, so that no other test's goroutines come and go meanwhile.
func TestNothingOutlivesClosing(t *testing.T) {
	s := &scene{Server: escrowtest.Start(t), t: t}
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	s.producer = s.Client().NewProducer()
	transactor := s.transactor(cannotSay)
	s.prepare(transactor, message("a")).DecideAsync(client.Commit)
	s.send(message("b"))
	rig.Must(t, transactor.Close(t.Context()))
	rig.Must(t, s.producer.Close(t.Context()))
	wantBodies(t, s.contents("reader"), "a", "b")
}
