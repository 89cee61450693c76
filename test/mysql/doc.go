// Package mysql tests client/sqltx and its adapter against a real database server, which its tests share.
// That is MariaDB, unless ESCROWMQ_TEST_MYSQLD names another server program:
//
//	ESCROWMQ_TEST_OPTIONAL=1 go test ./test/mysql
package mysql
