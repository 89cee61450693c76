package scale

import (
	"os"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/test/rig"
)

func TestARestartAfterAKillOnTenGibibytes(t *testing.T) {
	s := newScene(t, nil)
	s.createTopics("orders")
	sent := s.sendMany(10<<30/len(filler), func(i int) client.Message { return numbered("orders", i, len(filler)) }).count

	// A start has most to replay when the open segment is nearly full of small messages.
	for sealed := len(s.server.Segments(t)); ; {
		sent += s.sendMany(20_000, series("orders", sent)).count
		segments := s.server.Segments(t)
		open, err := os.Stat(segments[len(segments)-1])
		if rig.Must(t, err); len(segments) > sealed && open.Size() > 240*mebibyte {
			break
		}
	}
	took := s.crash()
	report(t, took < 2*time.Second, "2 s", "serving after %v, on %.1f GiB with nothing cached", took.Round(time.Millisecond), s.storeMiB()/1024)
	s.wantEachOnce(sent, "orders")
}
