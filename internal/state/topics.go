package state

import (
	"errors"
	"slices"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// ErrOpenHalves is the outcome of deleting a topic that a transaction may yet commit a message to.
var ErrOpenHalves = errors.New("it has transactions that are not decided")

var errImpossibleTopic = errors.New("it has no name, or a number of queues that no topic can have")

func (s *State) applyTopic(r *record.Topic) error {
	if !topic.CanHold(r.Topic) {
		return errImpossibleTopic
	}
	s.groups.StartIn(r.Name, s.topics.Apply(r, s.queues.NewQueue), &s.topics)
	s.topics.Fit(r.Name, s.hasMessages)
	s.effects.Rerouted = append(s.effects.Rerouted, r.Name)
	return nil
}

func (s *State) hasMessages(queue consumequeue.ID) bool {
	oldest, end := s.bounds(queue)
	return oldest < end
}

// refit keeps a topic that has shrunk from stranding messages: its routes list a queue for as long as that has any.
func (s *State) refit(t *topic.Topic) {
	if int(t.ReadQueues) < len(t.Queues) && s.topics.Fit(t.Name, s.hasMessages) {
		s.effects.Rerouted = append(s.effects.Rerouted, t.Name)
	}
}

func (s *State) applyDeleteTopic(r *record.DeleteTopic) error {
	t := s.topics.Get(r.Name)
	if t == nil {
		return nil
	}
	for _, half := range s.halves.All() {
		if t.Has(half.Queue) {
			return ErrOpenHalves
		}
	}
	s.groups.Forget(t)
	s.topics.Delete(t)
	var dropped []record.TimerRef
	for pending := range s.timers.All() {
		if !s.topics.Has(pending.Queue) {
			dropped = append(dropped, pending.TimerRef)
		}
	}
	for _, ref := range dropped {
		s.timers.Remove(ref)
	}
	s.effects.Rerouted = append(s.effects.Rerouted, r.Name)
	return nil
}

// Topic returns a topic, or nil.
func (s *State) Topic(name string) *topic.Topic {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.topics.Get(name)
}

// Topics returns every topic, in no order.
func (s *State) Topics() []*topic.Topic {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(s.topics.All())
}

// Route returns what a topic's routes are made from, if it exists.
func (s *State) Route(name string) (protocol.Topic, bool) {
	if t := s.Topic(name); t != nil {
		return t.Routed(), true
	}
	return protocol.Topic{}, false
}

// Routes is Route for every topic, in no order.
func (s *State) Routes() (routes []protocol.Topic) {
	for _, t := range s.Topics() {
		routes = append(routes, t.Routed())
	}
	return routes
}
