// Package optional is the parent of the suites that need more than Go: a download, Java or a
// network namespace. "make test" or "make soak" runs them. A plain "go test ./..." names each with "[no tests to run]".
package optional

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/escrowmq/escrowmq/test/rig"
)

// Main is the TestMain of such a suite.
func Main(m *testing.M, needs string) {
	if os.Getenv("ESCROWMQ_TEST_OPTIONAL") == "" {
		flag.Parse()
		fmt.Printf("skipped: this suite needs %s, and is run by the Makefile\n", needs)
		if err := flag.Set("test.run", "^$"); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// Run runs a command at the root of the checkout, and fails the test with its output unless it succeeds.
func Run(t *testing.T, command ...string) string {
	t.Helper()
	root, err := rig.Checkout()
	rig.Must(t, err)
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = root
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
	return string(output)
}
