package storetool

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/state"
)

// salvage fills a draft from a damaged log. What precedes the first hole keeps its place. What follows cannot,
// since nobody knows how many queue offsets the hole gave out. So it is logged again, at its own times, beyond a gap.
//
// The consumers' offsets among it stay as they are. They then lie in the gap, so the
// groups go on from its end: they get messages again, and miss none.
type salvage struct {
	*draft
	repair  *Repair
	verdict Verdict

	ids     map[int64]int64 // the new ids of held messages, by their old ones
	inDoubt map[int64]bool  // the halves that were open at a hole, by their new ids
	// A hole may have numbered queues, so after it a higher number than these may name another queue than it did.
	lastSureQueue int64
	displaced     map[string]bool // the groups that had offsets in such queues

	// The batch that is being written.
	records []byte
	topics  map[string]protocol.Topic // that it changes
}

func newSalvage(d *draft, repair *Repair, verdict Verdict) *salvage {
	return &salvage{
		draft: d, repair: repair, verdict: verdict,
		ids: map[int64]int64{}, inDoubt: map[int64]bool{}, lastSureQueue: -1, displaced: map[string]bool{}, topics: map[string]protocol.Topic{},
	}
}

func (s *salvage) Hole(hole commitlog.Hole) (err error) {
	loss := Loss{Damage: damageOf(hole)}
	if latest := s.state.Latest(); latest > 0 {
		loss.After = time.UnixMilli(latest).UTC()
	}
	for id := range s.state.Halves {
		s.inDoubt[id] = true
	}
	if s.repair.Lost = append(s.repair.Lost, loss); len(s.repair.Lost) > 1 {
		return nil
	}
	for _, t := range s.state.Topics() {
		s.lastSureQueue = max(s.lastSureQueue, int64(slices.Max(t.Queues)))
	}
	if err := s.secede(s.repair.BrokerID); err != nil {
		return err
	}
	s.repair.Skipped, err = s.skip(max(s.verdict.End, s.verdict.Damage[len(s.verdict.Damage)-1].End), s.verdict.latest)
	return err
}

func (s *salvage) Entry(e commitlog.Entry, end int64) error {
	if len(s.repair.Lost) == 0 {
		return s.copy(e, end)
	}
	header, records, err := batchOf(e)
	if err != nil || header.Time == 0 { // The old group's memberships and terms no longer matter.
		return err
	}
	if loss := &s.repair.Lost[len(s.repair.Lost)-1]; loss.Before.IsZero() {
		loss.Before = time.UnixMilli(header.Time).UTC()
	}
	s.records = s.records[:0]
	clear(s.topics)
	err = state.EachRecord(records, end, func(r record.Record, _ record.Raw, position int64) error {
		if r = s.adapt(r, position); r != nil {
			s.records = record.Append(s.records, r)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.appendBatch(record.BatchHeader{Time: header.Time, NewSegment: header.NewSegment}, s.records)
}

// adapt returns what takes the place of the record at a position, if anything does.
func (s *salvage) adapt(r record.Record, position int64) record.Record {
	switch r := r.(type) {
	case *record.Message:
		s.adaptMessage(r, position)
	case *record.Decision:
		s.rename(&r.Half)
		if r.Commit && s.inDoubt[r.Half] { // It may have come after a final rollback.
			return nil
		}
		half, _ := s.state.Half(r.Half)
		r.Queue = uint32(half.Queue)
	case *record.Park:
		s.rename(&r.Half)
	case *record.Fire:
		s.rename(&r.ID)
		timer, _ := s.state.Timer(r.TimerRef)
		r.Queue = uint32(timer.Queue)
	case *record.Cancel:
		s.rename(&r.ID)
	case *record.Unshelve:
		s.rename(&r.ID)
	case *record.Carry:
		s.rename(&r.ID)
	case *record.Topic:
		if _, exists := s.topic(r.Name); !exists || !r.IfAbsent {
			s.topics[r.Name] = r.Topic
		}
	case *record.Offsets:
		r.Offsets = slices.DeleteFunc(r.Offsets, s.displaces)
	case *record.Reset:
		r.Offsets.Offsets = slices.DeleteFunc(r.Offsets.Offsets, s.displaces)
	case *record.Pop: // Nothing is out any longer, but the group must have its place.
		if _, placed := s.state.Offset(r.Group, consumequeue.ID(r.Queue)); placed || !r.Starts {
			return nil
		}
		return s.adapt(&record.Offsets{Offsets: []record.Offset{{Group: r.Group, Queue: r.Queue, Offset: r.From}}}, position)
	case *record.Trim: // Retention decides anew.
		return nil
	}
	return r
}

func (s *salvage) adaptMessage(m *record.Message, position int64) {
	s.fitTopic(m)
	s.rename(&m.Redelivery.Replaces)
	s.rename(&m.Half.Reopens)
	for i := range m.Half.Timers {
		s.rename(&m.Half.Timers[i].ID)
	}
	if m.IsHalf() || m.Due != 0 || m.Redelivery.Shelf != record.NoShelf {
		s.ids[position] = s.nextRecord() + int64(len(s.records))
	}
	s.repair.Moved++
}

func (s *salvage) displaces(o record.Offset) bool {
	if int64(o.Queue) <= s.lastSureQueue {
		return false
	}
	s.displaced[o.Group] = true
	return true
}

// placeDisplaced starts the groups that have lost offsets at the beginning of their topics' new queues.
func (s *salvage) placeDisplaced() error {
	var starts record.Offsets
	for _, group := range slices.Sorted(maps.Keys(s.displaced)) {
		for _, name := range s.state.TopicsOf(group) {
			for _, queue := range s.state.Topic(name).Queues {
				if int64(queue) > s.lastSureQueue {
					starts.Offsets = append(starts.Offsets, record.Offset{Group: group, Queue: uint32(queue)})
				}
			}
		}
	}
	if len(starts.Offsets) == 0 {
		return nil
	}
	return s.appendBatch(record.BatchHeader{Time: s.state.Latest()}, record.Append(nil, &starts))
}

// rename leaves the id of a message that has kept its place. That of a lost one lies in the gap, and names nothing.
func (s *salvage) rename(id *int64) {
	if moved, ok := s.ids[*id]; ok {
		*id = moved
	}
}

// topic returns a topic's settings as the batch so far leaves them.
func (s *salvage) topic(name string) (protocol.Topic, bool) {
	if settings, changed := s.topics[name]; changed {
		return settings, true
	}
	if t := s.state.Topic(name); t != nil {
		return t.Topic, true
	}
	return protocol.Topic{Name: name, Perm: protocol.PermReadWrite}, false
}

// fitTopic gives a message its queue, if the record that did so is lost.
func (s *salvage) fitTopic(m *record.Message) {
	settings, _ := s.topic(m.Topic)
	if _, exists := s.state.Topic(m.Topic).Queue(m.QueueID); exists || m.QueueID < max(settings.ReadQueues, settings.WriteQueues) {
		return
	}
	settings.ReadQueues, settings.WriteQueues = m.QueueID+1, m.QueueID+1
	s.topics[m.Topic], s.records = settings, record.Append(s.records, &record.Topic{Topic: settings})
	if !slices.Contains(s.repair.Guessed, m.Topic) {
		s.repair.Guessed = append(s.repair.Guessed, m.Topic)
	}
}

func (s *salvage) finish() error {
	old := map[int64]int64{}
	for was, id := range s.ids {
		if s.inDoubt[id] {
			old[id] = was
		}
	}
	for id, half := range s.state.Halves {
		if s.inDoubt[id] {
			s.repair.InDoubt = append(s.repair.InDoubt, Doubt{Position: id, OldPosition: cmp.Or(old[id], id), Group: half.Group.Value()})
		}
	}
	if err := s.placeDisplaced(); err != nil {
		return err
	}
	return s.draft.finish()
}
