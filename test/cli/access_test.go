package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/test/rig"
)

// serve starts a server that has the host's accounts.
func (h host) serve(settings rig.Settings) *rig.Server {
	server, err := h.rig.Serve(settings.With(rig.Settings{"aclFile": h.accounts()}))
	rig.Must(h.t, err)
	rig.Must(h.t, server.Start())
	h.nameServers = server.NameServerAddr
	return server
}

func TestCommandsFindCredentials(t *testing.T) {
	h := newHost(t)
	ops, shop := h.secret("add ops --admin"), h.secret("add shop --publish orders --subscribe orders")
	server := h.serve(nil)
	h.ok("topic create orders --queues 1", "orders has 1 queue")
	rig.WantMention(t, server.Log(), `action="save a topic" account=ops`)
	h.ok("send orders paid --access-key shop", "")
	h.ok("consume orders --to-end --access-key shop", "paid")
	h.refused("send refunds paid --access-key shop", "escrowmq user grant")
	h.refused("topic delete orders --yes --access-key shop", "escrowmq user grant")
	h.refused("topic list --access-key nobody", "has no such account")
	h.with("ESCROWMQ_ACCESS_KEY=shop", "ESCROWMQ_SECRET_KEY="+shop).ok("topic list --access-key ops", "orders")

	away := host{cluster: h.cluster, home: t.TempDir()}
	for _, line := range []string{"topic list", "send orders paid", "consume orders --to-end", "doctor", "bench send", "migrate status old"} {
		away.refused(line, "ESCROWMQ_ACCESS_KEY")
	}
	away.refused("topic list --access-key ops --secret-key "+shop, "same accounts file")
	away.refused("topic list --secret-key "+ops, "no account")
	away.ok("health "+h.nameServers, "is ready")
	away = away.with("ESCROWMQ_ACCESS_KEY=ops", "ESCROWMQ_SECRET_KEY="+ops)
	if shown := away.ok("topic list", "orders") + away.ok("topic list --help", "--secret-key") + server.Log(); strings.Contains(shown, ops) {
		t.Errorf("the secret is shown:\n%s", shown)
	}

	second := h.secret("add second --admin")
	h.refused("topic list", "--access-key NAME is enough")
	rig.Eventually(t, func() error { return away.shell("topic list --access-key second --secret-key " + second).Run() })
}

func TestCommandsUseTLSAndVerifyTheServer(t *testing.T) {
	h, certificate := newHost(t), rig.Certificates(t)
	h.secret("add ops --admin")
	server := h.serve(certificate.Settings().With(rig.Settings{"tls.server.need.client.auth": "require", "tls.server.trustCertPath": certificate.CA}))
	for flags, want := range map[string]string{
		"": "Add --tls", "--tls": "with --tls-ca FILE", "--tls-ca " + rig.Certificates(t).CA: "with --tls-ca FILE",
		"--tls-ca " + certificate.CA: "give --tls-cert and --tls-key", "--tls-ca " + certificate.Key: "no certificate in PEM",
		"--tls-server-name other --tls-ca " + certificate.CA: "give the name that it has", "--tls-cert " + certificate.Cert: "go together",
	} {
		h.refused("topic list "+flags, want)
		h.refused("send orders paid "+flags, want)
	}
	h.ok("health http://"+server.HTTPAddr+"/readyz", "is ready")
	h.ok("health "+h.nameServers, "is ready")
	h.refused("health https://"+server.HTTPAddr+"/readyz", "with --tls-ca FILE")

	h = h.with("ESCROWMQ_TLS_CA="+certificate.CA, "ESCROWMQ_TLS_CERT="+certificate.Cert, "ESCROWMQ_TLS_KEY="+certificate.Key)
	h.ok("send orders paid", "")
	h.ok("consume orders --to-end", "paid")
	h.ok("doctor", "")
	h.ok("backup broker-a "+filepath.Join(h.home, "backup"), "verified backup")
	h.ok("bench send --warm-up 10ms --duration 150ms --in-flight 2 --connections 1", "MESSAGES/S")
	h.ok(fmt.Sprintf("health https://%s/readyz", server.HTTPAddr), "is ready")

	h.serve(nil)
	h.refused("topic list", "If it has no certificate")
	h.ok("topic list --tls=false", "")
}

func TestServersPassOverTheVariablesOfCommands(t *testing.T) {
	for _, name := range []string{"ACCESS_KEY", "SECRET_KEY", "TLS", "TLS_CA", "TLS_CERT", "TLS_KEY", "TLS_SERVER_NAME"} {
		t.Setenv("ESCROWMQ_"+name, "true")
	}
	server, err := rig.ForTest(t).Serve(nil)
	rig.Must(t, err)
	if rig.Must(t, server.Start()); strings.Contains(server.Log(), "ignoring") {
		t.Error(server.Log())
	}
}
