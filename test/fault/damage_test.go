package fault

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// The victim is the first message of its queue. These mark the bytes to flip.
const (
	inBody     = "the victim's body"
	inProperty = "1050.00"
)

var namesPosition = regexp.MustCompile(`(position|byte)[ =]\d+`)

// storeVictim sends the victim, as a transaction if it is a half, and then so many bytes of other messages.
func storeVictim(t *testing.T, server *rig.Server, half bool, followingBytes int) {
	t.Helper()
	client := wire.Dial(t, server.BrokerAddr)
	victim := wire.Message{Topic: topic, Group: group, Body: inBody, Properties: message.Properties("").With("amount", inProperty)}
	if half {
		client.Do(client.SendHalf(victim).Commit())
	} else {
		client.Send(victim)
	}
	for range followingBytes / 1000 {
		client.Send(wire.Message{Topic: topic, Body: strings.Repeat("x", 1000)})
	}
}

// pullError returns the error that a pull of the victim must get.
func pullError(t *testing.T, server *rig.Server) string {
	t.Helper()
	pulled := wire.Dial(t, server.BrokerAddr).Pull(wire.Pull{Topic: topic})
	if pulled.Code != protocol.SystemError || len(pulled.Messages) > 0 {
		t.Fatalf("a pull of the damaged message got code %d and %d messages: %s", pulled.Code, len(pulled.Messages), pulled.Remark)
	}
	return pulled.Remark
}

func wantFileAndPosition(t *testing.T, report, segment string) {
	t.Helper()
	rig.WantMention(t, report, filepath.Base(segment))
	if !namesPosition.MatchString(report) {
		t.Fatalf("no position is named in: %s", report)
	}
}

// wantStartOrPullToFail asserts that damage is reported at one of the two moments at which it can be found.
func wantStartOrPullToFail(t *testing.T, server *rig.Server, segment string) {
	t.Helper()
	if err := server.Start(); err != nil {
		wantFileAndPosition(t, rig.Refusal(t, err), segment)
	} else {
		wantFileAndPosition(t, pullError(t, server), segment)
	}
}

func TestFlippedByteInASealedSegment(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		text string
		half bool
	}{
		"in a body":           {text: inBody},
		"in a property":       {text: inProperty},
		"in a committed half": {text: inProperty, half: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := startServer(t, rig.Eventful)
			storeVictim(t, server, test.half, 4*rig.SmallSegment)
			rig.Must(t, server.Stop())
			segment := server.Flip(t, test.text)

			rig.Must(t, server.Start())
			wantFileAndPosition(t, pullError(t, server), segment)
			client := wire.Dial(t, server.BrokerAddr)
			last := client.Send(wire.Message{Topic: topic, Body: "still serving"})
			if got := client.Read(wire.Pull{Topic: topic, Offset: 1}); int64(len(got)) != last.QueueOffset {
				t.Fatalf("%d of the %d undamaged messages can be read", len(got), last.QueueOffset)
			}

			// A rebuild must not pass over it either.
			rig.Must(t, server.Stop())
			harmAllButTheLog(t, server, os.RemoveAll)
			wantStartOrPullToFail(t, server, segment)
		})
	}
}

func TestFlippedByteInTheOpenSegment(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		end            func(*rig.Server) error
		followingBytes int
	}{
		"in the last write before SIGTERM": {(*rig.Server).Stop, 0},
		// After a kill, damage to the very last write cannot be told from a torn write.
		"in the last write but one before a kill": {(*rig.Server).Kill, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := startServer(t, rig.Eventful)
			storeVictim(t, server, false, test.followingBytes)
			rig.Must(t, test.end(server))
			wantStartOrPullToFail(t, server, server.Flip(t, inProperty))
		})
	}
}

func TestMissingSegmentIsNotPassedOver(t *testing.T) {
	t.Parallel()
	server := startServer(t, rig.Eventful)
	storeVictim(t, server, false, 4*rig.SmallSegment)
	rig.Must(t, server.Stop())
	rig.Must(t, os.Remove(server.Segments(t)[1]))
	harmAllButTheLog(t, server, os.RemoveAll)
	rig.WantMention(t, rig.Refusal(t, server.Start()), ".log")
}
