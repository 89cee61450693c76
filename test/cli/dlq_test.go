package cli

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func keyed(key string) wire.Message {
	return wire.Message{Properties: message.Properties("").With(message.PropertyKeys, key)}
}

func (c *cluster) deadLetters(flags ...string) []admin.DeadLetterOnBroker {
	c.t.Helper()
	return decoded[[]admin.DeadLetterOnBroker](c, append([]string{"dlq", "list", group, "--limit", "0"}, flags...)...)
}

func (c *cluster) expectDeadKeys(want string, flags ...string) {
	c.t.Helper()
	var keys []string
	for _, letter := range c.deadLetters(flags...) {
		keys = append(keys, letter.Keys)
	}
	if got := strings.Join(keys, " "); got != want {
		c.t.Fatalf("%q lists %q, want %q", flags, got, want)
	}
}

// awaitLaterMillisecond returns the time at which the newest dead letter died, once that is past.
func (c *cluster) awaitLaterMillisecond() (died time.Time) {
	for _, letter := range c.deadLetters() {
		died = time.UnixMilli(max(died.UnixMilli(), letter.DiedAt))
	}
	time.Sleep(time.Until(died.Add(time.Millisecond)))
	return died
}

func TestDeadLettersAreSelectedByKeyAndTime(t *testing.T) {
	c := startCluster(t)
	c.a.bury(keyed("old"))
	died := c.awaitLaterMillisecond()
	c.b.bury(keyed("new"))

	c.expectDeadKeys("old new", "--since", "2h")
	c.expectDeadKeys("new", "--key", "new")
	c.expectDeadKeys("old", "--until", died.Format(time.RFC3339Nano))
	c.expectDeadKeys("new", "--since", died.Add(time.Millisecond).Format(time.DateTime+".000"))
	c.expectDeadKeys("", "--until", "1970-01-01T00:00:00Z")
	c.succeeds("No dead letters of billing match.", "dlq", "list", group, "--until", "1d")

	id := c.deadLetters("--key", "new")[0].MessageID
	c.succeeds("Replayed 1 dead letter.", "dlq", "replay", group, "--key", id)
	c.expectDeadKeys("old")
	retries := c.b.Read(wire.Pull{Topic: protocol.RetryPrefix + group})
	if len(retries) != 1 || retries[0].Properties.Get(message.PropertyID) != id || retries[0].Reconsumes != 0 {
		t.Errorf("the retry queue holds %+v, want a fresh %s", retries, id)
	}
}

func TestDeadLettersAreFollowedThroughPagesAndBrokers(t *testing.T) {
	c := startCluster(t)
	c.a.bury(slices.Repeat([]wire.Message{keyed("even"), keyed("odd")}, 550)...)
	c.b.bury(keyed("even"), keyed("odd"))
	if got := len(c.deadLetters()); got != 1102 {
		t.Fatalf("%d letters are listed", got)
	}
	c.succeeds(`"replayed": 551`, "dlq", "replay", group, "--key", "odd", "--json")
	c.succeeds("Purged 551 dead letters.", "dlq", "purge", group, "--yes")
	if got := c.a.MaxOffset(protocol.RetryPrefix+group, 0); got != 550 {
		t.Errorf("broker-a replayed %d", got)
	}
}

func TestPurgeTakesOnlyWhatWasConfirmed(t *testing.T) {
	c := startCluster(t)
	c.a.bury(keyed("seen"))
	c.awaitLaterMillisecond()
	c.run("n\n", 1, "Purge 1 dead letter of billing for good?", "dlq", "purge", group)
	c.fails("give --yes", "dlq", "purge", group)
	c.fails("--key is empty", "dlq", "purge", group, "--yes", "--key", "")

	purge := c.command("dlq", "purge", group)
	answer, err := purge.StdinPipe()
	rig.Must(t, err)
	question, err := purge.StderrPipe()
	rig.Must(t, err)
	rig.Must(t, purge.Start())
	_, err = bufio.NewReader(question).ReadString('?')
	rig.Must(t, err)
	c.b.bury(keyed("unseen"))
	_, err = fmt.Fprintln(answer, "y")
	rig.Must(t, err)
	rig.Must(t, purge.Wait())
	c.expectDeadKeys("unseen")
}

func TestUsersTextCannotDriveTheTerminal(t *testing.T) {
	c := startCluster(t)
	const text = "订单\x1b[2J\u009b\u202e\x7f\t\r\nend"
	m := keyed(text)
	m.Tag, c.a.ID = text, text
	c.a.JoinConsumers(group, topic, text)
	c.a.bury(m)

	const spelt = `订单\x1b[2J\u009b\u202e\x7f\t\r\nend`
	printed := c.succeeds(spelt, "dlq", "list", group) + c.succeeds(spelt, "group", "show", group) +
		c.succeeds("订单", "dlq", "list", group, "--json")
	if strings.ContainsAny(printed, "\x1b\u009b\u202e\x7f\t\r") {
		t.Errorf("printed %q", printed)
	}
	c.expectDeadKeys(text)
}
