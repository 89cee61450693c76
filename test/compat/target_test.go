package compat

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

// The settings of the shared cluster, when the suite starts it.
const (
	firstCheckAge = time.Second
	checkInterval = 200 * time.Millisecond
	checkMax      = 15
	rollbackGrace = 3 * time.Second
	delayLevels   = "1s 2s 1s 2s 3s" // retries start at the third
)

var (
	outsideNameServers = os.Getenv("ESCROWMQ_TEST_NAMESERVER")

	onRocketMQ    bool    // set before any test runs
	sharedCluster cluster // likewise
)

// cluster is what a test talks to.
type cluster struct {
	nameServers stock.NameServers
	brokerAddr  string
	broker      *rig.Server // nil on an outside cluster
}

func TestMain(m *testing.M) {
	rig.DefaultParallel(64)
	run := runOnOwnCluster
	if outsideNameServers != "" {
		run = runOnOutsideCluster
	}
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, "compat:", err)
		os.Exit(1)
	}
}

func runOnOwnCluster(m *testing.M) error {
	peer := os.Getenv("ESCROWMQ_TEST_PEER")
	if onRocketMQ = peer == "rocketmq"; !onRocketMQ && peer != "" {
		return fmt.Errorf("ESCROWMQ_TEST_PEER is %q, and the only peer is \"rocketmq\"", peer)
	}
	r, err := rig.New("")
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // What is left is in the folder for temporary files.
	sharedCluster, err = startCluster(r, rig.Settings{
		"transactionTimeOut":       millis(firstCheckAge),
		"transactionCheckInterval": millis(checkInterval),
		"transactionCheckMax":      strconv.Itoa(checkMax),
		"transactionRollbackGrace": millis(rollbackGrace),
		"messageDelayLevel":        delayLevels,
	})
	if err != nil {
		return err
	}
	if m.Run() != 0 {
		r.WriteLogs(os.Stdout)
	}
	if onRocketMQ {
		return nil
	}
	return sharedCluster.broker.Stop()
}

// runOnOutsideCluster finds a broker, and tells RocketMQ by the language of its NameServer's reply.
func runOnOutsideCluster(m *testing.M) error {
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	nameServers := strings.Split(outsideNameServers, ";")
	conn, err := remoting.Dialer{}.Dial(ctx, nameServers[0])
	if err != nil {
		return err
	}
	defer conn.Close()
	reply, err := conn.Call(ctx, routeRequest(protocol.AutoCreateTopic))
	if err != nil {
		return err
	}
	var route protocol.Route
	if protocol.DecodeBody(reply, &route) != nil || len(route.Brokers) == 0 {
		return fmt.Errorf("the suite needs a broker with autoCreateTopicEnable=true, and %s knows none: %s", nameServers[0], reply.Remark)
	}
	onRocketMQ = reply.Language == remoting.Java
	sharedCluster = cluster{nameServers: nameServers, brokerAddr: route.Brokers[0].Addresses[protocol.MasterID]}
	m.Run()
	return nil
}

// startCluster starts a NameServer and a broker of the kind under test.
func startCluster(r *rig.Rig, settings rig.Settings) (cluster, error) {
	var nameServer, broker *rig.Server
	var err error
	if onRocketMQ {
		nameServer, broker, err = r.StartRocketMQ(rocketMQOptions(settings))
	} else if broker, err = r.Serve(settings); err == nil {
		nameServer, err = broker, broker.Start()
	}
	if err != nil {
		return cluster{}, err
	}
	return cluster{nameServers: stock.NameServers{nameServer.NameServerAddr}, brokerAddr: broker.BrokerAddr, broker: broker}, nil
}

func startNameServer(t *testing.T, r *rig.Rig) *rig.Server {
	t.Helper()
	setUp := r.NameServer
	if onRocketMQ {
		setUp = r.RocketMQNameServer
	}
	server, err := setUp()
	rig.Must(t, err)
	rig.Must(t, server.Start())
	return server
}

func startBroker(t *testing.T, r *rig.Rig, name string, nameServers ...string) *rig.Server {
	t.Helper()
	settings := rig.Settings{"brokerName": name}
	var server *rig.Server
	var err error
	if onRocketMQ {
		server, err = r.RocketMQBroker(rocketMQOptions(settings), nameServers...)
	} else {
		server, err = r.Broker(settings, nameServers...)
	}
	rig.Must(t, err)
	rig.Must(t, server.Start())
	return server
}

func rocketMQOptions(settings rig.Settings) rig.RocketMQOptions {
	return rig.RocketMQOptions{Heap: "512m", Settings: settings.With(rig.Settings{
		// It notes decisions in batches, by default every 3 s, and until then checks them back.
		"transactionOpBatchInterval": "50",
		// By default it refuses a send that has queued for 200 ms, as many do on a busy machine.
		"brokerFastFailureEnable": "false",
		"recallMessageEnable":     "true",
		"traceTopicEnable":        "true",
	})}
}

// rocketMQTurn keeps tests from starting more Java processes at once than a small machine can run.
var rocketMQTurn sync.Mutex

// ownRig makes t parallel and returns a rig for servers of its own.
func ownRig(t *testing.T) *rig.Rig {
	t.Helper()
	if outsideNameServers != "" {
		t.Skip("needs servers of its own, and ESCROWMQ_TEST_NAMESERVER names an outside cluster")
	}
	t.Parallel()
	if onRocketMQ {
		rocketMQTurn.Lock()
		t.Cleanup(rocketMQTurn.Unlock)
	}
	return rig.ForTest(t)
}

// failsOnRocketMQ marks a test of something that RocketMQ does otherwise by design.
func failsOnRocketMQ(t *testing.T, reason string) {
	t.Helper()
	if !onRocketMQ {
		return
	}
	if os.Getenv("ESCROWMQ_TEST_FORCE") == "" {
		t.Skip("RocketMQ fails this by design: " + reason)
	}
	t.Log("RocketMQ should fail this: " + reason)
}

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
