package txn

import (
	"reflect"
	"testing"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
)

const (
	identity = 77
	grace    = 600
)

func open(table *Table, position int64, fingerprint uint64) int64 {
	id, _ := table.Open(held.Message{Body: position}, &record.Message{
		Half: record.Half{Group: "g", Identity: identity, Fingerprint: [2]uint64{fingerprint}},
	})
	return id
}

func reloaded(t *testing.T, table *Table) *Table {
	loaded := NewTable()
	if err := codec.Decode(codec.Encode(nil, table.Code), loaded.Code); err != nil || !reflect.DeepEqual(loaded, table) {
		t.Fatalf("a checkpoint gave %+v, %v; want %+v", loaded, err, table)
	}
	return loaded
}

func TestRules(t *testing.T) {
	type step struct {
		event string
		at    int64
		want  Result
	}
	for name, steps := range map[string][]step{
		"a commit happens once": {
			{"commit", 0, Committed}, {"commit", 0, Repeated}, {"check: commit", 0, Repeated}, {"rollback", 0, Contrary},
		},
		"the sender's rollback is final": {
			{"rollback", 0, RolledBack}, {"commit", 0, Contrary}, {"check: rollback", 0, Repeated},
		},
		"the sender's commit beats a check's rollback": {
			{"check: rollback", 0, Deferred}, {"check: rollback", grace - 1, Unchanged}, {"commit", 9 * grace, Committed},
		},
		"a later check's commit beats it too": {{"check: rollback", 0, Deferred}, {"check: commit", grace, Committed}},
		"only a rollback after the grace period is final": {
			{"check: rollback", 0, Deferred}, {"check: rollback", 1, Unchanged}, {"check: rollback", grace, RolledBack},
		},
		"the sender need not wait for the grace period": {{"check: rollback", 0, Deferred}, {"rollback", 1, RolledBack}},
		"a retry of the half starts over": {
			{"check: rollback", 0, Deferred}, {"retry", grace, 0}, {"check: rollback", grace, Deferred},
		},
		"a decision for another message does nothing": {{"stranger", 0, Mismatched}, {"commit", 0, Committed}},
		"a parked half can be decided":                {{"park", 0, 0}, {"commit", 0, Committed}},
	} {
		t.Run(name, func(t *testing.T) {
			table := NewTable()
			id := open(table, 100, 1)
			for _, s := range steps {
				d := map[string]*record.Decision{
					"commit":          {Half: id, Identity: identity, Commit: true},
					"rollback":        {Half: id, Identity: identity},
					"check: commit":   {Half: id, Identity: identity, Commit: true, GraceEnd: s.at + grace},
					"check: rollback": {Half: id, Identity: identity, GraceEnd: s.at + grace},
					"stranger":        {Half: id, Identity: identity + 1, Commit: true},
				}[s.event]
				switch s.event {
				case "retry":
					open(table, 200, 1)
				case "park":
					table.Change(id, func(half *Half) { half.Parked = true })
				default:
					d.By.At = s.at
					if got, _ := table.Decide(d); got != s.want {
						t.Fatalf("%+v gave %d", s, got)
					}
				}
				table = reloaded(t, table)
			}
		})
	}
}

func TestARetryIsTheSameHalfOnlyWhileItIsOpen(t *testing.T) {
	table := NewTable()
	if first, retry, other := open(table, 100, 1), open(table, 200, 1), open(table, 300, 2); first != 100 || retry != 100 || other != 300 {
		t.Fatalf("got %d, %d and %d", first, retry, other)
	}
	table.Decide(&record.Decision{Half: 100, Identity: identity, Commit: true})
	if again := open(table, 400, 1); again != 400 {
		t.Fatalf("got %d", again)
	}
}

func TestOldRollbacksAreForgottenNotTakenForCommits(t *testing.T) {
	table := NewTable()
	for id := int64(1); id <= rememberedRollbacks+1; id++ {
		table.Decide(&record.Decision{Half: open(table, id, 1), Identity: identity})
	}
	for id, want := range map[int64]Result{1: Forgotten, 2: Contrary} {
		if got, _ := table.Decide(&record.Decision{Half: id, Commit: true}); got != want {
			t.Errorf("half %d: got %d, want %d", id, got, want)
		}
	}
}

func TestFingerprint(t *testing.T) {
	base := message.Message{Topic: "t", Body: []byte("b"), Properties: "a\x011\x02b\x012\x02"}
	retry := base
	retry.QueueID, retry.BornAt, retry.Properties = 1, 1, "b\x012\x02a\x011"
	if Fingerprint(&retry) != Fingerprint(&base) {
		t.Error("a retry has another fingerprint")
	}
	for name, change := range map[string]func(*message.Message){
		"topic":          func(m *message.Message) { m.Topic = "u" },
		"body":           func(m *message.Message) { m.Body = []byte("c") },
		"flag":           func(m *message.Message) { m.Flag = 1 },
		"swapped values": func(m *message.Message) { m.Properties = "a\x012\x02b\x011" },
	} {
		other := base
		if change(&other); Fingerprint(&other) == Fingerprint(&base) {
			t.Errorf("%s makes no difference", name)
		}
	}
}

func TestOnlyARolledBackHalfIsReopenedAndOnlyOnce(t *testing.T) {
	table := NewTable()
	table.Decide(&record.Decision{Half: open(table, 100, 1), Identity: identity})
	table.Decide(&record.Decision{Half: open(table, 200, 2), Identity: identity, Commit: true})
	open(table, 300, 3)
	if !table.Reopen(100) || reloaded(t, table).Reopen(100) || table.Reopen(200) || table.Reopen(300) {
		t.Fatal("a late commit could be republished twice, or without a rollback")
	}
}
