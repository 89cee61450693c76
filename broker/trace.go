package broker

import (
	"cmp"
	"slices"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/state"
)

// A trace works out what has happened to the messages with a key. Nothing is recorded for its sake: this file gathers
// what the log has about each message, story.go tells that in words, and fates.go adds what each group has done.

// maxStories keeps a reply within a frame.
const maxStories = 40

// life is what the log and the state say of one stored message.
type life struct {
	state.Sighting // its latest
	mentions       []state.Mention
	place          *state.Queued // nil unless it is in its queue

	reopened *life   // the half that a late commit made of it
	copies   []*life // its retries, dead letters and handoffs
}

func (b *Broker) trace(r request) error { return answerLater(b, r, b.readStories) }

func (b *Broker) readStories(reader *reader, query protocol.TraceQuery) (found protocol.Stories, err error) {
	if query.Key == "" {
		return found, protocol.Errorf(protocol.BadParameter, "the key is empty")
	}
	// Clients' own traces have the keys of the messages that they are about.
	isWanted := func(m *record.Message) bool { return m.Topic != protocol.TraceTopic || query.Topic != "" }
	sightings, more, err := reader.Sightings(message.Key{Topic: query.Topic, Text: query.Key}, isWanted, maxStories)
	if position, isOwn := b.positionIn(query.Key); isOwn && err == nil {
		var own []state.Sighting
		if own, err = sightingsOf(reader, position, query.Key); len(own) > 0 {
			sightings = own
		}
	}
	if err != nil {
		return found, err
	}
	lives, err := b.livesOf(reader, sightings)
	if err != nil {
		return found, err
	}
	if lives = b.nest(lives); more { // A copy whose original was not reached would pass for all that is left of it.
		lives = slices.DeleteFunc(lives, func(l *life) bool { return l.Redelivery.Group != "" })
	}
	found.More = len(lives) > maxStories || more
	audiences := audiences{}
	for _, l := range lives[max(0, len(lives)-maxStories):] {
		story, err := b.tell(reader, l, audiences)
		if err != nil {
			return found, err
		}
		found.Stories = append(found.Stories, story)
	}
	return found, nil
}

// sightingsOf returns those of the message that an offset id names, and of its copies.
func sightingsOf(reader *reader, position int64, offsetID string) (sightings []state.Sighting, err error) {
	var m *record.Message
	q, err := reader.FindByPosition(position)
	if err == nil {
		m, err = reader.Message(q.Body, q.Size)
	} else if state.IsAbsence(err) {
		m, err = reader.Settled(position) // It only supplies an id, which the index must bear out.
	}
	if state.IsAbsence(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	named := m.Head()
	id := named.Properties.Get(message.PropertyID)
	if id == "" && q.Size > 0 { // Its copies have the offset id for an id.
		sightings = append(sightings, state.Sighting{Stored: state.Stored{ID: position, Body: q.Body, Size: q.Size}, Message: named})
	}
	key := message.Key{Topic: named.FirstTopic(), Text: cmp.Or(id, offsetID)}
	more, _, err := reader.Sightings(key, func(m *record.Message) bool { return m.BornAt == named.BornAt }, maxStories)
	return append(sightings, more...), err
}

// livesOf returns one life for each message, however often it was carried forward, the oldest first.
func (b *Broker) livesOf(reader *reader, sightings []state.Sighting) (lives []*life, err error) {
	slices.SortStableFunc(sightings, func(a, b state.Sighting) int { return cmp.Compare(a.ID, b.ID) })
	for _, s := range sightings {
		if len(lives) == 0 || lives[len(lives)-1].ID != s.ID {
			lives = append(lives, new(life))
		}
		l := lives[len(lives)-1]
		if l.Sighting = s; l.mentions == nil && (s.IsHalf() || s.Due != 0 || s.Redelivery.Shelf != record.NoShelf) {
			if l.mentions, err = reader.Mentions(s.ID); err != nil {
				return nil, err
			}
		}
		if q, err := b.state.PlaceOf(&s.Message, s.Stored); err == nil {
			l.place = &q
		} else if !state.IsAbsence(err) {
			return nil, err
		}
	}
	return lives, nil
}

// nest returns the lives that are messages in their own right, with the others put in those that they stem from.
func (b *Broker) nest(lives []*life) (own []*life) {
	last := func(is func(*life) bool) *life {
		for _, l := range slices.Backward(own) {
			if is(l) {
				return l
			}
		}
		return nil
	}
	replaced := map[int64]bool{}
	for _, l := range lives {
		replaced[l.Redelivery.Replaces] = true
	}
	for _, l := range lives {
		_, isOpen := b.state.Half(l.ID)
		_, isPending := b.state.Timer(l.timer())
		tookEffect := isOpen || isPending || l.place != nil || len(l.mentions) > 0 || replaced[l.ID] || b.state.IsShelved(l.Redelivery, l.ID)
		switch {
		case !tookEffect && (l.Half.Reopens != 0 || l.Redelivery.Group != ""): // Another got there first.
			continue
		case l.Half.Reopens != 0:
			if first := last(func(other *life) bool { return other.final().ID == l.Half.Reopens }); first != nil {
				first.final().reopened = l
				continue
			}
		case l.Redelivery.Group != "":
			if origin := cmp.Or(last(l.isCopyOf), last(l.mayBeCopyOf)); origin != nil {
				origin.copies = append(origin.copies, l)
				continue
			}
		case l.IsHalf() && !tookEffect:
			if first := last(func(other *life) bool { return other.Half.Fingerprint == l.Half.Fingerprint }); first != nil {
				first.mentions = append(first.mentions, state.Mention{Position: l.ID, Record: &l.Message})
				continue
			}
		}
		own = append(own, l)
	}
	return own
}

func (l *life) timer() record.TimerRef { return record.TimerRef{Due: l.Due, ID: l.ID} }

// final returns the life in which the message may reach its queue.
func (l *life) final() *life {
	for l.reopened != nil {
		l = l.reopened
	}
	return l
}

func (l *life) isCopyOf(other *life) bool {
	_, origin, err := message.ParseOffsetID(l.Properties.Get(message.PropertyOriginID))
	return err == nil && other.final().place != nil && other.final().place.Position == origin
}

// mayBeCopyOf is for a retry that a client has sent itself, and for one whose original has expired.
func (l *life) mayBeCopyOf(other *life) bool {
	id := other.Properties.Get(message.PropertyID)
	return (other.final().place != nil || other.Redelivery.Group != "") &&
		(id == l.Properties.Get(message.PropertyID) || id == l.Properties.Get(message.PropertyOriginID))
}
