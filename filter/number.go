package filter

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
)

// Properties are read as numbers by Java's rules, since RocketMQ's verdicts depend on them.
// strconv allocates whenever it fails, so it is given only what it will accept.

// parseInteger reads an optional sign and then digits, which may be those of any script.
func parseInteger(s string) (int64, bool) {
	digits, negative := cutSign(s)
	var size uint64
	for _, r := range digits {
		digit, ok := digitValue(r)
		if !ok || size > math.MaxInt64/10 {
			return 0, false
		}
		size = size*10 + digit
	}
	if negative {
		return -int64(size), digits != "" && size <= -math.MinInt64
	}
	return int64(size), digits != "" && size <= math.MaxInt64
}

func digitValue(r rune) (uint64, bool) {
	for _, digits := range unicode.Digit.R16 { // ASCII's come first.
		if rune(digits.Lo) <= r && r <= rune(digits.Hi) {
			return uint64(r - rune(digits.Lo)), true
		}
	}
	return 0, false
}

func cutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '+' || s[0] == '-') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

// parseFloat reads a decimal or hexadecimal float, NaN or Infinity. It allows a sign, a final
// d or f, and spaces and control characters around it. What is too large is infinite.
func parseFloat(s string) (float64, bool) {
	s, negative := cutSign(strings.TrimFunc(s, func(r rune) bool { return r <= ' ' }))
	f, ok := parseUnsignedFloat(s)
	if negative {
		f = -f
	}
	return f, ok
}

func parseUnsignedFloat(s string) (float64, bool) {
	switch {
	case s == "NaN":
		return math.NaN(), true
	case s == "Infinity":
		return math.Inf(1), true
	case s != "" && (lower(s[len(s)-1]) == 'd' || lower(s[len(s)-1]) == 'f'):
		s = s[:len(s)-1]
	}
	parts, ok := splitFloat(s)
	if !ok {
		return 0, false
	}
	if parts.overflows() {
		return math.Inf(1), true
	}
	f, _ := strconv.ParseFloat(s, 64)
	return f, true
}

// floatParts is a float as it is written.
type floatParts struct {
	hex             bool
	whole, fraction string
	exponent        int // of ten, or if hex of two
}

func splitFloat(s string) (parts floatParts, ok bool) {
	inDigits, marker := isDigit, byte('e')
	if parts.hex = len(s) > 1 && s[0] == '0' && lower(s[1]) == 'x'; parts.hex {
		s, inDigits, marker = s[2:], isHexDigit, 'p'
	}
	size := span(s, inDigits)
	parts.whole, s = s[:size], s[size:]
	if rest, found := strings.CutPrefix(s, "."); found {
		size = span(rest, inDigits)
		parts.fraction, s = rest[:size], rest[size:]
	}
	if parts.whole == "" && parts.fraction == "" || exponentSize(s, marker) != len(s) {
		return parts, false
	}
	if s == "" {
		return parts, !parts.hex
	}
	digits, negative := cutSign(s[1:])
	for i := range len(digits) {
		parts.exponent = min(parts.exponent*10+int(digits[i]-'0'), 1<<24) // More than any digits can offset.
	}
	if negative {
		parts.exponent = -parts.exponent
	}
	return parts, true
}

// exponentSize returns the size of the exponent, such as "e-3", with which s begins, or 0.
func exponentSize(s string, marker byte) int {
	if s == "" || lower(s[0]) != marker {
		return 0
	}
	rest, _ := cutSign(s[1:])
	if digits := span(rest, isDigit); digits > 0 {
		return len(s) - len(rest) + digits
	}
	return 0
}

// leastInfinite is the least number that rounds to infinity, 2^1024 - 2^970, in decimal.
var leastInfinite = new(big.Int).Lsh(big.NewInt(1<<54-1), 970).String()

// overflows reports whether the number rounds to infinity.
func (p floatParts) overflows() bool {
	// The number is 0.head tail, with the point moved right by some places, and its first digit is not 0.
	head, tail := strings.TrimLeft(p.whole, "0"), p.fraction
	places := len(head)
	if head == "" {
		head, tail = strings.TrimLeft(tail, "0"), ""
		places = len(head) - len(p.fraction)
	}
	digit := func(i int) byte {
		switch {
		case i < len(head):
			return head[i]
		case i-len(head) < len(tail):
			return tail[i-len(head)]
		}
		return '0'
	}
	if p.hex {
		const kept = 15 // digits, which hold every bit that can bear on the answer
		var mantissa uint64
		for i := range kept {
			mantissa = mantissa<<4 | uint64(strings.IndexByte("0123456789abcdef", lower(digit(i))))
		}
		return math.IsInf(math.Ldexp(float64(mantissa), 4*(places-kept)+p.exponent), 0)
	}
	if places += p.exponent; places != len(leastInfinite) {
		return head != "" && places > len(leastInfinite)
	}
	for i := range len(leastInfinite) {
		if digit(i) != leastInfinite[i] {
			return digit(i) > leastInfinite[i]
		}
	}
	return true
}
