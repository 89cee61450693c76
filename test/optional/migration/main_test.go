// Package migration moves stock clients from the real Apache RocketMQ to EscrowMQ. It must run under test/rig/isolated.sh.
package migration

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/test/optional"
	"github.com/escrowmq/escrowmq/test/rig"
)

const (
	topic   = "orders"
	oldName = rig.BrokerName
	newName = "broker-new"
)

func TestMain(m *testing.M) { optional.Main(m, "Java, Maven and test/rig/isolated.sh") }

func start(t *testing.T) func(*rig.Server, error) *rig.Server {
	return func(s *rig.Server, err error) *rig.Server {
		t.Helper()
		rig.Must(t, err)
		rig.Must(t, s.Start())
		return s
	}
}

// shell runs an operator's commands.
type shell struct {
	t           *testing.T
	nameServers []string
}

// try returns what a command prints, on its two outputs, and its exit code.
func (s shell) try(command string) (stdout, stderr string, code int) {
	s.t.Helper()
	binary, err := rig.Binary()
	rig.Must(s.t, err)
	var out, errs strings.Builder
	cmd := exec.CommandContext(s.t.Context(), binary, strings.Fields(command)[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "NAMESRV_ADDR="+strings.Join(s.nameServers, ";")), &out, &errs
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		s.t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// run fails the test unless a command exits with code, and prints each of wanted.
func (s shell) run(command string, code int, wanted ...string) {
	s.t.Helper()
	stdout, stderr, got := s.try(command)
	s.t.Logf("$ %s\n%s%s", command, stdout, stderr)
	if got != code {
		s.t.Errorf("the exit code is %d, want %d", got, code)
	}
	for _, text := range wanted {
		if !strings.Contains(stdout+stderr, text) {
			s.t.Errorf("it did not print %q", text)
		}
	}
}

// guide is the commands of docs/migrating-from-rocketmq.md that have yet to be followed.
type guide struct {
	t        *testing.T
	commands []string
}

func readGuide(t *testing.T) *guide {
	root, err := rig.Checkout()
	rig.Must(t, err)
	text, err := os.ReadFile(filepath.Join(root, "docs", "migrating-from-rocketmq.md"))
	rig.Must(t, err)
	g := &guide{t: t}
	for _, block := range strings.Split(string(text), "```sh\n")[1:] {
		block, _, _ = strings.Cut(block, "\n```")
		g.commands = append(g.commands, strings.Split(block, "\n")...)
	}
	return g
}

// next returns the next command, which must begin as the test expects.
func (g *guide) next(beginning string) (command string) {
	g.t.Helper()
	if len(g.commands) == 0 || !strings.HasPrefix(g.commands[0], beginning) {
		g.t.Fatalf("the guide goes on with %q, and the test with %q", g.commands, beginning)
	}
	command, g.commands = g.commands[0], g.commands[1:]
	return command
}

func unless(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}
