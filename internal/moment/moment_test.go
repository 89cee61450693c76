package moment

import (
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 8, 12, 0, 0, 0, time.FixedZone("", 8*60*60))
	for text, want := range map[string]string{
		"2h":                      "2026-03-08T02:00:00Z",
		"7d":                      "2026-03-01T04:00:00Z",
		"2026-03-01T14:30:00Z":    "2026-03-01T14:30:00Z",
		"2026-03-01 14:30":        "2026-03-01T06:30:00Z",
		"2026-03-01T14:30:05":     "2026-03-01T06:30:05Z",
		"2026-03-01 14:30:05.125": "2026-03-01T06:30:05.125Z",
		"2026-03-01":              "2026-02-28T16:00:00Z",
	} {
		if got, err := Parse(text, now); err != nil || got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%s is %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"yesterday", "-2h", "14:30", "2026-13-01", "0001-01-01T00:00:00Z"} {
		if got, err := Parse(text, now); err == nil {
			t.Errorf("%s was read as %v", text, got)
		}
	}
}

func TestFormatMillis(t *testing.T) {
	for millis, want := range map[int64]string{0: "0s", 250: "250ms", 10_000: "10s", 600_000: "10m", 3_600_000: "1h", 5_400_000: "1h30m"} {
		if got := FormatSpan(millis); got != want {
			t.Errorf("%d is %s, want %s", millis, got, want)
		}
	}
}
