// Package sqltx ties messages to MySQL transactions: they are delivered if and only if the transaction commits,
// and a message that is consumed has its effect exactly once. It works on MySQL and MariaDB, with InnoDB.
//
// A transaction that publishes inserts a row under a key of its own, then has its messages stored as halves that
// carry that key, and then commits. If its decision is lost, the broker asks some instance of the service, which tries
// to insert a rollback row under the same key. That insert waits while the transaction is open, and fails if it has
// committed. So the answer can never race the transaction, and nobody has to write a checker.
package sqltx

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/robfig/cron/v3"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

// The defaults of Config.
const (
	DefaultPurgeSchedule = "@every 1m"
	DefaultOutboxAge     = 10 * time.Minute
	DefaultInboxAge      = 30 * 24 * time.Hour
)

// defaultConnections is the size of a pool that Open makes. With the checker's, it is well within MySQL's own default limit.
const defaultConnections = 32

// Config sets up a DB. Only Group is needed.
type Config struct {
	// Group is the service's producer group. All its instances must use the same database.
	Group string
	// Pool runs the transactions, and must reach the same database as the DSN. By default Open makes one of 32 connections.
	Pool *sql.DB
	// Isolation is that of the transactions. By default it is the server's.
	Isolation sql.IsolationLevel

	// PurgeSchedule is a cron expression that says when old rows are deleted.
	PurgeSchedule string
	// OutboxAge is how long a transaction's row is kept at least. It stays for as long as a broker may ask about it.
	OutboxAge time.Duration
	// InboxAge is how long a message or a key is known to have had its effect. One that comes again later has it again.
	InboxAge time.Duration

	// NewOutlet is for adapters to other clients.
	NewOutlet func(context.Context, Check) (Outlet, error)
}

// DB is a database whose transactions can publish. It is safe for concurrent use.
type DB struct {
	config Config
	client *client.Client
	log    *slog.Logger
	pool   *sql.DB
	// checker has connections of its own, so that neither a drained pool nor a slow transaction keeps checks waiting.
	checker *sql.DB
	id      string // of the database
	outlet  Outlet
	brokers sync.Map // of the time.Time at which each broker group was last put on record
	closers []func(context.Context) error
}

// Open connects to a database, by a DSN of go-sql-driver/mysql, and to the brokers. It creates the tables of
// [Schema] if they are missing. From then on the DB answers for its group's open transactions. The caller must Close it.
func Open(ctx context.Context, mq *client.Client, dsn string, config Config) (_ *DB, err error) {
	config.OutboxAge, config.InboxAge = cmp.Or(config.OutboxAge, DefaultOutboxAge), cmp.Or(config.InboxAge, DefaultInboxAge)
	schedule, err := cron.ParseStandard(cmp.Or(config.PurgeSchedule, DefaultPurgeSchedule))
	switch {
	case err != nil:
		return nil, fmt.Errorf("PurgeSchedule: %w", err)
	case config.OutboxAge < 0 || config.InboxAge < 0:
		return nil, errors.New("OutboxAge and InboxAge cannot be negative")
	}
	if err := protocol.CheckProducerGroup(config.Group); err != nil {
		return nil, err
	}
	db := &DB{config: config, client: mq, log: mq.Config().Log.With("group", config.Group)}
	if err := db.open(ctx, dsn, schedule); err != nil {
		return nil, errors.Join(err, db.Close(ctx))
	}
	return db, nil
}

func (db *DB) open(ctx context.Context, dsn string, schedule cron.Schedule) (err error) {
	settings, err := mysql.ParseDSN(dsn)
	if err != nil {
		return err
	}
	if db.pool = db.config.Pool; db.pool == nil {
		if db.pool, err = db.newPool(settings, defaultConnections); err != nil {
			return err
		}
	}
	if db.checker, err = db.newPool(forChecker(settings), client.DefaultCheckWorkers); err != nil {
		return err
	}
	if err := db.prepareSchema(ctx); err != nil {
		return err
	}

	newOutlet := db.config.NewOutlet
	if newOutlet == nil {
		newOutlet = db.newOwnOutlet
	}
	if db.outlet, err = newOutlet(ctx, db.check); err != nil {
		return err
	}
	db.closers = append(db.closers, db.outlet.Close, db.startPurges(schedule))
	return nil
}

func (db *DB) newPool(settings *mysql.Config, most int) (*sql.DB, error) {
	connector, err := mysql.NewConnector(settings)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	pool.SetMaxOpenConns(most)
	pool.SetMaxIdleConns(most)
	pool.SetConnMaxIdleTime(time.Minute)
	db.closers = append(db.closers, func(context.Context) error { return pool.Close() })
	return pool, nil
}

// Pool returns the connections that the transactions run on, for other queries.
func (db *DB) Pool() *sql.DB { return db.pool }

// Close waits for the decisions that are on their way, until ctx ends, and closes all that Open has opened.
func (db *DB) Close(ctx context.Context) (err error) {
	for _, closer := range slices.Backward(db.closers) {
		err = errors.Join(err, closer(ctx))
	}
	return err
}
