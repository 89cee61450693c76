package cli

import (
	"bytes"
	"encoding/json"
	"runtime"
	"testing"

	"github.com/escrowmq/escrowmq/commitlog"
)

func TestVersionAsJSON(t *testing.T) {
	var printed bytes.Buffer
	root := newRootCommand()
	root.SetOut(&printed)
	root.SetArgs([]string{"version", "--json"})
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	var got map[string]any
	err := json.Unmarshal(printed.Bytes(), &got)
	if err != nil || got["version"] != "dev" || got["go"] != runtime.Version() || got["storageFormat"] != float64(commitlog.FormatVersion) {
		t.Errorf("got %s, %v", &printed, err)
	}
}
