// Package sql92 compares package filter with Apache RocketMQ's own filter jar. SQL92_SEED picks
// other expressions and messages than the usual ones.
package sql92

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/filter"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/optional"
	"github.com/escrowmq/escrowmq/test/rig"
)

func TestMain(m *testing.M) { optional.Main(m, "Java and Maven") }

// An answer is invalid, or a letter for each message. testdata/Verdicts.java describes them.
const (
	invalid = "invalid"
	partly  = "partly "
)

// askRocketMQ returns its answer for each expression.
func askRocketMQ(t *testing.T, expressions, messages []string) []string {
	t.Helper()
	optional.Run(t, "test/rig/rocketmq/install.sh")
	root, err := rig.Checkout()
	rig.Must(t, err)
	var input, complaints bytes.Buffer
	for _, properties := range messages {
		fmt.Fprintf(&input, "M%x\n", properties)
	}
	for _, expression := range expressions {
		fmt.Fprintf(&input, "X%x\n", expression)
	}
	// Without stack traces, the many exceptions are cheap.
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-XX:-StackTraceInThrowable",
		"-cp", filepath.Join(root, "build", "rocketmq", "*"), "testdata/Verdicts.java")
	java.Stdin, java.Stderr = &input, &complaints
	output, err := java.Output()
	answers := strings.Split(strings.TrimSpace(string(output)), "\n")
	if err != nil || len(answers) != len(expressions) {
		t.Fatalf("java gave %d answers for %d expressions: %v\n%s", len(answers), len(expressions), err, &complaints)
	}
	return answers
}

// askEscrowMQ returns its answer, and checks that no match would have been ruled out by its tag's hash.
func askEscrowMQ(t *testing.T, expression string, messages []string) string {
	t.Helper()
	f, err := filter.Compile("SQL92", expression)
	if err != nil {
		return invalid
	}
	answer := bytes.Repeat([]byte("n"), len(messages))
	for i, properties := range messages {
		if matches, err := f.Match(properties); err != nil {
			answer[i] = 'e'
		} else if matches {
			answer[i] = 'y'
			if !f.MayMatch(message.TagHash(message.Properties(properties).Get(message.PropertyTag))) {
				t.Fatalf("%q matches %q, but rules out its tag", expression, properties)
			}
		}
	}
	return string(answer)
}

// agree requires the same verdicts of both, and returns RocketMQ's answers.
func agree(t *testing.T, cases []expression, messages []string) []string {
	t.Helper()
	theirs := make([]string, len(cases))
	for i, c := range cases {
		theirs[i] = c.theirs
	}
	answers, differences := askRocketMQ(t, theirs, messages), 0
	for i, c := range cases {
		got, want := askEscrowMQ(t, c.ours, messages), answers[i]
		if strings.HasPrefix(want, partly) {
			want = invalid
		}
		if got == want {
			continue
		}
		if got == invalid || want == invalid {
			t.Errorf("%q is %.10s, and in RocketMQ %q is %.17s", c.ours, got, c.theirs, answers[i])
		} else {
			m := 0
			for got[m] == want[m] {
				m++
			}
			t.Errorf("for %q, %q gives %c, and in RocketMQ %q gives %c", messages[m], c.ours, got[m], c.theirs, want[m])
		}
		if differences++; differences == 10 {
			t.FailNow()
		}
	}
	return answers
}

func newGenerator(t *testing.T) *generator {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SQL92_SEED"), "1"), 10, 64)
	rig.Must(t, err)
	t.Logf("SQL92_SEED=%d", seed)
	return &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
}

func TestGeneratedExpressions(t *testing.T) {
	g := newGenerator(t)
	cases, messages := make([]expression, 20_000), make([]string, 150)
	for i := range cases {
		cases[i] = g.expression()
	}
	for i := range messages {
		messages[i] = g.message()
	}
	counts := map[string]int{}
	for _, answer := range agree(t, cases, messages) {
		switch {
		case answer == invalid:
			counts["invalid"]++
		case strings.HasPrefix(answer, partly):
			counts["partly read"]++
		default:
			counts["valid"]++
			counts["matches"] += strings.Count(answer, "y")
			counts["misses"] += strings.Count(answer, "n")
			counts["errors"] += strings.Count(answer, "e")
		}
	}
	t.Log(counts)
	for _, outcome := range []string{"invalid", "partly read", "valid", "matches", "misses", "errors"} {
		if counts[outcome] < 200 {
			t.Errorf("only %d cases came out as %q", counts[outcome], outcome)
		}
	}
}

func TestNumbersInProperties(t *testing.T) {
	g := newGenerator(t)
	var (
		cases    []expression
		messages []string
	)
	for _, operator := range []string{"=", "<", ">="} {
		for _, number := range numberLiterals {
			cases = append(cases, both("a "+operator+" "+number), both("-"+number+" "+operator+" a"))
		}
		cases = append(cases, both("a "+operator+" b"))
	}
	for _, a := range oddValues {
		for _, b := range []string{"0", "NaN", "Infinity", "4.9e-324"} {
			messages = append(messages, "a\x01"+a+"\x02b\x01"+b)
		}
	}
	for range 4000 {
		messages = append(messages, "a\x01"+g.numberLike()+"\x02b\x01"+g.numberLike())
	}
	agree(t, cases, messages)
}

// Each of these is a row of the table of differences in docs/filters.md.
func TestDocumentedDifferences(t *testing.T) {
	messages := []string{"a\x010", "a\x011", "a\x01xy"}
	cases := []struct{ expression, ours, theirs string }{
		{"NOT a = '1'", "yny", "eee"},
		{"NOT a = 1", "yne", "nnn"},
		{"NOT a IN ('1')", "yny", invalid},
		{"a LIKE 'x%'", "nny", partly + "nnn"},
		{"a != '1'", "yny", invalid},
		{"a = '1' b = '2'", invalid, partly + "nyn"},
		{"a = 007", invalid, partly + "yne"},
		{"a > 0L AND a < 1", "nne", partly + "nye"},
		{"a > 0.0", "nye", invalid},
		{"a > 1e-400", "nye", invalid},
		{"a > -9223372036854775808", "yye", invalid},
		{strings.Repeat("(", 501) + "a = '1'" + strings.Repeat(")", 501), invalid, "nyn"},
		{"a = '1'" + strings.Repeat(" ", 128<<10), invalid, "nyn"},
		// This one is no difference: what RocketMQ leaves unread is a comment.
		{"a = '1' -- one", "nyn", partly + "nyn"},
	}
	var expressions []string
	for _, c := range cases {
		expressions = append(expressions, c.expression)
	}
	for i, theirs := range askRocketMQ(t, expressions, messages) {
		c := cases[i]
		if ours := askEscrowMQ(t, c.expression, messages); ours != c.ours || theirs != c.theirs {
			t.Errorf("%.40q gives %q and in RocketMQ %q, want %q and %q", c.expression, ours, theirs, c.ours, c.theirs)
		}
	}
}
