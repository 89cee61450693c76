package sql92

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
)

var (
	names          = []string{"a", "a", "b", "b", "c", "TAGS", "TAGS", "A", "ab", "_x$1", "like", "Escape", "nota", "e1"}
	plainValues    = []string{"0", "1", "2", "5", "-1", "10", "x", "y", "xy", "true", "1.5"}
	stringLiterals = []string{"'x'", "'x'", "'y'", "'xy'", "'1'", "'1.5'", "''", "'true'", "'it''s'", "''''", "'订单'", "'😀'", "' 1'", "'--'", "'/*'"}
	numberLiterals = []string{
		"0", "1", "2", "5", "10", "1L", "12l", "1000", "2147483647", "2147483648", "9007199254740993", "9223372036854775807",
		"1.5", "1.", ".5", "1e3", "1E+1", "15e-1", "01.5", "9007199254740992.0", "4.9e-324", "1.7976931348623157e308",
	}
	leastInfinite = new(big.Int).Lsh(big.NewInt(1<<54-1), 970)
	oddValues     = []string{
		"", " ", "+1", " 1", "1 ", "\t1\n", "\u00a01", "01", "-0", "+0", "-0.0", "0.0", "+", "-", "--1", "+-1", "1L", "1_000", "1,5",
		"1e3", "1E+3", "1e", "e1", ".", ".5", "1.", "1.e1", "1.0d", "1.5F", "1f", "1dd", "d", "NaN", "-NaN", "nan", "NaNd",
		"Infinity", "-Infinity", "+Infinity", "Inf", "infinity", "1e999", "-1e999", "1e-999", "0e999", "1e99999999999999999999",
		"0x10", "0x1p0", "0X1.8P0", "0x.8p0d", "0x1.p1f", "0xp1", "0x1p", "0x1f", "0x1_0p0", "0x1p1024", "0x1p-1074", "0x1p-1075",
		"0x1.fffffffffffff7ffp1023", "0x1.fffffffffffff8p1023", "0x0.0000Fp1041", "0x0p9999", "0x1p99999999999", "0x1p-99999999999",
		"2147483647", "2147483648", "-2147483648", "-2147483649", "9007199254740993", "00000000000000000000001",
		"9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809", "18446744073709551617",
		"1.7976931348623157e308", "1.7976931348623158e308", "1.7976931348623159e308", "0.00018e312", "2.4e-324", "2.5e-324",
		leastInfinite.String(), new(big.Int).Sub(leastInfinite, big.NewInt(1)).String() + ".9",
		"１２", "-٥", "1२", "１.５", "𝟏", "²", "TRUE", "tRuE", "true ", "false", "it's", "'", "订单", "订单x", "😀", "x\x01y", "a\x011",
	}
	strayTokens = []string{
		"(", ")", ",", "AND", "OR", "IS", "IN", "BETWEEN", "NULL", "TRUE", "CONTAINS", "=", "<", "<>", "==", "+", "-", "*", "&&", "!", ";",
		".", `"x"`, "'", "/*", "é", "ı", "\u212a", "\u00a0", "\v", "a", "a.b", "'x'", "1", "007", "0x1F", "1.5f", "1e999", "99999999999999999999",
	}
	gaps = []string{"\t", "\n", "\r\n", "\f", "  ", "/**/", "/* a ' * / **/", " -- 注 ' \n", " --\r"}
)

// expression is one condition in two spellings. They differ only where docs/filters.md says that
// the two languages do: theirs has parentheses after NOT, and says != and LIKE in other words.
type expression struct{ ours, theirs string }

func both(text string) expression { return expression{text, text} }

// separator stands between tokens until an expression is complete.
const separator = "\x00"

// join makes one expression of expressions and of tokens that are the same in both spellings.
func join(parts ...any) expression {
	var ours, theirs []string
	for _, part := range parts {
		e, ok := part.(expression)
		if !ok {
			e = both(part.(string))
		}
		ours, theirs = append(ours, e.ours), append(theirs, e.theirs)
	}
	return expression{strings.Join(ours, separator), strings.Join(theirs, separator)}
}

type generator struct {
	*rand.Rand
	common bool // only what is spelt the same in both
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// keyword returns a word in some mixture of cases.
func (g *generator) keyword(word string) string {
	return g.pick(word, word, strings.ToLower(word), word[:1]+strings.ToLower(word[1:]))
}

func (g *generator) maybeNot(word string) expression {
	if g.oneIn(3) {
		return join(g.keyword("NOT"), g.keyword(word))
	}
	return both(g.keyword(word))
}

func (g *generator) message() string {
	var pairs []string
	for i, name := range names {
		// A name that is listed twice is now and then repeated, except for the tag.
		if g.oneIn(4) || slices.Index(names, name) != i && (name == "TAGS" || !g.oneIn(8)) {
			continue
		}
		value := g.pick(plainValues...)
		if g.oneIn(4) {
			value = g.pick(oddValues...)
		}
		pairs = append(pairs, name+"\x01"+value)
	}
	g.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
	return strings.Join(pairs, "\x02") + g.pick("", "\x02")
}

// numberLike returns something that has a fair chance of being a number.
func (g *generator) numberLike() string {
	optional := func(choices ...string) string { return g.pick("", g.pick(choices...)) }
	digits := func() string {
		return optional("0", "1", "5", "10", "007", "17976931348623159", "2147483648", "fF", "８")
	}
	return optional("-", "+", " ") + optional("", "0x") + digits() + optional(".") + digits() +
		optional("e0", "E-1", "e+3", "e292", "e308", "e-324", "p0", "P-4", "p1020", "e") + optional("", "d", "F", " ", "L")
}

// expression returns one that is well formed, though perhaps ill typed, or one with a token out of place.
func (g *generator) expression() expression {
	g.common = g.oneIn(3)
	e := g.or(g.IntN(4))
	if g.common {
		e = g.damage(e)
	}
	if e.ours != e.theirs {
		return expression{g.spaceOut(e.ours), g.spaceOut(e.theirs)}
	}
	return both(g.spaceOut(e.ours))
}

func (g *generator) damage(e expression) expression {
	tokens := strings.Split(e.ours, separator)
	at := g.IntN(len(tokens))
	if g.oneIn(3) {
		tokens = slices.Delete(tokens, at, at+1)
	} else {
		tokens = slices.Replace(tokens, at, at+g.IntN(2), g.pick(strayTokens...))
	}
	// Damage must not spell one of the differences: a NOT that starts a condition, or LIKE after an operand.
	for i, token := range tokens {
		startsCondition := i == 0 || slices.Contains([]string{"(", "AND", "OR"}, strings.ToUpper(tokens[i-1]))
		beforeString := i+1 < len(tokens) && strings.HasPrefix(tokens[i+1], "'")
		if strings.EqualFold(token, "NOT") && startsCondition || token == "like" && beforeString {
			return e
		}
	}
	text := strings.Join(tokens, separator)
	if slices.Contains(tokens, "'") || slices.Contains(tokens, "/*") { // What was quoted may now be a comment.
		text = strings.ReplaceAll(text, "'--'", "'x'")
	}
	return both(text)
}

// spaceOut puts white space and comments between tokens, or nothing where that keeps them apart.
func (g *generator) spaceOut(text string) string {
	var spaced strings.Builder
	for token := range strings.SplitSeq(text, separator) {
		switch {
		case g.oneIn(20):
			spaced.WriteString(g.pick(gaps...))
		case strings.ContainsAny(token, "(),") && g.oneIn(2):
		default:
			spaced.WriteString(" ")
		}
		spaced.WriteString(token)
	}
	return spaced.String()
}

func (g *generator) or(depth int) expression {
	e := g.not(depth)
	for g.IntN(5) < min(depth, 3) {
		e = join(e, g.keyword(g.pick("AND", "OR")), g.not(depth-1))
	}
	return e
}

func (g *generator) not(depth int) expression {
	if g.common || !g.oneIn(5) {
		return g.predicate(depth)
	}
	e := g.not(depth)
	return expression{join("NOT", e).ours, join("(", "NOT", "(", e, ")", ")").theirs}
}

func (g *generator) predicate(depth int) expression {
	name := g.pick(names...)
	switch n := g.IntN(12); {
	case n < 3 && depth > 0:
		return join("(", g.or(depth-1), ")")
	case n == 3 && !g.common:
		return g.like(name)
	case n == 4:
		operator, e := g.pick("=", "<>"), both(g.pick(stringLiterals...))
		return join("(", name, operator, e, g.pick("AND", "OR"), g.pick(name, name, "b"), operator, g.pick(stringLiterals...), ")")
	case n == 5 && g.oneIn(4):
		return g.operand(depth, names)
	}
	e := join(g.operand(depth, names), g.test(depth))
	for g.oneIn(12) {
		e = join(e, g.test(depth))
	}
	return e
}

// test returns what follows the first operand of a predicate.
func (g *generator) test(depth int) expression {
	switch g.IntN(9) {
	case 0, 1:
		return join(g.pick("<", "<=", ">", ">="), g.operand(depth, numberLiterals))
	case 2:
		return join(g.maybeNot("BETWEEN"), g.operand(depth, numberLiterals[:4]), g.keyword("AND"), g.operand(depth, numberLiterals))
	case 3:
		list := both(g.pick(stringLiterals...))
		for range g.IntN(4) * g.IntN(6) {
			list = join(list, ",", g.pick(stringLiterals...))
		}
		return join(g.maybeNot("IN"), "(", list, ")")
	case 4:
		return join(g.maybeNot(g.pick("CONTAINS", "STARTSWITH", "ENDSWITH")), g.pick(stringLiterals...))
	case 5:
		return join(g.keyword("IS"), g.maybeNot("NULL"))
	}
	operator := both(g.pick("=", "=", "<>"))
	if !g.common && g.oneIn(5) {
		operator = expression{"!=", "<>"}
	}
	if g.oneIn(20) {
		return join(operator, "NOT", g.operand(depth, names))
	}
	return join(operator, g.operand(depth, [][]string{stringLiterals, numberLiterals, {"TRUE", "false"}}[g.IntN(3)]))
}

// operand returns one of the usual tokens, or at times an operand of any type.
func (g *generator) operand(depth int, usual []string) expression {
	switch n := g.IntN(40); {
	case n < 3:
		return both(g.pick(names...))
	case n < 5:
		return both(g.pick(g.pick(stringLiterals...), g.pick(numberLiterals...), g.keyword(g.pick("TRUE", "FALSE", "NULL"))))
	case n < 8:
		return join(g.pick("-", "-", "+"), g.operand(depth, usual))
	case n == 8:
		return join("(", g.operand(depth, usual), ")")
	case n < 12 && depth > 0:
		return join("(", g.or(depth-1), ")")
	}
	return both(g.pick(usual...))
}

// like returns a LIKE that RocketMQ can say in other words. The first term makes a missing property NULL.
func (g *generator) like(name string) expression {
	part := g.pick("x", "y", "1", "订", "it''s")
	form := [][2]string{{"%" + part + "%", "CONTAINS"}, {part + "%", "STARTSWITH"}, {"%" + part, "ENDSWITH"}, {part, "="}}[g.IntN(4)]
	theirs := join("(", name, "IS", "NULL", "AND", "NULL", "OR", name, form[1], "'"+part+"'", ")")
	if g.oneIn(3) {
		return expression{join(name, "NOT", "LIKE", "'"+form[0]+"'").ours, join("(", "NOT", theirs, ")").theirs}
	}
	return expression{join(name, g.keyword("LIKE"), "'"+form[0]+"'").ours, theirs.theirs}
}
