package migrate

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"strconv"
	"strings"
	"time"
	"unique"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// timerLog is what has been read of the topic that every timer passes through. The broker's own count of its timers
// will not do: a cancellation takes one off whether or not it matches, and the count says nothing of when they are due.
type timerLog struct {
	next    int64 // the offset to read on from
	pending map[timerKey]pendingTimer
}

type timerKey struct {
	due int64
	id  uint64
}

type pendingTimer struct {
	topic  unique.Handle[string]
	offset int64
}

// timerProgress is how far the broker has got: through time, and through the log.
type timerProgress struct{ FiredBefore, _, TakenBefore int64 }

func (p timerProgress) hasFired(key timerKey, t pendingTimer) bool {
	return key.due < p.FiredBefore && t.offset < p.TakenBefore
}

func (v *survey) countTimers(ctx context.Context) error {
	q, err := v.queue(ctx, timerTopic, 0)
	if err != nil || q.end == 0 {
		return err
	}
	reply, err := v.call(ctx, remoting.NewRequest(protocol.TimerCheckpoint, nil))
	if err != nil {
		return err
	}
	var progress timerProgress
	if _, err := binary.Decode(reply.Body, binary.BigEndian, &progress); err != nil {
		return errors.New("its account of its timers is too short")
	}

	log := &v.source.timers
	if log.pending == nil || log.next > q.end { // A new master may have less of it.
		*log = timerLog{pending: map[timerKey]pendingTimer{}}
	}
	maps.DeleteFunc(log.pending, progress.hasFired)
	err = v.read(ctx, q, log.next, func(m *message.Message) {
		if log.note(m, progress); v.source.ReadTimers != nil {
			v.source.ReadTimers(1)
		}
	})

	byTopic := map[unique.Handle[string]]Holding{}
	for key, t := range log.pending {
		h := byTopic[t.topic]
		if h.Count++; key.due > h.LastDue.UnixMilli() {
			h.LastDue = time.UnixMilli(key.due)
		}
		byTopic[t.topic] = h
	}
	for topic, h := range byTopic {
		if h.Kind, h.Topic = Timers, topic.Value(); strings.HasPrefix(h.Topic, popLogPrefix) {
			h.Kind, h.Topic = Popped, ""
		}
		v.add(h)
	}
	return err
}

// note takes in a timer or a cancellation. A timer that is far off comes round several times.
func (l *timerLog) note(m *message.Message, progress timerProgress) {
	l.next = m.QueueOffset + 1
	topic := m.Properties.Get(message.PropertyRealTopic)
	due, _ := strconv.ParseInt(m.Properties.Get(message.PropertyDueAt), 10, 64) // Without one, it never fires.
	keyOf := func(id string) timerKey { return timerKey{due, message.Key{Topic: topic, Text: id}.Hash()} }

	key, timer := keyOf(m.Properties.Get(message.PropertyID)), pendingTimer{unique.Make(topic), m.QueueOffset}
	switch cancelled := m.Properties.Get(message.PropertyCancelsID); {
	case cancelled != "":
		delete(l.pending, keyOf(strings.TrimPrefix(cancelled, topic+"+")))
	case strings.HasPrefix(topic, popLogPrefix) && m.Properties.Get(message.PropertyTag) != popTag:
	case !progress.hasFired(key, timer):
		l.pending[key] = timer
	}
}
