package main

import (
	"context"

	"github.com/escrowmq/escrowmq/test/rig"
)

// system is a product to measure.
type system struct {
	name    string
	jvm     bool         // whether its first load needs the long warm-up
	install func() error // does beforehand whatever must not count as starting
}

var (
	escrowMQ = &system{name: "EscrowMQ", install: func() error {
		_, err := rig.Binary()
		return err
	}}
	rocketMQ = &system{name: "RocketMQ", jvm: true, install: func() error {
		if _, err := rig.InstallRocketMQ(); err != nil {
			return err
		}
		return rig.RequireIsolation()
	}}
	systems = []*system{escrowMQ, rocketMQ}
)

// setup says how each system starts the same arrangement of servers.
type setup map[*system]starter

// starter starts servers on empty stores. It returns a NameServer first, and the master before any slave.
type starter func(context.Context, *rig.Rig) ([]*rig.Server, error)

const rocketMQHeap = "4g"

var synced = rig.Settings{"flushDiskType": "SYNC_FLUSH"}

// lone is one NameServer and one broker that syncs before it acknowledges.
var lone = &setup{
	escrowMQ: func(_ context.Context, r *rig.Rig) ([]*rig.Server, error) {
		server, err := r.Serve(synced)
		if err != nil {
			return nil, err
		}
		return []*rig.Server{server}, server.Start()
	},
	rocketMQ: func(_ context.Context, r *rig.Rig) ([]*rig.Server, error) {
		nameServer, broker, err := r.StartRocketMQ(rig.RocketMQOptions{Settings: synced, Heap: rocketMQHeap})
		return []*rig.Server{nameServer, broker}, err
	},
}
