package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/test/rig"
)

// wantNoTrace also sees that the DB still works, and holds no connection.
func (s *scene) wantNoTrace(db *sqltx.DB) {
	s.t.Helper()
	rig.Must(s.t, place(s.t.Context(), db, "next"))
	s.settle()
	s.wantItems("next")
	s.wantQueued(placedTopic, "next")
	rig.Eventually(s.t, func() error { return equal("the connections in use", db.Pool().Stats().InUse, 0) })
}

func TestACallbackThatFailsOrPanicsLeavesNoTrace(t *testing.T) {
	eachWay(t, func(t *testing.T, s *scene) {
		db, book := s.open(sqltx.Config{}), placing(t.Context(), "book")
		wantError(t, db.Run(t.Context(), func(tx *sqltx.Tx) error { return errors.Join(book(tx), errRefused) }), errRefused)
		want[any](t, "the panic", panicOf(func() {
			t.Error(db.Run(t.Context(), func(tx *sqltx.Tx) error {
				rig.Must(t, book(tx))
				panic(errRefused)
			}))
		}), errRefused)
		wantMention(t, db.Run(t.Context(), func(tx *sqltx.Tx) error { return errors.Join(book(tx), tx.Commit()) }), "return nil to commit")
		s.wantNoTrace(db)
	})
}

func panicOf(do func()) (cause any) {
	defer func() { cause = recover() }()
	do()
	return nil
}

func TestPublishingTooLatePanics(t *testing.T) {
	var kept *sqltx.Tx
	rig.Must(t, newScene(t, bySDK).open(sqltx.Config{}).Run(t.Context(), func(tx *sqltx.Tx) error {
		kept = tx
		return nil
	}))
	rig.WantMention(t, fmt.Sprint(panicOf(func() { kept.Publish(placed("late")) })), "has ended")
}

func TestACancelledContextRollsBack(t *testing.T) {
	eachWay(t, func(t *testing.T, s *scene) {
		db := s.open(sqltx.Config{})
		for _, messages := range [][]client.Message{nil, {placed("book")}} {
			ctx, cancel := context.WithCancel(t.Context())
			wantError(t, db.Run(ctx, func(tx *sqltx.Tx) error {
				defer cancel()
				tx.Publish(messages...)
				_, err := insertOrder(ctx, tx, "book")
				return err
			}), context.Canceled)
			wantError(t, place(ctx, db, "pen"), context.Canceled)
		}
		s.wantNoTrace(db)
	})
}

func TestAContextThatEndsJustBeforeCommitRollsBack(t *testing.T) {
	s := newScene(t, bySDK)
	ctx, cancel := context.WithCancel(t.Context())
	var db *sqltx.DB
	db = s.open(sqltx.Config{NewOutlet: steered(s.Client(), func(local func() client.Verdict) client.Verdict {
		if ctx.Err() == nil {
			cancel()
			rig.Eventually(t, func() error { return equal("the connections in use", db.Pool().Stats().InUse, 0) })
		}
		return local()
	})})
	rig.Must(t, place(t.Context(), s.open(sqltx.Config{}), "pen"))
	wantError(t, place(ctx, db, "book"), context.Canceled)
	s.WaitDecided()
	s.wantItems("pen")
	s.wantQueued(placedTopic, "pen")
}

func TestACommitUnderWayOutlastsItsContext(t *testing.T) {
	eachWay(t, func(t *testing.T, s *scene) {
		p := s.startProxy()
		db, held := s.openAt(p.dsn, sqltx.Config{}), p.holdCommit()
		ctx, cancel := context.WithCancel(t.Context())
		ended := inBackground(func() error { return place(ctx, db, "book") })
		c := held()
		cancel()
		c.pass()
		rig.Must(t, await(t, ended))
		s.WaitDecided()
		s.wantItems("book")
		s.wantQueued(placedTopic, "book")
	})
}

func TestOneBadMessageFailsItsTransaction(t *testing.T) {
	eachWay(t, func(t *testing.T, s *scene) {
		db := s.open(sqltx.Config{})
		for name, bad := range map[string]client.Message{
			"no topic":            {},
			"a bad topic":         {Topic: "no spaces"},
			"a key with a space":  {Topic: placedTopic, Keys: []string{"a b"}},
			"a reserved property": {Topic: placedTopic, Properties: map[string]string{"TAGS": "a"}},
			"long properties":     {Topic: placedTopic, Properties: map[string]string{"a": strings.Repeat("a", 40_000)}},
			"two delays":          {Topic: placedTopic, Delay: time.Hour, DelayLevel: 1},
			"a delay of years":    {Topic: placedTopic, Delay: 20_000 * time.Hour},
			"an empty cancelling": client.Cancellation(timeoutTopic, ""),
		} {
			err := db.Run(t.Context(), func(tx *sqltx.Tx) error {
				defer tx.Publish(bad, placed("after"))
				return placing(t.Context(), name)(tx)
			})
			rig.WantMention(t, fmt.Sprint(name, ": ", err), "rolled back")
		}
		s.wantNoTrace(db)
	})
}

func TestTheMessagesOfATransactionKeepTheirOrder(t *testing.T) {
	eachWay(t, func(t *testing.T, s *scene) {
		steps := strings.Fields("a b c d e f g h")
		rig.Must(t, s.open(sqltx.Config{}).Run(t.Context(), func(tx *sqltx.Tx) error {
			var body []byte
			for _, step := range steps {
				body = append(body[:0], step...) // It is copied.
				tx.Publish(
					client.Message{Topic: placedTopic, Body: body, OrderKey: "1"},
					client.Message{Topic: timeoutTopic, Body: body, OrderKey: "1", Delay: time.Minute},
				)
			}
			return nil
		}))
		s.WaitDecided()
		s.Advance(2 * time.Minute)
		s.wantQueued(placedTopic, steps...)
		s.wantQueued(timeoutTopic, steps...)
	})
}

func TestATransactionCanReplaceATimer(t *testing.T) {
	eachWay(t, func(t *testing.T, s *scene) {
		db := s.open(sqltx.Config{})
		for _, body := range []string{"old", "new"} {
			rig.Must(t, db.Run(t.Context(), func(tx *sqltx.Tx) error {
				tx.Publish(client.Message{Topic: timeoutTopic, Body: []byte(body), Keys: []string{"1"}, Delay: time.Minute})
				tx.CancelDelayed(timeoutTopic, "1")
				tx.CancelDelayed("NeverUsed", "1")
				return nil
			}))
		}
		s.WaitDecided()
		s.Advance(2 * time.Minute)
		s.wantQueued(timeoutTopic, "new")
	})
}

// After a deadlock the server has rolled back, and would commit each further statement by itself.
func TestADeadlockThatIsIgnoredStillFailsTheTransaction(t *testing.T) {
	t.Parallel()
	const lockSecond = "SELECT id FROM locks WHERE id = 2 FOR UPDATE"
	for name, ignore := range map[string]func(context.Context, *sqltx.Tx){
		"Exec": func(ctx context.Context, tx *sqltx.Tx) {
			_, _ = tx.ExecContext(ctx, "DELETE FROM locks WHERE id = ?", 2)
		},
		"QueryRow": func(ctx context.Context, tx *sqltx.Tx) { _ = tx.QueryRowContext(ctx, lockSecond).Scan(new(int)) },
		"Query": func(_ context.Context, tx *sqltx.Tx) {
			if rows, err := tx.Query(lockSecond); err == nil {
				_ = rows.Close()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, bySDK)
			s.exec("CREATE TABLE locks (id INT PRIMARY KEY) SELECT 1 AS id UNION SELECT 2")
			db := s.open(sqltx.Config{})
			rival, err := s.sql.BeginTx(t.Context(), nil)
			rig.Must(t, err)
			// The server gives up the transaction that has done less.
			_, err = rival.Exec("INSERT INTO orders (item) VALUES ('rival')" + strings.Repeat(", ('rival')", 100))
			rig.Must(t, errors.Join(err, rival.QueryRow(lockSecond).Scan(new(int))))

			var rivalEnded <-chan error
			err = db.Run(t.Context(), func(tx *sqltx.Tx) error {
				rig.Must(t, placing(t.Context(), "before")(tx))
				rig.Must(t, tx.QueryRow("SELECT id FROM locks WHERE id = 1 FOR UPDATE").Scan(new(int)))
				rivalEnded = inBackground(func() error {
					_, err := rival.Exec("DELETE FROM locks WHERE id = 1")
					return errors.Join(err, rival.Rollback())
				})
				ignore(t.Context(), tx)
				_ = placing(t.Context(), "after")(tx)
				return nil
			})
			rig.Must(t, await(t, rivalEnded))
			wantMention(t, err, "Deadlock")
			s.wantNoTrace(db)
		})
	}
}

// A deadlock can also come where no Tx sees it, as while rows are read.
func TestATransactionThatHasEndedUnnoticedPublishesNothing(t *testing.T) {
	s := newScene(t, bySDK)
	db := s.open(sqltx.Config{})
	err := db.Run(t.Context(), func(tx *sqltx.Tx) error {
		rig.Must(t, placing(t.Context(), "order")(tx))
		_, err := tx.Exec("ROLLBACK")
		return err
	})
	wantMention(t, err, "ended early")
	s.wantNoTrace(db)
}

func TestTransactionsHaveTheIsolationAskedFor(t *testing.T) {
	s := newScene(t, bySDK)
	for isolation, news := range map[sql.IsolationLevel]int{sql.LevelReadCommitted: 1, sql.LevelRepeatableRead: 0} {
		var before, after int
		rig.Must(t, s.open(sqltx.Config{Isolation: isolation}).Run(t.Context(), func(tx *sqltx.Tx) error {
			rig.Must(t, tx.QueryRow("SELECT COUNT(*) FROM orders").Scan(&before))
			s.exec("INSERT INTO orders (item) VALUES ('other')")
			return tx.QueryRow("SELECT COUNT(*) FROM orders").Scan(&after)
		}))
		want(t, "the new rows seen at "+isolation.String(), after-before, news)
	}
}
