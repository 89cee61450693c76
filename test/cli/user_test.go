package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/test/rig"
)

// host is somebody's home folder and environment, in which commands run.
type host struct {
	*cluster
	home string
	env  []string
}

func newHost(t *testing.T) host {
	t.Parallel()
	return host{cluster: &cluster{t: t, rig: rig.ForTest(t)}, home: t.TempDir()}
}

func (h host) accounts() string { return filepath.Join(h.home, ".escrowmq", "plain_acl.yml") }

func (h host) with(variables ...string) host {
	h.env = variables
	return h
}

func (h host) shell(line string) *exec.Cmd {
	binary, err := rig.Binary()
	rig.Must(h.t, err)
	cmd := exec.CommandContext(h.t.Context(), binary, strings.Fields(line)...)
	cmd.Env = append([]string{"HOME=" + h.home, "NAMESRV_ADDR=" + h.nameServers}, h.env...)
	return cmd
}

func (h host) ok(line, want string) string {
	h.t.Helper()
	return h.expect(h.shell(line), "", 0, want)
}

func (h host) refused(line, want string) {
	h.t.Helper()
	h.expect(h.shell(line), "", 1, want)
}

// secret returns the one that a verb of "escrowmq user" prints.
func (h host) secret(line string) string {
	h.t.Helper()
	var printed struct{ SecretKey string }
	rig.Must(h.t, json.Unmarshal([]byte(h.ok("user "+line+" --json", "secretKey")), &printed))
	return printed.SecretKey
}

func (h host) accountsText() string {
	data, err := os.ReadFile(h.accounts())
	rig.Must(h.t, err)
	return string(data)
}

func (h host) wantMode(want os.FileMode) {
	h.t.Helper()
	info, err := os.Stat(h.accounts())
	if rig.Must(h.t, err); info.Mode() != want {
		h.t.Errorf("the file's mode is %v, want %v", info.Mode(), want)
	}
}

func TestOneCommandMakesTheAccountsFile(t *testing.T) {
	h := newHost(t)
	h.refused("user list", "escrowmq user add NAME --admin")
	h.ok("user add ops --admin", "needs a restart")
	h.wantMode(0o600)
	h.ok("user add billing --subscribe orders", "also needs its group")
	h.ok("user add 007 --namespace shop --metrics", "007")
	h.ok("user grant billing --group billing --publish orders", "orders=PUB|SUB")
	h.ok("user revoke billing --subscribe orders", "orders=PUB ")

	before := h.accountsText()
	for line, want := range map[string]string{
		"add ops --admin": "already", "add idle": "name some rights", "add a:b --admin": "without spaces or colons",
		"add bad --publish a=b": "not the name of a topic", "add bad --namespace=": "name some rights", "add bad --namespace a%b": "without %",
		"grant nobody --admin": "no account", "rotate ops": "give --yes", "remove ops": "give --yes", "list --file=": "is empty",
	} {
		h.refused("user "+line, want)
	}
	if h.accountsText() != before {
		t.Error("a command that failed has changed the file")
	}
	file, err := auth.ParseFile([]byte(before))
	if rig.Must(t, err); file.ClusterSecret == "" {
		t.Fatal("there is no clusterSecret")
	}
	listed := h.ok("user list", "shop%*=PUB|SUB RMQ_SYS_TRACE_TOPIC=PUB") + h.ok("user list --json", `"name": "007"`)
	for _, secret := range []string{file.ClusterSecret, file.Accounts[0].SecretKey} {
		if strings.Contains(listed, secret) {
			t.Errorf("a secret is listed:\n%s", listed)
		}
	}
	h.ok("user remove ops --yes", "no administrator left")
	rig.WantMention(t, h.accountsText(), file.ClusterSecret)
}

func TestUsersAddedAtOnceAreAllKept(t *testing.T) {
	h := newHost(t)
	var running []*exec.Cmd
	for i := range 8 {
		running = append(running, h.shell(fmt.Sprintf("user add user-%d --metrics", i)))
		rig.Must(t, running[i].Start())
	}
	for _, cmd := range running {
		rig.Must(t, cmd.Wait())
	}
	if got := strings.Count(h.accountsText(), "accessKey"); got != len(running) {
		t.Errorf("%d accounts are there", got)
	}
}

func TestEditingFollowsALinkAndKeepsTheMode(t *testing.T) {
	h := newHost(t)
	old, link := h.secret("add ops --admin"), filepath.Join(h.home, "link.yml")
	rig.Must(t, os.Chmod(h.accounts(), 0o640))
	rig.Must(t, os.Symlink(h.accounts(), link))
	fresh := h.with("ESCROWMQ_aclFile=" + link).secret("rotate ops --yes")
	if text := h.accountsText(); strings.Contains(text, old) || !strings.Contains(text, fresh) {
		t.Errorf("the secret has not changed:\n%s", text)
	}
	h.wantMode(0o640)
}
