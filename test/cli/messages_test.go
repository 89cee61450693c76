package cli

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestSentLinesAreConsumedWithFilters(t *testing.T) {
	c := startCluster(t)
	c.run("\ufeffone\r\n\r\n二\nthree", 0, "Stored 3 messages.", "send", topic, "--order-key", "k", "--tag", "plain")
	c.succeeds("at offset", "send", topic, "big", "--tag", "paid", "-p", "amount=250", "--key", "o-1")
	c.succeeds("due at", "send", topic, "later", "--delay", "1h")
	c.succeeds("Stored the half message", "send", topic, "undecided", "--half", "shop")
	c.wantOpen(1, "--group", "shop")

	for want, flags := range map[string][]string{
		"one\n二\nthree\n": {"--tags", "plain || other"}, "big\n": {"--sql", "amount > 100"}, "one\n": {"--tags", "plain", "--count", "1"},
		"": {"--since", time.Now().Add(time.Minute).Format(time.RFC3339)},
	} {
		if got := c.succeeds("", append([]string{"consume", topic, "--to-end", "--raw"}, flags...)...); got != want {
			t.Errorf("%q gives %q", flags, got)
		}
	}
	c.succeeds("tag=paid  keys=o-1  big", "consume", topic, "--from-start", "--count", "4")
	c.succeeds(`"body":"big"}`, "consume", topic, "--to-end", "--json")
	c.succeeds("There are no consumer groups", "group", "list")
	c.fails("no broker has the topic", "consume", "ordres")
	c.fails("at character 9", "consume", topic, "--sql", "amount >")
	c.run("fine\n", 1, "may have only", "send", "no such")
}

func TestConsumeGoesOnThroughARestart(t *testing.T) {
	c := startCluster(t)
	c.a.Send(order("before"))
	tail := c.command("consume", topic, "--from-start", "--raw", "--count", "2")
	out, err := tail.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, tail.Start())
	lines := bufio.NewScanner(out)
	lines.Scan()
	first := lines.Text()
	rig.Must(t, c.a.server.Stop())
	rig.Must(t, c.a.server.Start())
	wire.Dial(t, c.a.server.BrokerAddr).Send(order("after"))
	if lines.Scan(); first != "before" || lines.Text() != "after" {
		t.Errorf("got %q and %q", first, lines.Text())
	}
	rig.Must(t, tail.Wait())
}

func TestLongBinaryBodyComesBackWhole(t *testing.T) {
	c := startCluster(t)
	body, path := []byte(strings.Repeat("\xff\x00"+rand.Text(), 10_000)), filepath.Join(t.TempDir(), "body")
	rig.Must(t, os.WriteFile(path, body, 0o600))
	c.succeeds("Stored", "send", topic, "--file", path, "--key", "o-1", "-p", "colour=blue")
	rig.WantMention(t, c.succeeds("colour=blue", "message", "get", "o-1"), "--raw prints all of it")
	if got := c.succeeds("", "message", "get", "o-1", "--raw"); got != string(body) {
		t.Errorf("got %d bytes of %d", len(got), len(body))
	}
	c.succeeds("Stored", "send", topic, "again", "--key", "o-1")
	c.fails("2 messages have that key", "message", "get", "o-1", "--raw")
}

func TestMessagesAndTimersAreListedThroughPagesAndBrokers(t *testing.T) {
	c := startCluster(t)
	for i := range 450 {
		c.a.Send(order(fmt.Sprint("a", i)))
		c.a.Send(order(fmt.Sprint("a", i)).After(time.Duration(1000-i) * time.Hour))
	}
	all := decoded[[]admin.Message](c, "message", "list", topic, "--limit", "0")
	if len(all) != 450 || !slices.IsSortedFunc(all, func(a, b admin.Message) int { return int(*b.Offset - *a.Offset) }) {
		t.Fatalf("%d messages are listed, or out of order", len(all))
	}
	c.b.Send(order("b"))
	c.b.Send(order("b").After(time.Hour))
	c.succeeds("There are more than these 20", "message", "list", topic)
	at := time.UnixMilli(all[300].StoredAt).Format(time.RFC3339Nano)
	want := slices.DeleteFunc(slices.Clone(all), func(m admin.Message) bool { return m.StoredAt != all[300].StoredAt })
	if got := decoded[[]admin.Message](c, "message", "list", topic, "--since", at, "--until", at, "--limit", "0"); len(got) != len(want) || got[0].Keys != want[0].Keys {
		t.Errorf("one millisecond has %+v", got)
	}
	if timers := decoded[[]admin.Message](c, "timer", "list", "--limit", "0"); len(timers) != 451 || timers[0].Keys != "b" || timers[450].Keys != "a0" {
		t.Errorf("%d timers are listed, or out of order", len(timers))
	}
	c.succeeds("orders has", "topic", "create", topic, "--queues", "1")
	c.succeeds("quiet has", "topic", "create", "quiet")
	c.succeeds("No pending timer matches.", "timer", "list", "--topic", "quiet")
	c.succeeds("a17", "timer", "list", "--topic", topic, "--key", "a17")
}

func TestFilterIsTriedOut(t *testing.T) {
	c := startCluster(t)
	c.succeeds("It is valid.", "filter", "test", "a > 1")
	c.fails("not a valid SQL92", "filter", "test", "a >")
	c.succeeds("The message matches.", "filter", "test", "a > 1 AND TAGS = 'x'", "-p", "a=2", "--tag", "x")
	c.succeeds("does not match", "filter", "test", "--tags", "y || z", "--tag", "x")
	c.a.Send(order("o-1").With("a", "two"))
	c.succeeds("cannot be evaluated", "filter", "test", "a > 1", "--topic", topic)
}
