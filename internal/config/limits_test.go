package config

import "testing"

func TestLimitsFollowTheMemoryAndTheDescriptorsUnlessTheyAreSet(t *testing.T) {
	for _, c := range []struct {
		settings               Settings
		memory, files          int64
		connections, heldPulls int
	}{
		{nil, 256 << 20, 65536, 8192, 32768},
		{nil, 64 << 30, 1 << 20, 100_000, 500_000},
		{nil, 256 << 20, 1024, 256, 32768},
		{Settings{"memoryLimitBytes": "268435456"}, 64 << 30, 65536, 8192, 32768},
		{Settings{"maxConnections": "7", "maxHeldPulls": "9"}, 64 << 30, 65536, 7, 9},
	} {
		b := load(t, c.settings)
		if b.Fit(c.memory, c.files); b.Capacity.Connections != c.connections || b.Limits.HeldPulls != c.heldPulls {
			t.Errorf("%+v gave %+v and %+v", c, b.Capacity, b.Limits)
		}
	}
}
