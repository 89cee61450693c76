package sqltx

import (
	"context"
	"database/sql"
	"fmt"
)

// Some errors mean that the server has rolled the whole transaction back. It would then commit each further statement by
// itself. So a Tx watches its statements, and ends at such an error even if the caller ignores it.

// ExecContext is [sql.Tx.ExecContext].
func (tx *Tx) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	result, err := tx.Tx.ExecContext(ctx, query, args...)
	tx.watch(err)
	return result, err
}

// QueryContext is [sql.Tx.QueryContext].
func (tx *Tx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	rows, err := tx.Tx.QueryContext(ctx, query, args...)
	tx.watch(err)
	return rows, err
}

// QueryRowContext is [sql.Tx.QueryRowContext].
func (tx *Tx) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	row := tx.Tx.QueryRowContext(ctx, query, args...)
	tx.watch(row.Err())
	return row
}

// Exec is [sql.Tx.Exec].
func (tx *Tx) Exec(query string, args ...any) (sql.Result, error) {
	return tx.ExecContext(context.Background(), query, args...)
}

// Query is [sql.Tx.Query].
func (tx *Tx) Query(query string, args ...any) (*sql.Rows, error) {
	return tx.QueryContext(context.Background(), query, args...)
}

// QueryRow is [sql.Tx.QueryRow].
func (tx *Tx) QueryRow(query string, args ...any) *sql.Row {
	return tx.QueryRowContext(context.Background(), query, args...)
}

func (tx *Tx) watch(err error) {
	if !failedWith(err, errDeadlock, errRecordChanged, errLockTableFull) {
		return
	}
	_ = tx.Tx.Rollback() // It has ended either way.
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.undone = fmt.Errorf("the database has rolled the transaction back: %w", err)
}
