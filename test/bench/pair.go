package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

// brokerName is the one that the rig gives.
const brokerName = "broker-a"

// pair is one NameServer, a master and a slave. A write is acknowledged once both have it.
var pair = &setup{start: map[*system]starter{
	escrowMQ: func(ctx context.Context, r *rig.Rig, _ bench.Options) ([]*rig.Server, error) {
		servers, client, err := startEscrowMQGroup(r, 2)
		if err != nil {
			return nil, err
		}
		return servers, awaitWhole(ctx, client, 2)
	},
	rocketMQ: func(ctx context.Context, r *rig.Rig, _ bench.Options) ([]*rig.Server, error) {
		both := synced.With(rig.Settings{"totalReplicas": "2", "inSyncReplicas": "2"})
		options := rig.RocketMQOptions{Settings: both.With(rig.Settings{"brokerRole": "SYNC_MASTER"}), Heap: rocketMQHeap}
		nameServer, master, err := r.StartRocketMQ(options)
		if err != nil {
			return nil, err
		}
		options.Settings = both.With(rig.Settings{"brokerId": "1", "brokerRole": "SLAVE"})
		slave, err := r.RocketMQBroker(options, nameServer.NameServerAddr)
		if err != nil {
			return nil, err
		}
		if err := slave.Start(); err != nil {
			return nil, err
		}
		return []*rig.Server{nameServer, master, slave}, awaitWrites(ctx, nameServer.NameServerAddr)
	},
}}

// startEscrowMQGroup returns a NameServer, and then so many brokers of one name.
func startEscrowMQGroup(r *rig.Rig, brokers int) ([]*rig.Server, *admin.Client, error) {
	nameServer, err := r.NameServer()
	if err != nil {
		return nil, nil, err
	}
	servers := []*rig.Server{nameServer}
	for id := range brokers {
		broker, err := r.Broker(synced.With(rig.Settings{"brokerId": strconv.Itoa(id)}), nameServer.NameServerAddr)
		if err != nil {
			return nil, nil, err
		}
		servers = append(servers, broker)
	}
	for _, server := range servers {
		if err := server.Start(); err != nil {
			return nil, nil, err
		}
	}
	client, err := admin.New(admin.Config{NameServers: []string{nameServer.NameServerAddr}})
	return servers, client, err
}

func awaitWhole(ctx context.Context, client *admin.Client, members int) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := client.AwaitWhole(ctx, brokerName, members)
	return err
}

// awaitWrites waits until a send is acknowledged in full, as it is not before RocketMQ's slave has connected.
func awaitWrites(ctx context.Context, nameServer string) error {
	const topic = "probe"
	p, err := stock.NameServers{nameServer}.StartProducer(topic, noRetries)
	if err != nil {
		return err
	}
	err = await(ctx, func(ctx context.Context) error {
		return acknowledged(p.SendSync(ctx, primitive.NewMessage(topic, []byte(topic))))
	})
	return errors.Join(err, p.Shutdown())
}
