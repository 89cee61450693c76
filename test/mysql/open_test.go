package mysql

import (
	"context"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/test/rig"
)

func TestOpenSaysWhatIsWrong(t *testing.T) {
	s := newScene(t, bySDK)
	empty, inUse := newDatabase(t), newDatabase(t)
	s.open(sqltx.Config{})
	s.openAt(inUse.dsn, sqltx.Config{})
	server, _, _ := strings.Cut(s.dsn, "/")
	for _, test := range []struct {
		dsn     string
		config  sqltx.Config
		mention string
	}{
		{"nonsense", sqltx.Config{}, "invalid DSN"},
		{server + "/", sqltx.Config{}, "No database selected"},
		{server + "/missing", sqltx.Config{}, "Unknown database"},
		{"nobody:wrong" + strings.TrimPrefix(s.dsn, "root"), sqltx.Config{}, "Access denied"},
		{empty.dsnWith("SELECT, INSERT, DELETE"), sqltx.Config{}, "sqltx.Schema"},
		{s.dsnWith("SELECT"), sqltx.Config{}, "INSERT command denied"},
		{s.dsnWith("SELECT, INSERT"), sqltx.Config{}, "DELETE"},
		{s.dsn, sqltx.Config{Pool: empty.sql}, "different databases"},
		{s.dsn, sqltx.Config{Pool: inUse.sql}, "different databases"},
		{s.dsn, sqltx.Config{Group: strings.Repeat("g", 256)}, "group"},
		{s.dsn, sqltx.Config{PurgeSchedule: "often"}, "PurgeSchedule"},
		{s.dsn, sqltx.Config{InboxAge: -1}, "negative"},
	} {
		for _, w := range []way{bySDK, byStock} {
			_, err := w.open(t.Context(), s.Client(), test.dsn, test.config)
			wantMention(t, err, test.mention)
		}
	}
}

func TestOpenRefusesATableWithoutTransactions(t *testing.T) {
	s := newScene(t, bySDK)
	s.open(sqltx.Config{})
	s.exec("ALTER TABLE escrowmq_outbox ENGINE = MyISAM")
	_, err := bySDK.open(t.Context(), s.Client(), s.dsn, sqltx.Config{})
	wantMention(t, err, "InnoDB")
}

func TestAServiceNeedsFewRightsAndMayHaveItsOwnSessionSettings(t *testing.T) {
	s := newScene(t, bySDK)
	_, err := connect(t, s.dsn+"?multiStatements=true").Exec(sqltx.Schema)
	rig.Must(t, err)
	dsn := s.dsnWith("SELECT, INSERT, DELETE") + "?autocommit=0&sql_mode='ANSI,NO_BACKSLASH_ESCAPES'&interpolateParams=true&time_zone='-11:00'"
	db := s.openAt(dsn, sqltx.Config{OutboxAge: 1})
	dropped := s.DropNextDecision()
	for range 2 {
		rig.Must(t, db.Once(t.Context(), "orders", "1", placing(t.Context(), "book")))
	}
	await(t, dropped)
	s.settle()
	s.wantItems("book")
	s.wantQueued(placedTopic, "book")
	s.purgeAll(db)
	want(t, "the rows in the inbox", s.count("escrowmq_inbox"), 1)
}

func TestInstancesThatStartTogetherShareOneDatabase(t *testing.T) {
	s := newScene(t, bySDK)
	var starting errgroup.Group
	for range 6 {
		starting.Go(func() error {
			db, err := bySDK.open(t.Context(), s.Client(), s.dsn, sqltx.Config{})
			if err != nil {
				return err
			}
			return db.Close(t.Context())
		})
	}
	rig.Must(t, starting.Wait())
	want(t, "the database's ids", s.count("escrowmq_database"), 1)
}

func TestCloseLeavesAPoolOpenAndEndsPublishing(t *testing.T) {
	eachWay(t, func(t *testing.T, s *scene) {
		db := s.open(sqltx.Config{Pool: s.sql})
		rig.Must(t, place(t.Context(), db, "book"))
		rig.Must(t, db.Close(context.WithoutCancel(t.Context())))
		wantMention(t, place(t.Context(), db, "late"), "rolled back")
		s.WaitDecided()
		s.wantItems("book")
		s.wantQueued(placedTopic, "book")
	})
}
