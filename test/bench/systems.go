package main

import (
	"context"
	"strconv"
	"strings"

	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/test/rig"
)

// system is a product to measure.
type system struct {
	name    string
	jvm     bool         // whether its first load needs the long warm-up
	install func() error // if it is set, does beforehand whatever must not count as starting
	// measure, if it is set, runs a load of its own that is like a row's. It has no servers that the driver could talk to.
	measure func(context.Context, *rig.Rig, bench.Options, bench.Plan) (bench.Result, error)
}

var (
	escrowMQ = &system{name: "EscrowMQ", install: func() error {
		_, err := rig.Binary()
		return err
	}}
	rocketMQ = &system{name: "RocketMQ", jvm: true, install: installRocketMQ}

	// The references take part only in the rows that name them.
	unsynced = &system{name: "RocketMQ unsynced", jvm: true, install: installRocketMQ}
	nothing  = &system{name: "Storing nothing"}
	kafka    = &system{name: "Kafka", jvm: true, install: installKafka, measure: measureKafka}
	disk     = &system{name: "The disk", measure: measureDisk}

	systems = []*system{escrowMQ, rocketMQ, unsynced, nothing, kafka, disk}
)

func (s *system) isRival() bool { return s == escrowMQ || s == rocketMQ }

func installRocketMQ() error {
	if _, err := rig.InstallRocketMQ(); err != nil {
		return err
	}
	return rig.RequireIsolation()
}

// setup says how each system starts the same arrangement of servers.
type setup struct {
	start map[*system]starter
	// prepare, if it is set, first writes what the servers need into their rig's folder, and tells the driver how to reach them.
	prepare func(*rig.Rig, *bench.Options) error
}

// starter starts servers on empty stores. It returns a NameServer first, and the master before any slave.
type starter func(context.Context, *rig.Rig, bench.Options) ([]*rig.Server, error)

const rocketMQHeap = "4g"

var synced = rig.Settings{"flushDiskType": "SYNC_FLUSH"}

// lone is one NameServer and one broker that syncs before it acknowledges.
var lone = &setup{start: map[*system]starter{
	escrowMQ: loneEscrowMQ(nil), rocketMQ: loneRocketMQ(nil, nil),
	unsynced: loneRocketMQ(rig.Settings{"flushDiskType": "ASYNC_FLUSH"}, nil), nothing: startNothing,
}}

// checking is lone, with halves checked as soon as a backlog of them can have been sent.
var checking = &setup{start: map[*system]starter{
	escrowMQ: func(ctx context.Context, r *rig.Rig, o bench.Options) ([]*rig.Server, error) {
		return loneEscrowMQ(checkSettings(o))(ctx, r, o)
	},
	rocketMQ: func(ctx context.Context, r *rig.Rig, o bench.Options) ([]*rig.Server, error) {
		return loneRocketMQ(checkSettings(o), nil)(ctx, r, o)
	},
}}

func checkSettings(o bench.Options) rig.Settings {
	_, delay := o.BacklogDelay()
	return rig.Settings{"transactionTimeOut": strconv.FormatInt(delay.Milliseconds(), 10), "transactionCheckInterval": "1000", "transactionCheckMax": "1000"}
}

// inRig returns settings in which $RIG stands for a rig's folder.
func inRig(r *rig.Rig, settings rig.Settings) rig.Settings {
	expanded := rig.Settings{}
	for key, value := range settings {
		expanded[key] = strings.ReplaceAll(value, "$RIG", r.Dir())
	}
	return expanded
}

func loneEscrowMQ(settings rig.Settings) starter {
	return func(_ context.Context, r *rig.Rig, _ bench.Options) ([]*rig.Server, error) {
		server, err := r.Serve(synced.With(inRig(r, settings)))
		if err != nil {
			return nil, err
		}
		return []*rig.Server{server}, server.Start()
	}
}

func loneRocketMQ(settings, properties rig.Settings) starter {
	return func(_ context.Context, r *rig.Rig, _ bench.Options) ([]*rig.Server, error) {
		nameServer, broker, err := r.StartRocketMQ(rig.RocketMQOptions{Settings: synced.With(settings), Properties: inRig(r, properties), Heap: rocketMQHeap})
		return []*rig.Server{nameServer, broker}, err
	}
}
