// Package moment reads and writes times as operators type them.
package moment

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

// Parse reads a moment, or an age that counts back from now.
func Parse(text string, now time.Time) (time.Time, error) {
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

// ParsePlace is Parse for a place in a topic, which may also be "start" or "end". It returns the zero time for the end.
func ParsePlace(text string, now time.Time) (time.Time, error) {
	switch text = strings.TrimSpace(text); text {
	case "start":
		return time.UnixMilli(1), nil
	case "end":
		return time.Time{}, nil
	default:
		return Parse(text, now)
	}
}

// Format writes epoch milliseconds as a local time that Parse reads back exactly, or 0 as nothing.
func Format(millis int64) string {
	if millis == 0 {
		return ""
	}
	return time.UnixMilli(millis).Format(time.DateTime + ".000")
}

// FormatSpan writes a duration without its empty units: 1h rather than 1h0m0s.
func FormatSpan(millis int64) string {
	text := (time.Duration(millis) * time.Millisecond).String()
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
}
