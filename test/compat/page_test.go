package compat

// These keep docs/compatibility.md in step with the code.

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/test/rig"
)

const checkout = "../.."

func readSource(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(checkout, path))
	rig.Must(t, err)
	return string(text)
}

// captures returns the first group of each match, of which there must be one.
func captures(t *testing.T, pattern, text string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	want(t, "whether anything matches "+pattern, len(found) > 0, true)
	return found
}

func TestPageListsEveryCode(t *testing.T) {
	requests, results, _ := strings.Cut(readSource(t, "internal/protocol/codes.go"), "// Results.")
	requestRows, resultRows, _ := strings.Cut(readSource(t, "docs/compatibility.md"), "## Results")
	for source, rows := range map[string]string{requests: requestRows, results: resultRows} {
		listed := strings.Split(strings.Join(captures(t, `(?m)^\| ([\d, ]+) \|`, rows), ", "), ", ")
		for _, code := range captures(t, `int32 += (\d+)`, source) {
			if !slices.Contains(listed, code) {
				t.Errorf("docs/compatibility.md has no row for the code %s", code)
			}
		}
	}
}

func TestPageNamesOnlyTestsThatExist(t *testing.T) {
	var tests strings.Builder
	rig.Must(t, fs.WalkDir(os.DirFS(checkout), ".", func(path string, entry fs.DirEntry, err error) error {
		if (path == "build" || path == ".git") && entry.IsDir() {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, "_test.go") {
			tests.WriteString(readSource(t, path))
		}
		return err
	}))
	for _, name := range captures(t, "`(Test\\w+)`", readSource(t, "docs/compatibility.md")) {
		if !strings.Contains(tests.String(), "\nfunc "+name+"(") {
			t.Errorf("docs/compatibility.md names %s, which does not exist", name)
		}
	}
}
