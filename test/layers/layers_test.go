// Package layers checks that imports follow the table of packages in docs/architecture.md.
package layers

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	root   = "../.."
	module = "github.com/escrowmq/escrowmq/"
)

func documentedOrder(t *testing.T) (order []string) {
	doc, err := os.ReadFile(filepath.Join(root, "docs", "architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(doc), "| Layer | Packages |")
	table, _, _ = strings.Cut(table, "\n\n")
	for _, match := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(table, -1) {
		order = append(order, match[1])
	}
	return order
}

func TestImportsPointDownTheTable(t *testing.T) {
	order := documentedOrder(t)
	err := fs.WalkDir(os.DirFS(root), ".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if slices.Contains([]string{".git", "build", "examples", "test", "internal/peer/kitex_gen"}, dir) {
			return fs.SkipDir
		}
		found, _ := build.ImportDir(filepath.Join(root, dir), 0)
		if len(found.GoFiles) > 0 && !slices.Contains(order, dir) {
			t.Errorf("%s is not in the table", dir)
		}
		for _, imported := range found.Imports {
			if strings.Contains(imported, "rocketmq-client-go") && dir != "client/sqltx/stock" || imported == module+"client/sqltx/stock" {
				t.Errorf("%s imports the stock client, which stays out of the binary", dir)
			}
			if own, ok := strings.CutPrefix(imported, module); ok && !strings.HasPrefix(own, dir+"/kitex_gen") && slices.Index(order, own) <= slices.Index(order, dir) {
				t.Errorf("%s imports %s, which does not come after it", dir, own)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// An example must still compile once it has been copied into another module.
func TestExamplesImportNothingInternal(t *testing.T) {
	err := fs.WalkDir(os.DirFS(root), "examples", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		found, _ := build.ImportDir(filepath.Join(root, dir), 0)
		for _, imported := range slices.Concat(found.Imports, found.TestImports) {
			if strings.HasPrefix(imported, module+"internal/") {
				t.Errorf("%s imports %s", dir, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
