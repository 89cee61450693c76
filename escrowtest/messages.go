package escrowtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"sync"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Send stores messages one after another, as another service would.
func (s *Server) Send(messages ...client.Message) {
	s.t.Helper()
	for _, m := range messages {
		_, err := s.producer.Send(s.t.Context(), m)
		s.must(err)
	}
}

// Messages returns all that has entered a topic's queues, in the order of sending. Like WaitDrained, it waits for open halves.
func (s *Server) Messages(topic string) (all []*client.Delivery) {
	s.t.Helper()
	var mu sync.Mutex
	config := client.Consumer{Group: "escrowtest-" + rand.Text(), Topics: client.Topics{topic: {}}}
	stop := s.start(func(ctx context.Context) error {
		return s.client.Consume(ctx, config, func(_ context.Context, d *client.Delivery) error {
			mu.Lock()
			defer mu.Unlock()
			all = append(all, d)
			return nil
		})
	})
	s.WaitDrained(config.Group)
	stop()
	slices.SortFunc(all, func(a, b *client.Delivery) int {
		return cmp.Or(a.SentAt().Compare(b.SentAt()), cmp.Compare(a.ID(), b.ID()))
	})
	return all
}

// DeadLetters returns a consumer group's.
func (s *Server) DeadLetters(group string) (letters []admin.DeadLetter) {
	s.t.Helper()
	for next := (&protocol.DeadLetterQuery{Group: group}); next != nil; {
		var page protocol.DeadLetterPage
		s.must(protocol.AskOnce(s.t.Context(), remoting.Dialer{}, s.broker, remoting.NewRequest(protocol.ListDeadLetters, protocol.EncodeBody(next)), &page))
		letters, next = append(letters, page.Letters...), page.Next
	}
	return letters
}
