package filter

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/escrowmq/escrowmq/internal/message"
)

// wire turns "a=1,b=2" into wire form.
var wire = strings.NewReplacer("=", "\x01", ",", "\x02").Replace

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func mustCompile(t failer, kind, expression string) *Filter {
	t.Helper()
	f, err := Compile(kind, expression)
	if err != nil {
		t.Fatalf("%.100q: %v", expression, err)
	}
	return f
}

// resultOf returns "TRUE", "FALSE", "NULL" or "error". The negation tells the middle two apart.
func resultOf(t failer, expression, properties string) string {
	t.Helper()
	matches, err := mustCompile(t, "SQL92", expression).Match(properties)
	opposite, _ := mustCompile(t, "SQL92", "NOT ("+expression+"\n)").Match(properties)
	switch {
	case matches && (err != nil || opposite), err != nil && opposite:
		t.Fatalf("%q gives %v and %v, and its negation %v", expression, matches, err, opposite)
	case err != nil:
		return "error"
	case matches:
		return "TRUE"
	case opposite:
		return "FALSE"
	}
	return "NULL"
}

// series joins a format's results for 0 to n-1.
func series(format, separator string, n int) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

func TestTags(t *testing.T) {
	many := series("t%d", "||", 15_000)
	for _, c := range []struct {
		expression, tag string
		want            bool
	}{
		{"", "", true}, {" * ", "a", true}, {"a", "a", true}, {"a", "A", false}, {"a", "", false},
		{" a ||  || b c ", "b c", true}, {"a || *", "b", false}, {"a || *", "*", true}, {"订单", "订单", true},
		{"Aa", "BB", false}, // Java gives these one hash.
		{many, "t0", true}, {many, "t14999", true}, {many, "t15000", false},
	} {
		f := mustCompile(t, "", c.expression)
		matches, err := f.Match(wire("KEYS=a,TAGS=" + c.tag))
		if may := f.MayMatch(message.TagHash(c.tag)); matches != c.want || may != c.want || err != nil {
			t.Errorf("%.20q on %q: Match is %v, %v and MayMatch %v, want %v", c.expression, c.tag, matches, err, may, c.want)
		}
	}
	if matches, _ := new(Filter).Match(""); !matches || !new(Filter).MayMatch(1) {
		t.Error("the zero Filter does not want everything")
	}
	for _, c := range [][2]string{{"TAG", " || "}, {"TAG", strings.Repeat("a", maxExpressionBytes+1)}, {"CLASS", "a"}} {
		if _, err := Compile(c[0], c[1]); err == nil {
			t.Errorf("%s %.20q compiles", c[0], c[1])
		}
	}
}

func TestResults(t *testing.T) {
	properties := wire("n=5,f=1.5,s=it's 订单,t=tRUE,big=3000000000,empty=,twice=1,twice=2,like=x,xm=1,nested=m=1")
	for want, expressions := range map[string][]string{
		"TRUE": {
			"n = 5", "5 = n", "n != 6", "n > -1", "n = 5.0", "n > 0.0", "n > 0L", "f < n", "f BETWEEN .5 AND 2e0",
			"n NOT BETWEEN 6 AND 1", "big > 2147483648", "big > -9223372036854775808", "n in ('4', '5')", "t = TRUE", "s = FALSE",
			"s CONTAINS 't''s'", "s STARTSWITH 'it'", "s NOT ENDSWITH 'it'", "s LIKE 'it_s __'", "like like 'x'", "twice = 2",
			"m IS NULL", "empty IS NULL", "N IS NULL", "m = empty", "m = 1 OR n = 5", "n = 5 OR s > 1", "-n IS NULL",
			"NOT n = 6", "NOT n = 5 OR n = 5", "NOT NOT n = 5", "n = 5 OR n = 6 AND n = 7", "n /* five */ = -- is\n5",
		},
		"FALSE": {"n = '5.0'", "n = m", "t", "m = 1 AND n = 6", "n = 6 AND s > 1", "m NOT CONTAINS 'x'", "s CONTAINS ''", "NOT n = 5 AND n = 6"},
		"NULL":  {"m = 1", "m <> 'x'", "m = n", "n > m", "m", "NULL", "m NOT IN ('x')", "m NOT LIKE 'x'", "m = 1 AND n = 5", "n BETWEEN m AND 9"},
		"error": {"f > 1", "big > 1", "s > 1.0", "s < n", "TRUE = t", "s > 1 OR n = 5", "m = 1 AND s > 1", "(s > 1) IS NULL"},
	} {
		for _, expression := range expressions {
			if got := resultOf(t, expression, properties); got != want {
				t.Errorf("%q is %s, want %s", expression, got, want)
			}
		}
	}
}

func TestDashesOnTheLastLine(t *testing.T) {
	for _, expression := range []string{"a = 1 -- one", "a = --1", "(a = 1) --"} {
		if matches, _ := mustCompile(t, "SQL92", expression).Match(wire("a=1")); !matches {
			t.Errorf("%q does not match", expression)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for expression, want := range map[string]string{
		"":                          `1: expected a property, a value or "(", found the end`,
		"a = '订单' b":                `10: expected an operator or the end, found "b"`,
		"a == 1":                    `4: expected a property, a value or "(", found "="`,
		"a.b = 1":                   `2: expected an operator or the end, found "."`,
		"(a = 1":                    `7: expected an operator or ")", found the end`,
		"a = 'x":                    `5: expected a property, a value or "(", found a string with no closing quote`,
		"a /* b":                    `3: expected an operator or the end, found a comment with no closing */`,
		"a IN ('x' 'y')":            `11: expected "," or ")"`,
		"a IN (1)":                  `7: expected a string in single quotes`,
		"1 IN ('x')":                `1: expected a property before IN`,
		"a NOT > 1":                 `7: expected BETWEEN, IN, LIKE`,
		"a IS 1":                    `6: expected NULL`,
		"a > 'x'":                   `5: expected a number or a property`,
		"a = NULL":                  `5: expected a value other than NULL`,
		"TRUE = 1":                  `8: expected TRUE or FALSE`,
		"a AND -1":                  `7: expected a condition, found "-"`,
		"a BETWEEN 2 AND 1":         `17: expected an upper bound`,
		"a = 007":                   `5: expected an integer without leading zeros`,
		"a = 9223372036854775808":   `5: expected an integer that fits`,
		"a = --9223372036854775808": `6: expected a number whose negative fits`,
		"a = 1e999":                 `5: expected a number that fits`,
		"a LIKE 'x' ESCAPE '!!'":    `19: expected a single character`,
		"a LIKE 'x!' ESCAPE '!'":    `8: expected %, _ or the escape character`,
	} {
		if _, err := Compile("SQL92", expression); !strings.HasPrefix(fmt.Sprint(err), "syntax error at character "+want) {
			t.Errorf("%q gives %v, want character %s", expression, err, want)
		}
	}
}

func TestEvaluationErrorNamesTheFirstFailure(t *testing.T) {
	_, err := mustCompile(t, "SQL92", "price > 10 OR price > 1.5").Match(wire("price=ten"))
	if want := "evaluation error at character 7: price is not a 32-bit integer"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestNestingIsLimited(t *testing.T) {
	mustCompile(t, "SQL92", strings.Repeat("(", maxNesting)+"a = 1"+strings.Repeat(")", maxNesting))
	for _, expression := range []string{
		strings.Repeat("(", maxExpressionBytes), strings.Repeat("-", maxExpressionBytes), strings.Repeat("NOT ", 10_000) + "a",
		"a" + strings.Repeat(" = a", 10_000), "a" + strings.Repeat(" IS NULL", 10_000), "a" + strings.Repeat(" CONTAINS 'x'", 1000),
	} {
		if _, err := Compile("SQL92", expression); !strings.Contains(fmt.Sprint(err), "levels of nesting") {
			t.Errorf("%.20q gives %v", expression, err)
		}
	}
}

func TestLongExpressions(t *testing.T) {
	for _, expression := range []string{
		series("a = '%d'", " OR ", 8000), series("a = %d", " OR ", 8000), series("(a >= %d)", " AND ", 8000),
		series("a <> 'x%d'", " AND ", 7000), "a IN (" + series("'%d'", ",", 15_000) + ")", series("p%d = 1", " OR ", 8000) + " OR a > 1",
	} {
		f := mustCompile(t, "SQL92", expression)
		present, _ := f.Match(wire("a=7999"))
		if missing, _ := f.Match(wire("b=7999")); !present || missing {
			t.Errorf("%.30q gives %v with the property and %v without", expression, present, missing)
		}
	}
}

func TestSQL92RulesOutTags(t *testing.T) {
	for expression, want := range map[string]string{
		"TAGS = 'a'":                   "a",
		"n > 1 AND TAGS IN ('a', 'b')": "ab",
		"TAGS IS NOT NULL AND TAGS IN ('a', 'b') AND TAGS='b'": "b",
		"TAGS = 'a' AND n = 1 OR TAGS = 'c'":                   "ac",
		"TAGS = 'a' OR n = 1":                                  "abc",
		"NOT (TAGS = 'a' AND n = 1)":                           "abc",
		"TAGS NOT IN ('a')":                                    "abc",
		"tags = 'a'":                                           "abc",
	} {
		f, got := mustCompile(t, "SQL92", expression), ""
		for _, tag := range []string{"a", "b", "c"} {
			if f.MayMatch(message.TagHash(tag)) {
				got += tag
			}
		}
		if got != want {
			t.Errorf("%q may match %q, want %q", expression, got, want)
		}
	}
}

var everyForm = []string{
	"a > 1", "a > 3000000000", "a BETWEEN 1.5 AND b", "a < b", "a = b", "a = TRUE", "TRUE = a", "a OR -a IS NULL", "a NOT CONTAINS 'x'",
	"a LIKE '_%1_%e'", "NOT (a = 'x' OR b = 'y') AND a IN (" + series("'%d'", ",", 20) + ")",
}

func TestMatchingDoesNotAllocate(t *testing.T) {
	filters := []*Filter{mustCompile(t, "TAG", "a || b"), mustCompile(t, "TAG", series("t%d", "||", 20))}
	for _, expression := range everyForm {
		filters = append(filters, mustCompile(t, "SQL92", expression))
	}
	for _, a := range []string{
		"", "7", "x", " 1.5d", "１２", "1e999", "1e-999", "0x1p9999", "0x1.8p1", "1.7976931348623159e308", "1_0",
		strings.Repeat("9", 1000), "0." + strings.Repeat("3", 1000),
	} {
		properties := wire("TAGS=a,b=2,a=" + a)
		for i, f := range filters {
			if n := testing.AllocsPerRun(10, func() { _, _ = f.Match(properties); f.MayMatch(1) }); n != 0 {
				t.Errorf("filter %d allocates %v times for %.20q", i, n, a)
			}
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	f := mustCompile(t, "SQL92", "a >= 2 AND a LIKE '_'")
	var wg sync.WaitGroup
	for i, a := range []string{"x", "1", "2", "3"} {
		wg.Go(func() {
			for range 1000 {
				if matches, err := f.Match(wire("a=" + a)); matches != (i >= 2) || (err != nil) != (i == 0) {
					t.Errorf("%q gives %v, %v", a, matches, err)
					return
				}
			}
		})
	}
	wg.Wait()
}

func BenchmarkMatch(b *testing.B) {
	properties := wire("KEYS=order-1234567,TAGS=paid,UNIQ_KEY=7F0000010001000000000000000012AB,WAIT=true,region=eu,amount=250," +
		"CLUSTER=DefaultCluster,MSG_REGION=DefaultRegion,TRACE_ON=true")
	for _, c := range [][3]string{
		{"tag", "TAG", "new || paid"},
		{"many-tags", "TAG", series("t%d", "||", 10_000)},
		{"integer", "SQL92", "amount > 100"},
		{"three-terms", "SQL92", "TAGS IN ('new', 'paid') AND region = 'eu' AND amount BETWEEN 10 AND 99.5"},
		{"like", "SQL92", "KEYS LIKE 'order-%4_6%'"},
		{"long-or-of-strings", "SQL92", series("region='%d'", " OR ", 5000)},
		{"long-or-of-integers", "SQL92", series("amount=-%d", " OR ", 5000)},
	} {
		b.Run(c[0], func(b *testing.B) {
			f := mustCompile(b, c[1], c[2])
			for b.Loop() {
				_, _ = f.Match(properties)
			}
		})
	}
}
