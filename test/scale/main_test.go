package scale

import (
	"crypto/rand"
	"testing"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/test/optional"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestMain(m *testing.M) { optional.Main(m, "minutes and gigabytes") }

// scene is a server with a wire and an SDK client.
type scene struct {
	*wire.Client
	t      *testing.T
	server *rig.Server
	mq     *client.Client
}

func newScene(t *testing.T, settings rig.Settings) *scene {
	server, err := rig.ForTest(t).Serve(settings)
	rig.Must(t, err)
	rig.Must(t, server.Start())
	mq, err := client.New(client.Config{NameServers: []string{server.NameServerAddr}})
	rig.Must(t, err)
	return &scene{Client: wire.Dial(t, server.BrokerAddr), t: t, server: server, mq: mq}
}

func randomBody(bytes int) []byte {
	body := make([]byte, bytes)
	_, _ = rand.Read(body) // It never fails.
	return body
}

// sendMany returns once so many messages are stored.
func (s *scene) sendMany(count int, nth func(int) client.Message) {
	producer, pending := s.mq.NewProducer(), make(chan *client.Pending, 8192)
	go func() {
		defer close(pending)
		for i := range count {
			pending <- producer.SendAsync(s.t.Context(), nth(i))
		}
	}()
	for p := range pending {
		_, err := p.Wait()
		rig.Must(s.t, err)
	}
	rig.Must(s.t, producer.Close(s.t.Context()))
}
