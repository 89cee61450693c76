package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

// locate returns the master of the first broker group that has the topic, which it creates if need be.
func locate(ctx context.Context, options Options) (admin.Master, error) {
	config := admin.Config{NameServers: options.NameServers, Credentials: options.Credentials, TLS: options.TLS, Timeout: Patience}
	master, err := firstMaster(ctx, config, options.Topic)
	if !errors.Is(err, admin.ErrNoTopic) {
		return master, err
	}
	if err := create(ctx, config, options); err != nil {
		return master, fmt.Errorf("create topic %s: %w", options.Topic, err)
	}
	// RocketMQ publishes the route only after it has replied.
	for deadline := time.Now().Add(Patience); ; {
		master, err := firstMaster(ctx, config, options.Topic)
		if !errors.Is(err, admin.ErrNoTopic) || time.Now().After(deadline) {
			return master, err
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return master, err
		}
	}
}

// create makes the topic in the cluster where a producer would or, if there is none, in the default one.
func create(ctx context.Context, config admin.Config, options Options) error {
	if master, err := firstMaster(ctx, config, protocol.AutoCreateTopic); err == nil {
		config.Cluster = master.Cluster
	}
	client, err := admin.New(config)
	if err != nil {
		return err
	}
	_, err = client.CreateTopic(ctx, options.Topic, options.Queues)
	return err
}

func firstMaster(ctx context.Context, config admin.Config, topic string) (admin.Master, error) {
	client, err := admin.New(config)
	if err != nil {
		return admin.Master{}, err
	}
	masters, err := client.Masters(ctx, topic)
	if err != nil {
		return admin.Master{}, err
	}
	for _, master := range masters {
		if master.Address != "" {
			return master, nil
		}
	}
	return admin.Master{}, fmt.Errorf("the route of %s lists no master", topic)
}
