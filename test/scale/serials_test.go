package scale

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// Each body begins with a serial number, by which a test knows that it arrived once.

const queuesPerTopic = 8

var filler = randomBody(4000)

func numbered(topic string, serial, bytes int) client.Message {
	body := slices.Clone(filler[:bytes])
	binary.LittleEndian.PutUint64(body, uint64(serial))
	return client.Message{Topic: topic, Body: body}
}

func serialOf(body []byte) int { return int(binary.LittleEndian.Uint64(body)) }

// series numbers a topic's messages of 256 bytes from first on.
func series(topic string, first int) func(int) client.Message {
	return func(i int) client.Message { return numbered(topic, first+i, 256) }
}

// tally is the serial numbers that have arrived.
type tally struct {
	arrived []bool
	count   int
}

func (t *tally) add(body []byte) error {
	serial := serialOf(body)
	if t.arrived = append(t.arrived, make([]bool, max(0, serial+1-len(t.arrived)))...); t.arrived[serial] {
		return fmt.Errorf("message %d arrived twice", serial)
	}
	t.arrived[serial] = true
	t.count++
	return nil
}

func (t *tally) want(test *testing.T, count int) {
	test.Helper()
	if t.count != count || len(t.arrived) != count {
		test.Fatalf("%d messages arrived, with numbers below %d; want %d", t.count, len(t.arrived), count)
	}
}

func (s *scene) createTopics(topics ...string) {
	for _, topic := range topics {
		s.CreateTopic(topic, queuesPerTopic, protocol.PermReadWrite)
	}
	rig.Eventually(s.t, func() error {
		return rig.InRoute(s.t.Context(), s.server.NameServerAddr, topics[len(topics)-1], s.server.BrokerAddr)
	})
}

// cursor is how far a topic's queues have been read.
type cursor [queuesPerTopic]int64

// readOn pulls from each queue in turn, as a consumer does, until none has more.
func (s *scene) readOn(topic string, at *cursor, visit func(body []byte) error) {
	for before := (cursor{-1}); *at != before; {
		before = *at
		for queue := range int32(queuesPerTopic) {
			pulled := s.Pull(wire.Pull{Topic: topic, Queue: queue, Offset: at[queue], Max: 1024})
			if pulled.Code != protocol.Success && pulled.Code != protocol.NothingToPull {
				s.t.Fatalf("a pull got code %d: %s", pulled.Code, pulled.Remark)
			}
			for i := range pulled.Messages {
				if err := visit(pulled.Messages[i].Body); err != nil {
					s.t.Fatal(err)
				}
			}
			at[queue] = pulled.Next
		}
	}
}

// wantEachOnce reads some topics from start to end.
func (s *scene) wantEachOnce(count int, topics ...string) {
	s.t.Helper()
	var got tally
	for _, topic := range topics {
		s.readOn(topic, new(cursor), got.add)
	}
	got.want(s.t, count)
}
