package mysql

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/test/rig"
)

// database is one test's own, with a table of orders.
type database struct {
	t   *testing.T
	dsn string
	sql *sql.DB
}

func newDatabase(t *testing.T) *database {
	t.Helper()
	server, err := databaseServer()
	rig.Must(t, err)
	dsn, err := server.CreateDatabase("")
	rig.Must(t, err)
	d := &database{t: t, dsn: dsn, sql: connect(t, dsn)}
	d.exec("CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, item VARBINARY(100) NOT NULL) AUTO_INCREMENT = " + firstOrder)
	return d
}

// firstOrder is the id that a database gives its first order.
const firstOrder = "701"

func connect(t *testing.T, dsn string) *sql.DB {
	t.Helper()
	pool, err := sql.Open("mysql", dsn)
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, pool.Close()) })
	return pool
}

func (d *database) settings() *mysql.Config {
	settings, err := mysql.ParseDSN(d.dsn)
	rig.Must(d.t, err)
	return settings
}

// dsnWith returns the DSN of a new user who has only some rights.
func (d *database) dsnWith(rights string) string {
	settings := d.settings()
	settings.User = rand.Text()[:16]
	for _, host := range []string{"localhost", "127.0.0.1"} { // Servers differ in which they take loopback for.
		d.exec(fmt.Sprintf("CREATE USER '%s'@'%s'", settings.User, host))
		d.exec(fmt.Sprintf("GRANT %s ON %s.* TO '%s'@'%s'", rights, settings.DBName, settings.User, host))
	}
	return settings.FormatDSN()
}

func (d *database) exec(statement string) {
	d.t.Helper()
	_, err := d.sql.ExecContext(d.t.Context(), statement)
	rig.Must(d.t, err)
}

func (d *database) column(query string) (values []string) {
	d.t.Helper()
	rows, err := d.sql.QueryContext(d.t.Context(), query)
	rig.Must(d.t, err)
	defer rows.Close()
	for rows.Next() {
		values = append(values, "")
		rig.Must(d.t, rows.Scan(&values[len(values)-1]))
	}
	rig.Must(d.t, rows.Err())
	return values
}

func (d *database) count(from string) int {
	d.t.Helper()
	return len(d.column("SELECT 1 FROM " + from))
}

func (d *database) awaitCount(from string, n int) {
	d.t.Helper()
	rig.Eventually(d.t, func() error { return equal("the number of rows in "+from, d.count(from), n) })
}

// awaitRunning waits until the server is busy with n statements that begin alike.
func (d *database) awaitRunning(beginning string, n int) {
	d.t.Helper()
	d.awaitCount("information_schema.processlist WHERE db = DATABASE() AND info LIKE '"+beginning+"%'", n)
}

// wantItems takes them in order of their bytes.
func (d *database) wantItems(items ...string) {
	d.t.Helper()
	want(d.t, "the items", d.column("SELECT item FROM orders ORDER BY item"), items)
}

func insertOrder(ctx context.Context, tx *sqltx.Tx, item string) (id int64, err error) {
	result, err := tx.ExecContext(ctx, "INSERT INTO orders (item) VALUES (?)", item)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}
