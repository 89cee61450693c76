package security

import (
	"crypto/tls"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func trust(t *testing.T, c rig.Certificate) *tls.Config {
	t.Helper()
	config, err := c.Trust()
	rig.Must(t, err)
	return config
}

func lookUp(t *testing.T, config *tls.Config, nameServer string) error {
	request := wire.Request(protocol.GetRoute, "topic", protocol.AutoCreateTopic)
	return protocol.AskOnce(t.Context(), remoting.Dialer{TLS: config}, nameServer, request, new(protocol.Route))
}

func TestACertificateIsEnforcedAndReloaded(t *testing.T) {
	t.Parallel()
	certificate := rig.Certificates(t)
	server, old, m := serve(t, certificate.Settings()), trust(t, certificate), wire.Message{Topic: orders, Body: "x"}
	open := wire.DialWith(t, remoting.Dialer{TLS: old}, server.BrokerAddr)
	open.Send(m)
	wantKeptOut(t, wire.Dial(t, server.BrokerAddr), m.Request(), "only TLS")
	rig.WantMention(t, fmt.Sprint(lookUp(t, nil, server.NameServerAddr)), "only TLS")

	_, err := rig.NewCertificate(filepath.Dir(certificate.Cert))
	rig.Must(t, err)
	rig.Eventually(t, func() error { return lookUp(t, trust(t, certificate), server.NameServerAddr) })
	rig.WantMention(t, fmt.Sprint(lookUp(t, old, server.NameServerAddr)), "unknown authority")
	open.Send(m)
}

func TestPermissiveModeTakesBoth(t *testing.T) {
	t.Parallel()
	certificate := rig.Certificates(t)
	server := serve(t, certificate.Settings().With(rig.Settings{"tls.server.mode": "permissive"}))
	rig.Must(t, errors.Join(lookUp(t, nil, server.NameServerAddr), lookUp(t, trust(t, certificate), server.NameServerAddr)))
}

func TestClientCertificatesCanBeRequired(t *testing.T) {
	t.Parallel()
	certificate, clients := rig.Certificates(t), rig.Certificates(t)
	server := serve(t, certificate.Settings().With(rig.Settings{"tls.server.need.client.auth": "require", "tls.server.trustCertPath": clients.CA}))
	showing := func(c rig.Certificate) *tls.Config {
		pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
		rig.Must(t, err)
		config := trust(t, certificate)
		config.Certificates = []tls.Certificate{pair}
		return config
	}
	rig.Must(t, lookUp(t, showing(clients), server.NameServerAddr))
	for name, config := range map[string]*tls.Config{"no TLS": nil, "no certificate": trust(t, certificate), "another certificate": showing(certificate)} {
		if lookUp(t, config, server.NameServerAddr) == nil {
			t.Errorf("a client with %s was served", name)
		}
	}
}
