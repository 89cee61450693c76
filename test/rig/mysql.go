package rig

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	_ "github.com/go-sql-driver/mysql" // The driver of CreateDatabase.
)

// mysqldVariable may name the server program of MySQL or MariaDB. By default it is mariadbd.
const mysqldVariable = "ESCROWMQ_TEST_MYSQLD"

// Database is a MariaDB or MySQL server that syncs each commit, and lets root in with no password.
type Database struct {
	*Server
	Addr string
}

// StartDatabase starts a database server on an empty folder.
func (r *Rig) StartDatabase() (*Database, error) {
	program, err := exec.LookPath(os.Getenv(mysqldVariable))
	if os.Getenv(mysqldVariable) == "" {
		program, err = exec.LookPath("mariadbd")
		if err != nil { // Only root has it on the PATH.
			program, err = exec.LookPath("/usr/sbin/mariadbd")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("install MariaDB's server with \"make tools\", or name another in %s: %w", mysqldVariable, err)
	}
	s, p, err := r.newServer("database")
	if err != nil {
		return nil, err
	}
	common := []string{"--no-defaults", "--datadir=" + filepath.Join(s.dir, "data")}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	install := exec.Command("mariadb-install-db", append(common, "--auth-root-authentication-method=normal", "--skip-test-db")...)
	if !strings.Contains(filepath.Base(program), "maria") {
		install = exec.Command(program, append(common, "--initialize-insecure")...)
	}
	if output, err := install.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w:\n%s", install.Path, err, output)
	}
	s.command = append(append([]string{program}, common...),
		"--bind-address="+loopback, "--port="+strconv.Itoa(p.broker), "--socket=socket", "--pid-file=pid", "--max-connections=1000",
		"--loose-mysqlx=OFF", // MySQL would otherwise listen on every interface.
	)
	s.ready = func() error { return s.logged("ready for connections") }
	return &Database{Server: s, Addr: address(p.broker)}, s.Start()
}

// CreateDatabase returns the DSN of a new, empty database, with a name of its own unless one is given.
func (d *Database) CreateDatabase(name string) (dsn string, err error) {
	name, dsn = cmp.Or(name, "test_"+strings.ToLower(rand.Text()[:10])), "root@tcp("+d.Addr+")/"
	pool, err := sql.Open("mysql", dsn)
	if err != nil {
		return "", err
	}
	defer pool.Close()
	_, err = pool.Exec("CREATE DATABASE " + name)
	return dsn + name, err
}
