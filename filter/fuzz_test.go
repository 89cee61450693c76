package filter

import (
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/fuzzing"
)

func FuzzFilters(f *testing.F) {
	properties := wire("TAGS=a,a=0x1.8p1,b=2e3")
	for _, expression := range append(everyForm, "TAGS = 'a' AND a LIKE '!%_' ESCAPE '!' -- b", "/* */ a = 'it''s'",
		"TAGS IN ('a', 'b') OR TAGS = 'c' AND b > 1", strings.Repeat("(NOT -", maxNesting)) {
		f.Add(true, expression, properties)
	}
	f.Add(false, "a || b ||", properties)
	f.Add(false, " * ", properties)

	f.Fuzz(func(t *testing.T, isSQL bool, expression, properties string) {
		kind := protocol.ExpressionTag
		if isSQL {
			kind = protocol.ExpressionSQL92
		}
		var (
			compiled *Filter
			err      error
		)
		if fuzzing.InProportion(t, len(expression), func() { compiled, err = Compile(kind, expression) }); err != nil {
			if len(err.Error()) > 1000 {
				t.Fatalf("the refusal is too long to send: %v", err)
			}
			return
		}
		last := map[string]string{}
		for name, value := range message.Properties(properties).All() {
			if value != "" {
				last[name] = value
			}
		}
		if got := lookUp(properties, "a"+nameEnd); got != last["a"] {
			t.Errorf("a is %q, want %q", got, last["a"])
		}
		var matches bool
		fuzzing.Within(t, 0, func() { matches, err = compiled.Match(properties) })
		if matches && (err != nil || !compiled.MayMatch(message.TagHash(last[message.PropertyTag]))) {
			t.Errorf("it matches, but its tag is ruled out or it fails with %v", err)
		}
		if opposite, err := Compile(kind, "NOT ("+expression+"\n)"); isSQL && matches && err == nil {
			if both, _ := opposite.Match(properties); both {
				t.Error("it matches, and so does its opposite")
			}
		}
	})
}
