package failover

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/escrowmq/escrowmq/test/rig"
)

// script returns one of the operators' scripts, aimed at the group.
func (g *group) script(name string, arguments ...any) *exec.Cmd {
	g.t.Helper()
	root, err := rig.Checkout()
	rig.Must(g.t, err)
	cmd := g.command(filepath.Join(root, "scripts", name), "-n", g.nameServer, g.name)
	for _, argument := range arguments {
		cmd.Args = append(cmd.Args, fmt.Sprint(argument))
	}
	return cmd
}

// command returns a command that finds escrowmq on its PATH.
func (c *cluster) command(name string, arguments ...string) *exec.Cmd {
	c.t.Helper()
	binary, err := rig.Binary()
	rig.Must(c.t, err)
	folder := c.t.TempDir()
	rig.Must(c.t, os.Symlink(binary, filepath.Join(folder, "escrowmq")))
	cmd := exec.CommandContext(c.t.Context(), "env", append([]string{name}, arguments...)...)
	cmd.Env = append(os.Environ(), "NAMESRV_ADDR=", "PATH="+folder+string(os.PathListSeparator)+os.Getenv("PATH"))
	return cmd
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w:\n%s", cmd.Args, err, output)
	}
	return nil
}

// begin runs a command in the background. The channel is given its outcome.
func begin(cmd *exec.Cmd) <-chan error {
	outcome := make(chan error, 1)
	go func() { outcome <- run(cmd) }()
	return outcome
}
