package main

import (
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/test/rig"
)

// Every load checks its own counts against the broker's queues, so a row that has an outcome has passed.
func TestEveryRowRunsOnEscrowMQ(t *testing.T) {
	settings, err := parseFlags([]string{"-systems=escrowmq", "-warm-up=0", "-jvm-warm-up=0", "-window=100ms", "-windows=1", "-backlog=2", "-dir", t.TempDir()})
	rig.Must(t, err)
	settings.startUp = false // It would only wait.
	settings.rows = slices.Concat(headline, others, randomRows(settings.seed)[:1])

	trials, err := runTrials(t.Context(), settings)
	rig.Must(t, err)
	trial := trials[0]
	if o, measured := trial.outages[changes[0]]; !measured || o.failedSends > 0 {
		t.Errorf("%s: %+v", changes[0].name, o)
	}
	for _, r := range settings.rows {
		if o := trial.outcomes[r]; o.Messages == 0 || o.Refusals > 0 || o.Early > 0 || o.memoryBytes == 0 {
			t.Errorf("%s: %+v", r.name, o)
		}
	}
}
