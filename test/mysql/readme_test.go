package mysql

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// aroundSample is what the README leaves to its reader.
const aroundSample = `package main

import (
	"context"
	"fmt"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	ctx := context.Background()
%s}
`

func TestTheSampleInTheREADMERunsInAModuleOfItsOwn(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	server, err := rig.ForTest(t).Serve(rig.Settings{"defaultTopicQueueNums": "1"})
	rig.Must(t, err)
	rig.Must(t, server.Start())
	root, err := rig.Checkout()
	rig.Must(t, err)
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(root, name))
		rig.Must(t, err)
		return string(text)
	}

	_, sample, _ := strings.Cut(read("README.md"), "```go\n")
	sample, _, _ = strings.Cut(sample, "```")
	if lines := strings.Count(sample, "\n"); lines > 17 {
		t.Errorf("the sample has %d lines, and should have about 15", lines)
	}
	for shown, actual := range map[string]string{"127.0.0.1:9876": server.NameServerAddr, "root@tcp(127.0.0.1:3306)/shop": d.dsn} {
		rig.WantMention(t, sample, shown)
		sample = strings.Replace(sample, shown, actual, 1)
	}
	const module = "github.com/escrowmq/escrowmq"
	dir := t.TempDir()
	for name, text := range map[string]string{
		"main.go": fmt.Sprintf(aroundSample, sample),
		"go.mod":  fmt.Sprintf("module shop\n\ngo 1.26.0\n\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", module, root),
		"go.sum":  read("go.sum"),
	} {
		rig.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	run := exec.CommandContext(t.Context(), "go", "run", "-mod=mod", ".")
	run.Dir, run.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if output, err := run.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}

	d.wantItems("book")
	want(t, "the orders placed", bodies(wire.Dial(t, server.BrokerAddr), placedTopic), []string{firstOrder})
	cluster, err := admin.New(admin.Config{NameServers: []string{server.NameServerAddr}})
	rig.Must(t, err)
	held, err := cluster.DrainStatus(t.Context(), rig.BrokerName)
	rig.Must(t, err)
	want(t, "the timers and the open halves", []int{held.Timers, held.OpenHalves}, []int{1, 0})
}
