package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/config"
)

// timeLayouts are read as local time unless they have a zone.
var timeLayouts = []string{
	time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly,
}

// parseTime reads a moment, or an age that counts back from now.
func parseTime(text string, now time.Time) (time.Time, error) {
	if age, err := config.ParseDuration(text); err == nil {
		return now.Add(-age), nil
	}
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil && !t.IsZero() {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 2026-03-01T14:30:00Z, '2026-03-01 14:30' or, for an age, 2h", text)
}

// formatTime writes epoch milliseconds as a local time that parseTime reads back exactly.
func formatTime(millis int64) string { return time.UnixMilli(millis).Format(time.DateTime + ".000") }

// formatMillis writes a duration without its empty units: 1h rather than 1h0m0s.
func formatMillis(millis int64) string {
	text := (time.Duration(millis) * time.Millisecond).String()
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
}
