package bench

import (
	"testing"
	"time"
)

func TestFormats(t *testing.T) {
	for want, got := range map[string]string{
		"999":       FormatCount(999.4),
		"1,000":     FormatCount(999.6),
		"1,234,567": FormatCount(1234567),
		"25%":       FormatPercent(0.251),
		NoFigure:    FormatDuration(0),
		"0.75 µs":   FormatDuration(750),
		"12.3 µs":   FormatDuration(12345),
		"123 ms":    FormatDuration(123456 * time.Microsecond),
		"1.50 s":    FormatDuration(1500 * time.Millisecond),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
