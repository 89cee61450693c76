package config

import (
	"slices"
	"testing"
	"time"
)

func load(t *testing.T, settings Settings) Broker {
	b, _, err := LoadBroker(settings)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestTimes(t *testing.T) {
	if levels := load(t, nil).DelayLevels; len(levels) != 18 || levels[2] != 10*time.Second || levels[17] != 2*time.Hour {
		t.Errorf("the default levels are %v", levels)
	}
	if got := load(t, Settings{"messageDelayLevel": "500ms  1m\t2d"}).DelayLevels; !slices.Equal(got, []time.Duration{500 * time.Millisecond, time.Minute, 48 * time.Hour}) {
		t.Errorf("got %v", got)
	}
	for value, want := range map[string]time.Duration{"48": 48 * time.Hour, "30s": 30 * time.Second, "7d": 168 * time.Hour} {
		if got := load(t, Settings{"fileReservedTime": value}).Retention.MaxAge; got != want {
			t.Errorf("%s is %v", value, got)
		}
	}
}

func TestSchedules(t *testing.T) {
	noon := time.Date(2027, 1, 2, 12, 0, 0, 0, time.Local)
	for wait, settings := range map[time.Duration]Settings{
		time.Minute:      nil,
		4 * time.Hour:    {"deleteWhen": "04;16"},
		20 * time.Hour:   {"deleteWhen": "08"},
		30 * time.Minute: {"deleteWhen": "04", "retentionSchedule": "30 * * * *"},
		2 * time.Second:  {"retentionSchedule": "@every 2s"},
	} {
		if got := load(t, settings).RetentionSchedule.Next(noon).Sub(noon); got != wait {
			t.Errorf("%v runs after %v", settings, got)
		}
	}
}
