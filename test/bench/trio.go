package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
)

const (
	trioSize = 3
	// getTopicConfig is a request that only RocketMQ's brokers are sent.
	getTopicConfig = 351
)

// trio is a running NameServer and three brokers that replace their master by themselves.
type trio struct {
	nameServer string
	brokers    []*rig.Server
	// awaitWhole waits until either slave could take over, with the topics given.
	awaitWhole func(ctx context.Context, topics ...string) error
	handOver   func(context.Context) error
}

var trios = map[*system]func(*rig.Rig) (*trio, error){escrowMQ: startEscrowMQTrio, rocketMQ: startRocketMQTrio}

func startEscrowMQTrio(r *rig.Rig) (*trio, error) {
	servers, client, err := startEscrowMQGroup(r, trioSize)
	if err != nil {
		return nil, err
	}
	return &trio{
		nameServer: servers[0].NameServerAddr,
		brokers:    servers[1:],
		awaitWhole: func(ctx context.Context, _ ...string) error { return awaitWhole(ctx, client, trioSize) },
		handOver: func(ctx context.Context) error {
			_, err := client.Switchover(ctx, brokerName, nil)
			return err
		},
	}, nil
}

func startRocketMQTrio(r *rig.Rig) (*trio, error) {
	controller, err := r.RocketMQController()
	if err != nil {
		return nil, err
	}
	if err := controller.Start(); err != nil {
		return nil, err
	}
	t := &trio{nameServer: controller.NameServerAddr}
	var starts errgroup.Group
	for range trioSize {
		broker, err := r.RocketMQBroker(rig.RocketMQOptions{Settings: synced.With(controller.BrokerSettings())}, t.nameServer)
		if err != nil {
			return nil, errors.Join(err, starts.Wait())
		}
		t.brokers = append(t.brokers, broker)
		starts.Go(broker.Start)
	}
	t.handOver = func(ctx context.Context) error { return controller.ElectSlave(ctx, admin.DefaultCluster, brokerName) }
	t.awaitWhole = func(ctx context.Context, topics ...string) error {
		return await(ctx, func(ctx context.Context) error {
			group, err := controller.Group(ctx, brokerName)
			if err == nil && len(group.InSync) < trioSize {
				err = fmt.Errorf("%d brokers are in sync", len(group.InSync))
			}
			for _, topic := range topics { // Its slaves fetch topics apart from the log, every few seconds.
				for _, broker := range t.brokers {
					_, lacks := rig.Ask[struct{}](ctx, broker.BrokerAddr, remoting.NewRequest(getTopicConfig, nil, remoting.Text("topic", topic)))
					err = errors.Join(err, lacks)
				}
			}
			return err
		})
	}
	return t, starts.Wait()
}

// master returns the broker that the routes give as the master.
func (t *trio) master(ctx context.Context) (*rig.Server, error) {
	route, err := rig.Route(ctx, t.nameServer, protocol.AutoCreateTopic)
	if err != nil {
		return nil, err
	}
	for _, group := range route.Brokers {
		if i := slices.IndexFunc(t.brokers, func(b *rig.Server) bool { return b.BrokerAddr == group.Addresses[protocol.MasterID] }); i >= 0 {
			return t.brokers[i], nil
		}
	}
	return nil, errors.New("the routes name no master")
}

func (t *trio) switchOver(ctx context.Context) error {
	return t.replaceMaster(ctx, func(*rig.Server) error { return t.handOver(ctx) })
}

func (t *trio) killMaster(ctx context.Context) error { return t.replaceMaster(ctx, (*rig.Server).Kill) }

// replaceMaster returns once depose has made the routes name another master.
func (t *trio) replaceMaster(ctx context.Context, depose func(*rig.Server) error) error {
	old, err := t.master(ctx)
	if err != nil {
		return err
	}
	if err := depose(old); err != nil {
		return err
	}
	return await(ctx, func(ctx context.Context) error {
		master, err := t.master(ctx)
		if master == old {
			return errors.New("the routes still name the old master")
		}
		return err
	})
}
