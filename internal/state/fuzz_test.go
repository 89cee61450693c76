package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"log/slog"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/timer"
	"github.com/escrowmq/escrowmq/internal/topic"
	"github.com/escrowmq/escrowmq/internal/vfs/simdisk"
	"github.com/escrowmq/escrowmq/test/fuzzing"
)

// A script is records as the fuzzer sees them, without the checksums and sizes that it could never get right:
// for each a byte of length, its type and its fields. A length of 0 begins a segment.
func script(records ...record.Record) (steps []byte) {
	for _, r := range records {
		typeAndFields := record.Append(nil, r)[record.HeaderBytes-1:]
		steps = append(append(steps, byte(len(typeAndFields))), typeAndFields...)
	}
	return steps
}

var newSegment = []byte{0}

func seal(typeAndFields []byte) record.Raw {
	rest := append(binary.LittleEndian.AppendUint32(nil, uint32(record.HeaderBytes-1+len(typeAndFields))), typeAndFields...)
	return append(binary.LittleEndian.AppendUint32(nil, codec.Checksum(0, rest)), rest...)
}

// machine is a State with its log, whose clock ticks once for each entry.
type machine struct {
	*State
	t   testing.TB
	log *commitlog.Log
}

func newMachine(t testing.TB) *machine {
	disk, quiet := simdisk.New(), slog.New(slog.DiscardHandler)
	log, err := commitlog.Open(disk, "/log", quiet)
	if err != nil {
		t.Fatal(err)
	}
	m := &machine{State: newState(Config{Disk: disk, Dir: "/index", CommitLog: log, Log: quiet}), t: t, log: log}
	t.Cleanup(func() {
		m.Close()
		_ = log.Close()
	})
	return m
}

// run logs and applies each step of a script, up to the first that is refused.
func (m *machine) run(steps []byte) (err error) {
	for len(steps) > 0 && err == nil {
		end := min(1+int(steps[0]), len(steps))
		_, err = m.Apply(m.write(steps[1:end]))
		err, steps = errors.Join(err, m.DoChores()), steps[end:]
	}
	return err
}

func (m *machine) write(step []byte) commitlog.Entry {
	e := commitlog.Entry{Term: 1, Index: m.log.LastIndex() + 1, Data: make([]byte, record.BatchHeaderBytes)}
	header := record.BatchHeader{Time: int64(e.Index), NewSegment: len(step) == 0}
	var err error
	if header.Put(e.Data); header.NewSegment {
		err = m.log.Roll(0)
	} else {
		e.Data = append(e.Data, seal(step)...)
		checkRoundTrip(m.t, e.Data[record.BatchHeaderBytes:])
	}
	if err := errors.Join(err, m.log.Append(e)); err != nil {
		m.t.Fatal(err)
	}
	return e
}

func checkRoundTrip(t testing.TB, raw record.Raw) {
	first, err := new(decoder).decode(raw)
	if err != nil {
		return
	}
	if again, err := new(decoder).decode(record.Append(nil, first)); err != nil || !reflect.DeepEqual(again, first) {
		t.Fatalf("%+v comes back as %+v, %v", first, again, err)
	}
	if properties, _, ok := record.PropertiesIn(raw); ok && raw.Type() == record.TypeMessage && properties != first.(*record.Message).Properties {
		t.Fatalf("the head of %+v has %q", first, properties)
	}
}

// samples returns a history that leaves something in most tables, and a record of every type to act on that.
func samples(t testing.TB) (history []byte, sequel []record.Record) {
	m := newMachine(t)
	add := func(steps []byte) (lastID int64) {
		if history = append(history, steps...); m.run(steps) != nil {
			t.Fatal("a sample is refused")
		}
		return m.End() - int64(len(seal(steps[1:])))
	}
	sent := message.Message{Topic: "t", Body: []byte("b")}
	keyed := message.Message{Topic: "t", Properties: "KEYS\x01k"}
	timed := &record.Message{Message: sent, Due: 20}
	popped := record.PopRef{Group: "g", At: 5}
	offsets := record.Offsets{Offsets: []record.Offset{{Group: "g", Queue: 1, Offset: 1}}}
	subscriptions := &record.Subscriptions{Consumer: protocol.Consumer{
		Group: "g", Type: protocol.ConsumePush, Model: protocol.Clustering, From: protocol.FromLast, Subscriptions: []protocol.Subscription{{Topic: "t"}},
	}}

	add(script(&record.Topic{Topic: protocol.Topic{Name: "t", ReadQueues: 2, WriteQueues: 2}}))
	add(script(&record.Sequence{Number: 1, Admitted: []bool{true}}, &record.Message{Message: sent, Dedup: record.Dedup{WindowMillis: 99}}))
	half := add(script(&record.Message{Message: sent, Half: record.Half{Group: "p", Identity: 1}}))
	pending := record.TimerRef{Due: timed.Due, ID: add(script(timed))}
	letter := add(script(&record.Message{Message: sent, Redelivery: record.Redelivery{Group: "g", Shelf: record.DeadLetters}}))
	add(script(subscriptions, &record.Reset{Offsets: offsets}, &record.Lease{Group: "g", Topic: "t", Client: "c"},
		&record.Pop{PopRef: popped, Until: 9, Starts: true, Next: 2, Fresh: []int64{0, 1}}))
	boundary := m.End()
	return history, []record.Record{
		&record.Sequence{Number: 1, Admitted: []bool{true}},
		&record.Message{Message: sent},
		&record.Message{Message: keyed, Due: 99, Half: record.Half{Group: "p", Fingerprint: [2]uint64{1}, Timers: []record.TimerRef{pending}}},
		&record.Message{Message: sent, Redelivery: record.Redelivery{Group: "g", Shelf: record.Handoffs, Replaces: letter}},
		&record.Park{Half: half},
		&record.Carry{ID: pending.ID, Message: record.Append(nil, timed)},
		&record.Decision{Half: half, Identity: 1, Commit: true},
		&record.Hide{PopRef: popped, Offsets: []int64{0}, Until: 6, Error: "e"},
		&record.Pop{PopRef: record.PopRef{Group: "g", At: 10}, Until: 20, InOrder: true, From: 2, Next: 2, Again: []int64{0}},
		&record.Ack{PopRef: popped, Offsets: []int64{1}},
		&record.Fire{TimerRef: pending},
		&record.Cancel{TimerRef: pending},
		&record.Unshelve{Group: "g", ID: letter},
		&record.Trim{Base: boundary, Oldest: []int64{2, 0}, Discarded: []record.Discarded{{Group: "g", Count: 1}}},
		subscriptions, &offsets, &record.Reset{Offsets: offsets},
		&record.Release{Group: "g", Topic: "t"},
		&record.Lease{Group: "g", Topic: "t", Client: "c", Ends: true},
		&record.GroupSettings{GroupSettings: protocol.GroupSettings{Group: "g", RetryDelays: []int64{1}, MaxRetries: new(int32(1))}},
		&record.ConsumeMode{Group: "g", Topic: "t", Pop: true},
		&record.TopicExpiry{TopicExpiry: protocol.TopicExpiry{Topic: "t", Millis: 1}},
		&record.Drain{Draining: true},
		&record.Topic{Topic: protocol.Topic{Name: "t", ReadQueues: 1, WriteQueues: 3}},
		&record.DeleteTopic{Name: "t"},
		&record.DeleteGroup{Group: "g", KeepOffsets: true},
	}
}

// checkpoint returns the state's, having checked that it loads as the same state.
func (m *machine) checkpoint() []byte {
	data, loaded := codec.Encode(nil, m.code), newState(m.config)
	if err := loaded.load(data); err != nil || !bytes.Equal(codec.Encode(nil, loaded.code), data) {
		m.t.Fatalf("the checkpoint %q does not come back: %v", data, err)
	}
	return data
}

// look asks what a master would, and checks that the answers agree.
func (m *machine) look() {
	count, holdings := len(slices.Concat(m.HeldBefore(math.MaxInt64)...)), m.Holdings()
	if count > holdings.OpenHalves+holdings.Timers+holdings.DeadLetters+holdings.Handoffs {
		m.t.Fatalf("%d messages are held, but it counts %+v", count, holdings)
	}
	for _, reading := range m.groups.Readings(&m.topics) {
		if !slices.Contains(m.TopicsOf(reading.Group), reading.Topic) && !protocol.IsGroupTopic(reading.Topic) {
			m.t.Fatalf("retention waits for %+v, which it does not read", reading)
		}
	}
	for _, group := range m.Groups() {
		for queue := range consumequeue.ID(3) {
			for _, inOrder := range []bool{false, true} {
				if offer, _ := m.Offer(record.PopRef{Group: group, Queue: uint32(queue), At: 1000}, inOrder, 2); len(offer.Lapsed) > 2 {
					m.t.Fatalf("it offers %+v", offer)
				}
			}
		}
	}
}

func FuzzRecords(f *testing.F) {
	history, sequel := samples(f)
	history = append(history, newSegment...)
	for _, r := range sequel {
		f.Add(script(r))
	}
	f.Add(append(script(sequel...), newSegment...))
	for _, wrong := range []record.Record{ // Each of these once ended the process.
		&record.Carry{},
		&record.Topic{Topic: protocol.Topic{Name: "u", ReadQueues: -1}},
		&record.Topic{Topic: protocol.Topic{Name: "u", WriteQueues: 1 << 27}},
		&record.Pop{PopRef: record.PopRef{Group: "h"}, Starts: true, Fresh: []int64{-1}},
	} {
		f.Add(script(wrong))
	}

	f.Fuzz(func(t *testing.T, steps []byte) {
		const maxBytes = 2000 // Each step may write files, so more would only be slow.
		m := newMachine(t)
		if err := m.run(history); err != nil {
			t.Fatal(err)
		}
		steps = steps[:min(len(steps), maxBytes)]
		var err error
		// A few bytes may make a topic with all the queues that one can have.
		if fuzzing.InProportion(t, protocol.MaxQueues*len(steps), func() { err = m.run(steps) }); err == nil {
			m.look()
			m.checkpoint()
		}
	})
}

func FuzzCheckpoints(f *testing.F) {
	history, sequel := samples(f)
	// The last has the index of timers' keys, which is large.
	for _, more := range [][]record.Record{nil, sequel[3:], sequel[:3]} {
		m := newMachine(f)
		if err := m.run(append(slices.Clip(history), script(more...)...)); err != nil {
			f.Fatal(err)
		}
		f.Add(m.checkpoint())
	}
	next := slices.Concat(newSegment, script(sequel...), newSegment)

	f.Fuzz(func(t *testing.T, checkpoint []byte) {
		m := newMachine(t)
		err := m.run(history)
		if err != nil {
			t.Fatal(err)
		}
		m.State = newState(m.config)
		if fuzzing.InProportion(t, len(checkpoint), func() { err = m.load(checkpoint) }); err != nil {
			return
		}
		m.look()
		if m.checkpoint(); m.run(next) == nil {
			m.look()
			m.checkpoint()
		}
	})
}

func TestACheckpointThatContradictsItselfIsRefused(t *testing.T) {
	history, _ := samples(t)
	for name, spoil := range map[string]func(*State){
		"no segment":               func(s *State) { s.retained.spans = nil },
		"a queue that is not made": func(s *State) { s.topics.Get("t").Queues[1] = 1 << 30 },
		"a queue twice":            func(s *State) { s.topics.Get("t").Queues[1] = 0 },
		"too few queues":           func(s *State) { s.topics.Get("t").Readable = 3 },
		"offsets in no topic": func(s *State) {
			*s.topics.Get("t") = topic.Topic{Topic: protocol.Topic{Name: "t"}, Queues: []consumequeue.ID{0}}
		},
		"a timer for no queue": func(s *State) { s.timers.Add(timer.Timer{Message: held.Message{Queue: 9}}) },
		"a half for no queue": func(s *State) {
			s.halves.Open(held.Message{Queue: 9}, &record.Message{Half: record.Half{Fingerprint: [2]uint64{9}}})
		},
		"a half after the end": func(s *State) { s.end = 0 },
	} {
		m := newMachine(t)
		if err := m.run(history); err != nil {
			t.Fatal(err)
		}
		spoil(m.State)
		if err := newState(m.config).load(codec.Encode(nil, m.code)); !errors.Is(err, codec.ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
