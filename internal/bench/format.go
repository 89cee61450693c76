package bench

import (
	"math"
	"strconv"
	"time"
)

// NoFigure stands in a table for what was not measured.
const NoFigure = "-"

// FormatCount rounds n, which must not be negative, and groups its digits: 12,345.
func FormatCount(n float64) string {
	digits := strconv.FormatFloat(n, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// FormatPercent writes a fraction as a whole percentage.
func FormatPercent(fraction float64) string { return FormatCount(100*fraction) + "%" }

// FormatDuration writes d to three digits in the unit that suits it, and zero as NoFigure.
func FormatDuration(d time.Duration) string {
	if d == 0 {
		return NoFigure
	}
	unit, name := time.Microsecond, " µs"
	if d >= time.Second {
		unit, name = time.Second, " s"
	} else if d >= time.Millisecond {
		unit, name = time.Millisecond, " ms"
	}
	value := float64(d) / float64(unit)
	decimals := 2 - int(math.Log10(min(max(value, 1), 100)))
	return strconv.FormatFloat(value, 'f', decimals, 64) + name
}
