package store

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/storetool"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestDump(t *testing.T) {
	t.Parallel()
	const hostile = "\x1b[2J\u202e\nforged"
	server := newServer(t, rig.Eventful)
	client, dir := start(t, server), server.StoreDir
	victim := client.Send(wire.Message{Topic: topic, Body: "victim"})
	half := client.SendHalf(wire.Message{Topic: topic, Group: group, Body: hostile, Tag: hostile})
	client.Do(half.Commit())
	rig.Must(t, server.Stop())

	for _, format := range []string{"--json=false", "--json"} {
		if out, _ := escrowmq(t, 0, "store", "dump", dir, format); strings.ContainsAny(out, "\x1b\u202e") || strings.Contains(out, "\nforged") {
			t.Errorf("a sender's text gets through: %q", out)
		}
	}
	if out, _ := escrowmq(t, 0, "store", "dump", dir, "--type", "decision"); strings.Count(out, "\n") != 1 ||
		!strings.Contains(out, fmt.Sprint("Decision Half=", half.Position)) {
		t.Errorf("the decisions are: %s", out)
	}
	position := fmt.Sprint(half.Position)
	item := asJSON[struct{ Fields struct{ Body []byte } }](t, 0, "store", "dump", dir, "--from", position, "--to", position)
	if string(item.Fields.Body) != hostile {
		t.Errorf("the body at position %s is %q", position, item.Fields.Body)
	}
	fails(t, "the types are Message, Decision", "store", "dump", dir, "--type", "massage")

	segment := server.Flip(t, "victim")
	damage := asJSON[storetool.Verdict](t, 1, "store", "verify", dir).Damage
	if len(damage) != 1 || damage[0].File != segment || damage[0].Position > victim.Position || damage[0].End <= victim.Position {
		t.Errorf("verify found %+v, want position %d of %s", damage, victim.Position, segment)
	}
	out, _ := escrowmq(t, 1, "store", "dump", dir)
	_, afterDamage, _ := strings.Cut(out, filepath.Base(segment))
	rig.WantMention(t, afterDamage, "Decision")
	rig.WantMention(t, rig.Refusal(t, server.Start()), "escrowmq store verify")
}
