package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Binary returns the path of the escrowmq program: the one that ESCROWMQ_BINARY names,
// or else the checkout's, which the first call builds.
func Binary() (string, error) {
	if path := os.Getenv("ESCROWMQ_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	return buildOnce()
}

var buildOnce = sync.OnceValues(func() (string, error) {
	root, err := Checkout()
	if err != nil {
		return "", err
	}
	if err := visitSources(root); err != nil {
		return "", err
	}
	// Several test packages build at once, so none writes to the file that another runs.
	path := filepath.Join(root, "build", "rig", "escrowmq")
	draft := fmt.Sprintf("%s.%d", path, os.Getpid())
	build := exec.Command("go", "build", "-buildvcs=false", "-o", draft, "./cmd/escrowmq")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building escrowmq: %w:\n%s", err, output)
	}
	return path, os.Rename(draft, path)
})

// visitSources lists every folder of source. "go test" notes what a test looks at, and
// would otherwise answer from its cache after a change to the server.
func visitSources(root string) error {
	entries, err := os.ReadDir(root)
	for _, entry := range entries {
		if name := entry.Name(); err == nil && name != "build" && !strings.HasPrefix(name, ".") {
			err = filepath.WalkDir(filepath.Join(root, name), func(_ string, _ fs.DirEntry, err error) error { return err })
		}
	}
	return err
}

// Checkout returns the root of the module that the working directory is in.
func Checkout() (string, error) {
	output, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/escrowmq/escrowmq").Output()
	if err != nil {
		return "", fmt.Errorf("this must run inside a checkout of EscrowMQ: %w", err)
	}
	return strings.TrimSpace(string(output)), nil
}
