package filter

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/escrowmq/escrowmq/internal/message"
)

// levels are the results in the order that makes AND the least of its terms and OR the greatest.
var levels = []string{"FALSE", "NULL", "TRUE"}

// drawCondition returns a condition, and its level for a message.
func drawCondition(t *rapid.T, values map[string]int, depth int) (text string, level int) {
	form := rapid.IntRange(0, min(7, 3+4*depth)).Draw(t, "form")
	if form <= 3 {
		name, n := rapid.SampledFrom([]string{"TAGS", "a"}).Draw(t, "name"), rapid.IntRange(1, 3).Draw(t, "n")
		value := values[name]
		text = name + strings.ReplaceAll([]string{" = '#'", " != '#'", " IN ('#', '3')", " < #"}[form], "#", strconv.Itoa(n))
		if value == 0 {
			return text, 1
		}
		return text, 2 * int(truthOf([]bool{value == n, value != n, value == n || value == 3, value < n}[form]))
	}
	text, level = drawCondition(t, values, depth-1)
	if form == 4 {
		return "NOT " + text, 2 - level
	}
	for range rapid.IntRange(1, 3).Draw(t, "terms") {
		if next, nextLevel := drawCondition(t, values, depth-1); form == 5 {
			text, level = text+" AND "+next, min(level, nextLevel)
		} else {
			text, level = text+" OR "+next, max(level, nextLevel)
		}
	}
	return "(" + text + ")", level
}

func TestLogicIsThreeValued(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, properties := map[string]int{}, message.Properties("")
		for _, name := range []string{"TAGS", "a"} {
			if values[name] = rapid.IntRange(0, 3).Draw(t, name); values[name] != 0 {
				properties = properties.With(name, strconv.Itoa(values[name]))
			}
		}
		expression, level := drawCondition(t, values, 3)
		got := resultOf(t, expression, string(properties))
		if got != levels[level] {
			t.Fatalf("%q is %s, want %s", expression, got, levels[level])
		}
		if got == "TRUE" && !mustCompile(t, "SQL92", expression).MayMatch(message.TagHash(properties.Get("TAGS"))) {
			t.Fatalf("%q matches, but rules out the tag", expression)
		}
	})
}

func TestLikeAgreesWithRegexp(t *testing.T) {
	asRegexp := strings.NewReplacer("!!", "!", "!%", "%", "!_", "_", "%", ".*", "_", ".")
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`([a单%_]|[a%_]|![%_!]){0,6}`).Draw(t, "pattern")
		f := mustCompile(t, "SQL92", "a LIKE '"+pattern+"' ESCAPE '!'")
		model := regexp.MustCompile("(?s)^" + asRegexp.Replace(pattern) + "$")
		texts := rapid.OneOf(rapid.StringMatching(`[a单]{1,7}`), rapid.StringMatching(`[a单%_!\n]{1,4}`))
		for _, text := range rapid.SliceOfN(texts, 50, 50).Draw(t, "texts") {
			if got, _ := f.Match("a\x01" + text); got != model.MatchString(text) {
				t.Fatalf("%q LIKE %q is %v", text, pattern, got)
			}
		}
	})
}

// A matcher that backtracks would never finish this.
func TestLikeWithManyWildcards(t *testing.T) {
	f := mustCompile(t, "SQL92", "a LIKE '"+strings.Repeat("%a_", 5000)+"%b%'")
	if matches, _ := f.Match("a\x01" + strings.Repeat("a", 30_000)); matches {
		t.Error("it matches")
	}
}

func TestNumbersAgreeWithStrconv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[-+]?(\d{0,20}|922337203685477580\d)`).Draw(t, "integer")
		want, err := strconv.ParseInt(text, 10, 64)
		if got, ok := parseInteger(text); ok != (err == nil) || ok && got != want {
			t.Fatalf("%q is %v, %v", text, got, ok)
		}
		text = rapid.StringMatching(`-?(\d{1,4}\.\d{0,20}(e-?3[01]\d)?|0x[0-9a-f]{1,3}\.[0f]{0,16}p-?10[12]\d)`).Draw(t, "float")
		wantFloat, _ := strconv.ParseFloat(text, 64)
		if got, ok := parseFloat(text); !ok || math.Float64bits(got) != math.Float64bits(wantFloat) {
			t.Fatalf("%q is %v, %v", text, got, ok)
		}
	})
}
