package cli

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/test/rig"
)

// scriptCommand sets up a script with the binary under test on its PATH. It gets SIGTERM when the test ends.
func scriptCommand(t *testing.T, name string, args ...string) *exec.Cmd {
	binary, err := rig.Binary()
	rig.Must(t, err)
	bin := t.TempDir()
	rig.Must(t, os.Symlink(binary, filepath.Join(bin, "escrowmq")))
	cmd := exec.CommandContext(t.Context(), filepath.Join("..", "..", "scripts", name), args...)
	cmd.Env = append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// script is run for a script.
func (c *cluster) script(input string, code int, want, name string, args ...string) {
	c.t.Helper()
	c.expect(scriptCommand(c.t, name, append([]string{"-n", c.nameServers}, args...)...), input, code, want)
}

func TestEveryScriptHasHelp(t *testing.T) {
	paths, err := filepath.Glob("../../scripts/*.sh")
	if err != nil || len(paths) == 0 {
		t.Fatal(paths, err)
	}
	c := &cluster{t: t}
	for _, path := range paths {
		name := filepath.Base(path)
		c.expect(scriptCommand(t, name, "--help"), "", 0, "Usage: "+name)
	}
}

func TestRollingRestartTakesTheMasterLast(t *testing.T) {
	c, members := startReplicas(t, 3, nil)
	c.script("", 0, "Would restart broker 0", "rolling-restart.sh", "--dry-run", brokerName, "--", "false")
	c.script("", 7, "failed for broker 1", "rolling-restart.sh", brokerName, "--", "sh", "-c", "exit 7")
	c.script("", 2, "a command is needed", "rolling-restart.sh", brokerName)
	c.script("", 1, "Check the name", "rolling-restart.sh", "nobody", "--", "true")
	c.expectMaster(0)

	// The command asks this test to do the restart, and waits for a line in reply.
	cmd := scriptCommand(t, "rolling-restart.sh", "-n", c.nameServers, brokerName, "--",
		"sh", "-c", `echo "restart $BROKER_NAME $BROKER_ID $BROKER_ADDRESS" && read -r _`)
	replies, err := cmd.StdinPipe()
	rig.Must(t, err)
	lines := startReading(t, cmd)
	for _, id := range []int{1, 2, 0} {
		if got, want := awaitLine(t, lines, "restart "), fmt.Sprintf("%s %d %s", brokerName, id, members[id].BrokerAddr); got != want {
			t.Fatalf("asked to restart %s, not %s", got, want)
		}
		if master := *decoded[[]admin.BrokerGroup](c, "cluster", "status")[0].MasterID; master == int64(id) {
			t.Fatalf("broker %d is to be restarted while it is the master", id)
		}
		rig.Must(t, members[id].Restart())
		_, err := fmt.Fprintln(replies)
		rig.Must(t, err)
	}
	awaitLine(t, lines, "Restarted every broker")
	rig.Must(t, cmd.Wait())
}

func TestRollingRestartWarnsAPair(t *testing.T) {
	c, _ := startReplicas(t, 2, nil)
	c.script("", 0, "is a pair, so writes pause", "rolling-restart.sh", "--dry-run", brokerName, "--", "false")
}

func TestLocalClusterRunsAndCleansUp(t *testing.T) {
	t.Parallel()
	const ports = 8
	var first int
	rig.Eventually(t, func() error {
		first = 10000 + ports*rand.IntN(100) // below the rig's
		return allFree(first, ports)
	})
	cmd := scriptCommand(t, "local-cluster.sh", "--dir", filepath.Join(t.TempDir(), "with space"), "--port", strconv.Itoa(first))
	c := &cluster{t: t, nameServers: strings.Trim(awaitLine(t, startReading(t, cmd), "  export NAMESRV_ADDR="), "'")}
	c.succeeds("3 members", "cluster", "wait", brokerName)
	c.expect(scriptCommand(t, "local-cluster.sh", "--port", strconv.Itoa(first)), "", 1, "nameserver-0 did not start")

	rig.Must(t, cmd.Process.Signal(os.Interrupt))
	rig.Must(t, cmd.Wait())
	rig.Must(t, allFree(first, ports))
}

func startReading(t *testing.T, cmd *exec.Cmd) *bufio.Scanner {
	output, err := cmd.StdoutPipe()
	rig.Must(t, err)
	cmd.Stderr, cmd.WaitDelay = t.Output(), rig.Patience
	rig.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // For a test that has failed.
	return bufio.NewScanner(output)
}

// awaitLine returns the rest of the next line that has a prefix.
func awaitLine(t *testing.T, lines *bufio.Scanner, prefix string) string {
	t.Helper()
	for lines.Scan() {
		if rest, found := strings.CutPrefix(lines.Text(), prefix); found {
			return rest
		}
	}
	t.Fatalf("the output ended without %q", prefix)
	return ""
}

func allFree(first, ports int) error {
	for port := first; port < first+ports; port++ {
		probe, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			return err
		}
		_ = probe.Close()
	}
	return nil
}
