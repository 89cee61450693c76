package scale

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func topicName(i int) string { return fmt.Sprintf("topic-%03d", i%1000) }

// fillShop stores 10 million messages of 1 KiB in 1,000 topics of 8 queues, which 1,000 groups lag in,
// and 200,000 timers, 20,000 open halves and 10,000 dead letters.
func (s *scene) fillShop() {
	for i := range 1000 {
		s.CreateTopic(topicName(i), 8, protocol.PermReadWrite)
	}
	for i := range 20_000 {
		m := wire.Message{Topic: topicName(i), Group: "checkout"}.With(message.PropertyKeys, fmt.Sprint("open-", i))
		if s.SendHalf(m); i%2 == 0 {
			sent := s.Send(m.With(message.PropertyKeys, fmt.Sprint("dead-", i)))
			s.Do(wire.SendBack{Topic: m.Topic, Group: "group-0", Position: sent.Position, Level: wire.NoRetry}.Request())
		}
	}
	body := randomBody(1024)
	s.sendMany(10_200_000, func(i int) client.Message {
		m := client.Message{Topic: topicName(i), Body: body, Keys: []string{fmt.Sprint("order-", i), fmt.Sprint("shop-", i%7)}}
		if i%51 == 0 {
			m.Delay = 24 * time.Hour
		}
		return m
	})
	for i := range 8000 {
		s.Do(wire.WriteOffset(fmt.Sprint("group-", i/8), topicName(i/8), int32(i%8), int64(i%1100)))
	}
}

func TestPagesAndListingsOnALargeStore(t *testing.T) {
	s := newScene(t, rig.Settings{"transactionTimeOut": "3600000"})
	s.fillShop()
	binary, err := rig.Binary()
	rig.Must(t, err)
	answer := func(question string) ([]byte, error) {
		if !strings.HasPrefix(question, "/") {
			return exec.CommandContext(t.Context(), binary, append(strings.Fields(question), "-n", s.server.NameServerAddr)...).CombinedOutput()
		}
		response, err := http.Get("http://" + s.server.HTTPAddr + question)
		if err != nil {
			return nil, err
		}
		page, err := io.ReadAll(response.Body)
		return page, errors.Join(err, response.Body.Close())
	}
	for _, asked := range [][2]string{
		{"/", "Busiest topics"}, {"/cluster", "master"}, {"/topics?page=20", "topic-999"}, {"/topic?name=topic-500", "group-500"},
		{"/groups", "group-0"}, {"/group?name=group-500", "topic-500"}, {"/messages?topic=topic-123", "order-10199123"},
		{"/messages?key=order-1234", "Entered queue"}, {"/messages?key=shop-3", "Older messages"}, {"/transactions", "open-49"},
		{"/transactions?key=open-19999", "topic-999"}, {"/timers", "order-51"}, {"/timers?key=order-5100", "topic-100"},
		{"/dead-letters", "10,000"}, {"/dead-letters?group=group-0", "dead-0"}, {"/dead-letters?group=group-0&key=dead-19998", "topic-998"},
		{"/metrics", "group-999"},
		{"topic list", "topic-999"}, {"topic show topic-500", "group-500"}, {"group list", "group-999"}, {"group lag group-7", "topic-007"},
		{"trace order-7654321", "queued"}, {"trace open-5", "half message"}, {"trace dead-10", "dead letter"}, {"trace shop-5 --topic topic-005", "queued"},
		{"message get order-42", "topic-042"}, {"message list topic-321 --until 10s", "order-"}, {"txn list", "open-999"},
		{"txn list --key open-777", "topic-777"}, {"timer list --topic topic-051", "order-51"}, {"dlq list group-0", "dead-0"},
		{"doctor --patience 1h", "dead letters"}, {"cluster status", "master"},
	} {
		var took [3]time.Duration
		for i := range took {
			began := time.Now()
			got, err := answer(asked[0])
			if took[i] = time.Since(began).Round(time.Millisecond); err != nil || !strings.Contains(string(got), asked[1]) {
				t.Fatalf("%s: %v; want %q in: %.2000s", asked[0], err, asked[1], got)
			}
		}
		t.Logf("%-45s first %6v, then %6v", asked[0], took[0], max(took[1], took[2]))
	}
}
