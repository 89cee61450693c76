package failover

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/test/rig/load"
)

// The kinds of event.
const (
	began = "began"
	ended = "ended"
	lost  = "lost" // the consumer's process is gone
)

// event is a step of an orderly consumer's handler.
type event struct {
	consumer, kind string
	queue          int
	offset         int64
}

// journal is the path of a file that several processes append events to. That orders them without a clock.
type journal string

func (j journal) add(e event) {
	file, err := os.OpenFile(string(j), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err == nil {
		_, err = fmt.Fprintln(file, e.consumer, e.kind, e.queue, e.offset)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		panic(err)
	}
}

// handling is how far each queue has been handled.
type handling [load.Queues]queueHandling

type queueHandling struct {
	last event
	next int64 // the first offset that nobody has finished
}

// check returns how far the queues have got, or the first event that gave one two handlers or broke its order.
func (j journal) check() (h handling, _ error) {
	text, err := os.ReadFile(string(j))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return h, err
	}
	for line := range strings.Lines(string(text[:strings.LastIndexByte(string(text), '\n')+1])) {
		var e event
		if _, err := fmt.Sscan(line, &e.consumer, &e.kind, &e.queue, &e.offset); err != nil {
			return h, err
		}
		if err := h.follow(e); err != nil {
			return h, err
		}
	}
	return h, nil
}

// follow lets a queue's new owner repeat what the last one had not committed, but nobody skip or swap messages.
func (h *handling) follow(e event) error {
	switch q := &h[e.queue]; {
	case e.kind == lost:
		for id := range h {
			if h[id].last.consumer == e.consumer {
				h[id].last.kind = lost
			}
		}
	case e.kind == ended:
		q.last, q.next = e, max(q.next, e.offset+1)
	case q.last.kind == began:
		return fmt.Errorf("a queue has two handlers at once: %+v and %+v", q.last, e)
	case e.offset > q.next || e.consumer == q.last.consumer && e.offset != q.last.offset+1:
		return fmt.Errorf("a queue is out of order: %+v follows %+v", e, q.last)
	default:
		q.last = e
	}
	return nil
}

func TestJournalFindsOverlapsAndDisorder(t *testing.T) {
	const start = "a began 0 0\na ended 0 0\na began 0 1\n"
	for rest, fault := range map[string]string{
		"a ended 0 1\nb began 0 0\nb ended 0 0\nb began 0 1\n": "",
		"b began 1 0\na lost 0 0\nb began 0 1\n":               "",
		"b began 0 1\n":                                        "two handlers",
		"a lost 0 0\nb began 0 2\n":                            "out of order",
		"a ended 0 1\na began 0 0\n":                           "out of order",
	} {
		path := filepath.Join(t.TempDir(), "journal")
		if err := os.WriteFile(path, []byte(start+rest), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := journal(path).check(); (err == nil) != (fault == "") || err != nil && !strings.Contains(err.Error(), fault) {
			t.Errorf("the journal %q gives %v, want %q", start+rest, err, fault)
		}
	}
}
