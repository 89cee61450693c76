// Package gomaster runs the compatibility suite with the stock Go client's master branch.
package gomaster

import (
	"path/filepath"
	"testing"

	"github.com/escrowmq/escrowmq/test/optional"
)

const client = "github.com/apache/rocketmq-client-go/v2@v2.1.3-0.20251226070945-2173d070fd1b"

func TestMain(m *testing.M) { optional.Main(m, "to download the stock Go client's master branch") }

// One go.mod holds only one version of a module, so this one goes into a copy.
func TestCompatibility(t *testing.T) {
	dir := t.TempDir()
	modfile := "-modfile=" + filepath.Join(dir, "go.mod")
	optional.Run(t, "cp", "go.mod", "go.sum", dir)
	optional.Run(t, "go", "get", modfile, client)
	t.Log(optional.Run(t, "go", "test", modfile, "-mod=mod", "-count=1", "./test/compat"))
}
