package security

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/peer"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// cluster is a NameServer and a master with a slave, with accounts and TLS.
type cluster struct {
	rig        *rig.Rig
	settings   rig.Settings
	trust      *tls.Config
	nameServer *rig.Server
	brokers    []*rig.Server
	admin      *admin.Client
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	t.Parallel()
	certificate := rig.Certificates(t)
	c := &cluster{rig: rig.ForTest(t), trust: trust(t, certificate)}
	c.settings = rig.Accounts(t, rig.Tenant("alice"), rig.Tenant("bob")).With(certificate.Settings())
	nameServer, err := c.rig.NameServerWith(c.settings)
	c.nameServer = started(t, nameServer, err)
	for id := range 2 {
		broker, err := c.rig.Broker(c.settings.With(rig.Settings{"brokerId": strconv.Itoa(id)}), nameServer.NameServerAddr)
		c.brokers = append(c.brokers, started(t, broker, err))
	}
	c.admin, err = admin.New(admin.Config{NameServers: []string{nameServer.NameServerAddr}, Credentials: rig.Root, TLS: c.trust})
	rig.Must(t, err)
	c.awaitWhole(t, 2)
	rig.Eventually(t, func() error {
		_, err := c.admin.CreateTopic(t.Context(), orders, 1)
		return err
	})
	return c
}

func (c *cluster) awaitWhole(t *testing.T, members int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	_, err := c.admin.AwaitWhole(ctx, rig.BrokerName, members)
	rig.Must(t, err)
}

func (c *cluster) dial(t *testing.T, name string, broker int) *wire.Client {
	t.Helper()
	return wire.DialWith(t, rig.As(name).Dialer(c.trust), c.brokers[broker].BrokerAddr)
}

func TestTheSDKWorksAcrossASwitchover(t *testing.T) {
	c := startCluster(t)
	sdk, err := client.New(client.Config{NameServers: []string{c.nameServer.NameServerAddr}, Credentials: rig.As("alice"), TLS: c.trust})
	rig.Must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	got, consumed := make(chan string, 100), make(chan error)
	go func() {
		consumed <- sdk.Consume(ctx, client.Consumer{Group: billing, Topics: client.Topics{orders: {}}}, func(_ context.Context, d *client.Delivery) error {
			got <- string(d.Body)
			return nil
		})
	}()
	defer func() { cancel(); rig.Must(t, <-consumed) }()
	transactor, err := sdk.NewTransactor(ctx, client.TransactorConfig{
		Group: shop, Check: func(context.Context, *client.Delivery) (client.Verdict, error) { return client.Unknown, nil },
	})
	rig.Must(t, err)
	defer func() { rig.Must(t, transactor.Close(ctx)) }()

	for _, body := range []string{"before", "after"} {
		tx, err := transactor.Prepare(ctx, client.Message{Topic: orders, Body: []byte(body)})
		rig.Must(t, err)
		_, err = c.admin.Switchover(ctx, rig.BrokerName, nil)
		rig.Must(t, errors.Join(err, tx.Commit(ctx)))
		for last := ""; last != body; {
			select {
			case last = <-got:
			case <-ctx.Done():
				t.Fatalf("%q was not consumed", body)
			}
		}
	}
}

func TestASlavePassesOnWhoIsAskingAndNoMore(t *testing.T) {
	c := startCluster(t)
	m := wire.Message{Topic: orders, Body: "x"}
	c.dial(t, "alice", 1).Send(m)
	wantKeptOut(t, c.dial(t, "bob", 1), m.Request(), "the account bob may not")
	wantKeptOut(t, wire.DialWith(t, auth.Credentials{}.Dialer(c.trust), c.brokers[1].BrokerAddr), m.Request(), "is not signed")
}

func TestOnlyTheSecretMakesAServer(t *testing.T) {
	c := startCluster(t)
	group := peer.Group{Cluster: "DefaultCluster", BrokerName: rig.BrokerName}
	// A server with the secret gets as far as being told that there is no such file.
	for secret, isLetIn := range map[string]bool{"": false, "some-other-long-secret": false, rig.ClusterSecret: true} {
		guard, err := auth.NewGuard(auth.Settings{ClusterSecret: secret}, slog.New(slog.DiscardHandler))
		rig.Must(t, err)
		peers, err := peer.NewClient(group, guard)
		rig.Must(t, err)
		_, err = peers.Read(t.Context(), c.brokers[0].PeerAddr, "../broker.conf", 0, 1)
		if peers.Close(); err == nil || strings.Contains(err.Error(), "broker.conf") != isLetIn {
			t.Errorf("with the secret %q, reading a file gave %v", secret, err)
		}
		err = protocol.AskOnce(t.Context(), guard.Dialer(), c.nameServer.NameServerAddr, wire.Request(protocol.ClusterInfo), new(any))
		if (err == nil) != isLetIn {
			t.Errorf("with the secret %q, the NameServer gave %v", secret, err)
		}
	}
}

func TestTheSecretIsChangedWithoutAStop(t *testing.T) {
	c := startCluster(t)
	file, err := os.ReadFile(c.settings["aclFile"])
	rig.Must(t, err)
	const next = "the-secret-of-next-year"
	for step, secrets := range []string{rig.ClusterSecret + " " + next, next + " " + rig.ClusterSecret, next} {
		rig.Must(t, os.WriteFile(c.settings["aclFile"], bytes.Replace(file, []byte(rig.ClusterSecret), []byte(secrets), 1), 0o600))
		for _, server := range append(c.brokers, c.nameServer) {
			awaitLog(t, server, "msg=reloaded", step+1)
		}
	}
	rig.Must(t, c.brokers[1].Restart())
	rig.Eventually(t, func() error {
		return protocol.Refusal(c.dial(t, "alice", 1).Call(wire.Message{Topic: orders, Body: "x"}.Request()))
	})
}

// While accounts are being switched on, some brokers have only the secret.
func TestASlaveWithoutAccountsIsNoWayIn(t *testing.T) {
	c := startCluster(t)
	settings := c.settings.With(rig.Settings{"brokerId": "2", "aclEnable": "false", "clusterSecret": rig.ClusterSecret})
	slave, err := c.rig.Broker(settings, c.nameServer.NameServerAddr)
	unsigned := wire.DialWith(t, remoting.Dialer{TLS: c.trust}, started(t, slave, err).BrokerAddr)
	c.awaitWhole(t, 3)
	wantKeptOut(t, unsigned, wire.Request(protocol.DeleteTopic, "topic", orders), "is not signed")
}

func TestTheSDKSaysAtOnceThatItIsKeptOut(t *testing.T) {
	c := startCluster(t)
	for reason, config := range map[string]client.Config{
		"only TLS":          {Credentials: rig.As("alice")},
		"unknown authority": {Credentials: rig.As("alice"), TLS: trust(t, rig.Certificates(t))},
		"is wrong":          {Credentials: rig.As("nobody"), TLS: c.trust},
		"may not":           {Credentials: rig.As("bob"), TLS: c.trust},
	} {
		config.NameServers = []string{c.nameServer.NameServerAddr}
		sdk, err := client.New(config)
		rig.Must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
		producer := sdk.NewProducer()
		_, sendErr := producer.Send(ctx, client.Message{Topic: orders, Body: []byte("x")})
		if !errors.Is(sendErr, client.ErrNotStored) || !strings.Contains(sendErr.Error(), reason) || ctx.Err() != nil {
			t.Errorf("a send gave %v, want %q before its context ends", sendErr, reason)
		}
		rig.Must(t, producer.Close(t.Context()))
		cancel()
	}
}
