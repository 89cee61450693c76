package main

import (
	"testing"

	"github.com/escrowmq/escrowmq/test/rig"
)

// Every load checks its own counts against the broker's queues, so a row that has an outcome has passed.
func TestEveryRowRunsOnEscrowMQ(t *testing.T) {
	settings, err := parseFlags([]string{"-warm-up=0", "-window=100ms", "-windows=1", "-backlog=2", "-dir", t.TempDir()})
	rig.Must(t, err)
	settings.startUp = false       // It would only wait.
	settings.changes = changes[:1] // After a kill, so would the producer, for its next route.

	trial := newTrial(settings, escrowMQ)
	rig.Must(t, trial.run(t.Context()))
	if o, measured := trial.outages[changes[0]]; !measured || o.failedSends > 0 {
		t.Errorf("%s: %+v", changes[0].name, o)
	}
	for _, r := range rows {
		if o := trial.outcomes[r]; o.Messages == 0 || o.Refusals > 0 || o.Early > 0 || o.memoryBytes == 0 {
			t.Errorf("%s: %+v", r.name, o)
		}
	}
}
