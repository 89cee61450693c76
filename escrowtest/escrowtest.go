// Package escrowtest runs EscrowMQ inside a test. It is the real NameServer and broker on free loopback ports,
// so stock clients work against it too. What is different is that the test has a hand on its clock and its network.
//
//	server := escrowtest.Start(t)
//	producer := server.Client().NewProducer()
//
// A Server's methods end the test if they fail, and so are for the test's own goroutine.
package escrowtest

import (
	"context"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/broker"
	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/server"
)

// pullWait is how soon the broker hears of a stock consumer's progress.
const pullWait = 20 * time.Millisecond

// Server is a NameServer and a broker that end with their test.
type Server struct {
	t          testing.TB
	nameServer string
	brokerName string
	broker     string
	client     *client.Client
	producer   *client.Producer
	admin      *admin.Client

	ahead      atomic.Int64 // of the real time
	clockSteps chan struct{}
	drops      chan chan struct{}
}

// Settings are keys and values as broker.conf has them.
type Settings map[string]string

// Start returns a running Server with an empty store. It does not sync, since no test cuts its power.
// Its warnings go to the test's output.
func Start(t testing.TB, settings ...Settings) *Server {
	t.Helper()
	s := &Server{t: t, clockSteps: make(chan struct{}, 1), drops: make(chan chan struct{}, 1024)}
	all := config.Settings{
		"listenPort": "0", "httpPort": "off", "aclEnable": "false",
		"storePathRootDir": t.TempDir(), "flushDiskType": "ASYNC_FLUSH", "diskReserveBytes": "1048576",
	}
	for _, more := range settings {
		maps.Copy(all, more)
	}
	loaded, warnings, err := config.LoadBroker(all)
	if s.must(err); len(warnings) > 0 {
		t.Fatalf("escrowtest: %s", strings.Join(warnings, "; "))
	}
	level := new(slog.LevelVar)
	level.Set(slog.LevelError) // Until it has said that it does not sync.
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: level}))
	s.run(broker.Options{
		Config: loaded, Now: s.Now, Log: log,
		Hooks: broker.Hooks{LosesDecision: s.losesDecision, ClockSteps: s.clockSteps, MaxPullWait: pullWait},
	})
	level.Set(slog.LevelWarn)

	s.client, err = client.New(client.Config{NameServers: s.NameServers(), Log: log})
	s.must(err)
	s.brokerName = loaded.Name
	s.admin, err = admin.New(admin.Config{NameServers: s.NameServers(), Cluster: loaded.Cluster})
	s.must(err)
	s.producer = s.client.NewProducer()
	t.Cleanup(func() {
		level.Set(slog.LevelError + 1) // A test's output must not be written to after its end.
		s.must(s.producer.Close(context.Background()))
	})
	return s
}

func (s *Server) run(options broker.Options) {
	s.t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- server.RunEmbedded(ctx, config.Listener{Host: "127.0.0.1"}, options, func(at server.Addresses) {
			s.nameServer, s.broker = at.NameServer, at.Broker
			close(ready)
		})
	}()
	select {
	case <-ready:
	case err := <-ended:
		stop()
		s.t.Fatalf("escrowtest: the server did not start: %v", err)
	}
	s.t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			s.t.Errorf("escrowtest: the server failed: %v", err)
		}
	})
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("escrowtest: %v", err)
	}
}

// NameServers returns what a client needs to find the Server.
func (s *Server) NameServers() []string { return []string{s.nameServer} }

// Client returns an SDK client of the Server.
func (s *Server) Client() *client.Client { return s.client }

// Admin returns an admin client of the Server.
func (s *Server) Admin() *admin.Client { return s.admin }

// Go runs something that goes on until its context ends, such as a consumer. It is ended and awaited with the test.
func (s *Server) Go(run func(ctx context.Context) error) { s.start(run) }

func (s *Server) start(run func(ctx context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); err != nil {
			s.t.Errorf("escrowtest: %v", err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	s.t.Cleanup(stop)
	return stop
}
