package bench

import (
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/escrowmq/escrowmq/internal/auth"
)

// maxBodyBytes is the longest body that a broker takes by default.
const maxBodyBytes = 4 << 20

// Options shape the loads on one topic.
type Options struct {
	NameServers []string
	Credentials auth.Credentials
	TLS         *tls.Config
	Topic       string // created if it does not exist, and never removed
	Queues      int
	MoreTopics  int // like it, over which pipelined sends and transactions spread
	BodyBytes   int
	KeyPrefix   string  // of their keys
	PerSecond   float64 // for the loads whose rate is fixed
	Connections int     // to the broker, for pipelined loads
	InFlight    int     // requests, over all the connections together
	BacklogMiB  int     // of bodies, which consuming loads read round and round, and firing loads delay
}

// DefaultOptions returns the shape of the published figures, without NameServers.
func DefaultOptions() Options {
	return Options{Topic: "escrowmq-bench", Queues: 8, BodyBytes: 1024, Connections: 4, InFlight: 256, BacklogMiB: 400}
}

// Validate reports the first option that makes no sense.
func (o Options) Validate() error {
	switch {
	case o.Topic == "":
		return errors.New("the topic needs a name")
	case o.Queues < 1:
		return fmt.Errorf("there must be at least one queue, not %d", o.Queues)
	case o.BodyBytes < 1 || o.BodyBytes > maxBodyBytes:
		return fmt.Errorf("the size of a body must be from 1 to %d bytes, not %d", maxBodyBytes, o.BodyBytes)
	case o.Connections < 1:
		return fmt.Errorf("there must be at least one connection, not %d", o.Connections)
	case o.InFlight < o.Connections:
		return fmt.Errorf("%d requests in flight cannot keep %d connections busy", o.InFlight, o.Connections)
	case o.BacklogMiB < 1:
		return fmt.Errorf("the backlog must be at least 1 MiB, not %d", o.BacklogMiB)
	}
	return nil
}

// backlogPerQueue returns how many messages of each queue the consuming loads read.
// Small bodies count as 1 KiB, or filling the topic would take minutes.
func (o Options) backlogPerQueue() int64 {
	messages := int64(o.BacklogMiB) << 20 / int64(max(o.BodyBytes, 1<<10))
	return max(messages/int64(o.Queues), 1)
}

// names returns the topic and those like it.
func (o Options) names() []string {
	names := []string{o.Topic}
	for i := range o.MoreTopics {
		names = append(names, fmt.Sprint(o.Topic, "-", i+1))
	}
	return names
}
