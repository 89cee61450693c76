package sqltx

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// Schema is the tables that the package needs, for a service that may not create its own.
// Their columns are binary, so that no collation can make two keys one.
const Schema = `CREATE TABLE IF NOT EXISTS escrowmq_outbox (
	sender    VARBINARY(255) NOT NULL,
	id        BINARY(16) NOT NULL,
	committed BOOLEAN NOT NULL,
	PRIMARY KEY (sender, id)
) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS escrowmq_inbox (
	id         BINARY(16) NOT NULL PRIMARY KEY,
	expires_at DATETIME NOT NULL,
	KEY (expires_at)
) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS escrowmq_brokers (
	sender  VARBINARY(255) NOT NULL,
	broker  VARBINARY(255) NOT NULL,
	used_at DATETIME NOT NULL,
	PRIMARY KEY (sender, broker)
) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS escrowmq_database (
	version INT NOT NULL PRIMARY KEY,
	id      VARBINARY(26) NOT NULL
) ENGINE = InnoDB;
`

// schemaVersion is that of the tables.
const schemaVersion = 1

// MySQL's error numbers.
const (
	errRecordChanged = 1020
	errDuplicateKey  = 1062
	errNoSuchTable   = 1146
	errLockTableFull = 1206
	errDeadlock      = 1213
)

func failedWith(err error, numbers ...uint16) bool {
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, failure.Number)
}

// literal returns bytes as SQL. A statement without parameters takes one round trip, and one with them two.
func literal[T string | []byte](value T) string { return fmt.Sprintf("x'%x'", value) }

// prepareSchema learns the database's id, which it gives one that has none.
func (db *DB) prepareSchema(ctx context.Context) error {
	name := fmt.Sprintf("INSERT IGNORE INTO escrowmq_database VALUES (%d, %s)", schemaVersion, literal(rand.Text()[:10]))
	_, err := db.checker.ExecContext(ctx, name)
	if failedWith(err, errNoSuchTable) { // That table is the last to be created.
		for statement := range strings.SplitSeq(strings.TrimSuffix(Schema, ";\n"), ";") {
			if _, err := db.checker.ExecContext(ctx, statement); err != nil {
				return fmt.Errorf("cannot create the tables of sqltx.Schema: %w", err)
			}
		}
		_, err = db.checker.ExecContext(ctx, name)
	}
	if err != nil {
		return fmt.Errorf("cannot use the database: %w", err)
	}

	query, poolsID := fmt.Sprintf("SELECT id FROM escrowmq_database WHERE version = %d", schemaVersion), ""
	if err := db.checker.QueryRowContext(ctx, query).Scan(&db.id); err != nil {
		return err
	}
	err = db.pool.QueryRowContext(ctx, query).Scan(&poolsID)
	if err == nil && poolsID != db.id || errors.Is(err, sql.ErrNoRows) || failedWith(err, errNoSuchTable) {
		return errors.New("the Pool and the DSN reach different databases")
	}
	if err != nil {
		return fmt.Errorf("cannot use the Pool: %w", err)
	}
	return db.inspect(ctx)
}

// inspect finds now what would otherwise show only after a crash.
func (db *DB) inspect(ctx context.Context) error {
	for _, table := range []string{"escrowmq_outbox", "escrowmq_inbox", "escrowmq_brokers"} {
		if _, err := db.checker.ExecContext(ctx, "DELETE FROM "+table+" WHERE FALSE"); err != nil {
			return fmt.Errorf("cannot use the tables of sqltx.Schema: %w", err)
		}
		var engine string
		query := "SELECT engine FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = '" + table + "'"
		if db.checker.QueryRowContext(ctx, query).Scan(&engine) == nil && engine != "InnoDB" {
			return fmt.Errorf("the table %s must use InnoDB, not %s", table, engine)
		}
	}
	var flush int
	if db.checker.QueryRowContext(ctx, "SELECT @@innodb_flush_log_at_trx_commit").Scan(&flush) == nil && flush%2 == 0 {
		db.log.Warn("innodb_flush_log_at_trx_commit is not 1: a crash of the database can undo a transaction whose messages were delivered")
	}
	return nil
}
