// Package daemon is the main function that the shop's services share: flags, the database, and a graceful stop.
package daemon

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/cloudwego/kitex/server"
	"golang.org/x/sync/errgroup"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
)

const (
	// lease is how soon the messages that a killed instance had go to another.
	lease = 5 * time.Second
	// closeTime is how long the last decisions get to reach the broker. It checks back on any that do not.
	closeTime = 10 * time.Second
)

var retryDelays = []time.Duration{time.Second, 10 * time.Second, time.Minute}

// Service is a Kitex server and a consumer that share a database.
type Service struct {
	Group  string   // as a producer and as a consumer
	Listen string   // the default address
	Tables []string // statements that create them if they are missing

	NewServer func(db *sqltx.DB, options ...server.Option) server.Server
	Topics    client.Topics
	Handle    sqltx.Handler
}

// Open connects to the service's database. From then on, the broker's check-backs are answered. The caller must close it.
func (s Service) Open(ctx context.Context, mq *client.Client, dsn string) (*sqltx.DB, error) {
	db, err := sqltx.Open(ctx, mq, dsn, sqltx.Config{Group: s.Group})
	if err != nil {
		return nil, err
	}
	for _, table := range s.Tables {
		if _, err := db.Pool().ExecContext(ctx, table); err != nil {
			return nil, errors.Join(err, db.Close(ctx))
		}
	}
	return db, nil
}

// Consume handles the service's messages until ctx ends. The inbox of sqltx gives each exactly one effect.
func (s Service) Consume(ctx context.Context, db *sqltx.DB) error {
	return db.Consume(ctx, client.Consumer{Group: s.Group, Topics: s.Topics, Lease: lease, RetryDelays: retryDelays}, s.Handle)
}

// Main runs the service until SIGTERM or Ctrl-C, and then lets the calls and messages that it has begun finish.
func (s Service) Main() {
	listen := flag.String("listen", s.Listen, "the `address` to serve on")
	nameServers := flag.String("nameserver", "127.0.0.1:9876", "the NameServers' `addresses`, with ; between them")
	dsn := flag.String("dsn", "root@tcp(127.0.0.1:3306)/"+s.Group, "the service's own MySQL `database`, which must exist")
	flag.Parse()
	if err := s.run(*listen, *nameServers, *dsn); err != nil {
		log.Fatal(err)
	}
}

func (s Service) run(listen, nameServers, dsn string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	mq, err := client.New(client.Config{NameServers: []string{nameServers}})
	if err != nil {
		return err
	}
	db, err := s.Open(ctx, mq, dsn)
	if err != nil {
		return fmt.Errorf("cannot start: %w", err)
	}
	defer func() {
		closing, cancel := context.WithTimeout(context.Background(), closeTime)
		defer cancel()
		err = errors.Join(err, db.Close(closing))
	}()

	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return s.Consume(ctx, db) })
	parts.Go(func() error { return s.serve(ctx, db, listen) })
	return parts.Wait()
}

// serve answers calls until ctx ends.
func (s Service) serve(ctx context.Context, db *sqltx.DB, listen string) error {
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	exit := make(chan error, 1)
	defer context.AfterFunc(ctx, func() { exit <- nil })()
	log.Printf("%s: ready on %s", s.Group, listener.Addr())
	return s.NewServer(db, server.WithListener(listener), server.WithExitSignal(func() <-chan error { return exit })).Run()
}
