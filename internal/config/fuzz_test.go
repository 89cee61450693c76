package config_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/moment"
	"github.com/escrowmq/escrowmq/test/fuzzing"
)

func FuzzSettings(f *testing.F) {
	keys := append(config.BrokerKeys(), "")
	add := func(key string, values ...string) {
		for _, value := range values {
			f.Add(uint8(slices.Index(keys, key)), value)
		}
	}
	for _, key := range config.BrokerKeys() {
		shown, _ := config.Reread(key, "")
		add(key, shown)
	}
	add("deleteWhen", "1h30m", "7d", "04;16", "2026-03-01T14:30:00+01:00", "2026-03-01 14:30", "start")
	add("namesrvAddr", "127.0.0.1:9876;[::1]:9876", ",\n127.0.0.1:9876")       // The line end was once part of the host.
	add("retentionSchedule", "CRON_TZ=UTC 0 4 * * 1-5", "@every 1h", "TZ=UTC") // The last once caused a panic.
	add("", "brokerNmae")

	f.Fuzz(func(t *testing.T, selector uint8, value string) {
		key := cmp.Or(keys[int(selector)%len(keys)], value)
		var (
			shown string
			err   error
		)
		if fuzzing.InProportion(t, len(key)+len(value), func() { shown, err = config.Reread(key, value) }); err == nil && shown != "" {
			if again, err := config.Reread(key, shown); err != nil || again != shown {
				t.Fatalf("it is shown as %q, and that as %q, %v", shown, again, err)
			}
		}
		checkTimes(t, value)
	})
}

func checkTimes(t *testing.T, text string) {
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	at, err := moment.ParsePlace(text, now)
	if err == nil && at.Year() > 1 && at.Year() < 9999 && at.UnixMilli() != 0 {
		shown := moment.Format(at.UnixMilli())
		if again, err := moment.Parse(shown, now.Local()); err != nil || moment.Format(again.UnixMilli()) != shown {
			t.Fatalf("%s comes back as %v, %v", shown, again, err)
		}
	}
	if age, err := config.ParseDuration(text); err == nil {
		shown := moment.FormatSpan(age.Milliseconds())
		if again, err := config.ParseDuration(shown); err != nil || again != age.Truncate(time.Millisecond) || !at.Equal(now.Add(-age)) {
			t.Fatalf("%v is %v ago, and comes back from %s as %v, %v", at, age, shown, again, err)
		}
	}
}
