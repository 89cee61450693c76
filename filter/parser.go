package filter

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// syntaxError is why an SQL92 expression is not valid.
type syntaxError struct {
	at       token
	expected string
}

func (e *syntaxError) Error() string {
	found := fmt.Sprintf("%.40q", e.at.text)
	switch e.at.kind {
	case tokenEnd:
		found = "the end"
	case tokenOpenString:
		found = "a string with no closing quote"
	case tokenOpenComment:
		found = "a comment with no closing */"
	}
	return fmt.Sprintf("syntax error at character %d: expected %s, found %s", e.at.position, e.expected, found)
}

// parser descends the grammar in docs/filters.md. After its first error it sees only the end of
// the expression, so every rule returns promptly, with a node that nobody will evaluate.
type parser struct {
	lexer
	err        error
	depth      int            // of recursion
	properties map[string]int // their numbers
}

func parse(expression string) (*node, error) {
	p := parser{lexer: lexer{rest: expression}, properties: map[string]int{}}
	p.advance()
	n := p.or()
	if p.token.kind != tokenEnd {
		p.fail(p.token, "an operator or the end")
	}
	n = p.asCondition(n)
	return n, p.err
}

func (p *parser) fail(at token, expected string) {
	if p.err == nil {
		p.err = &syntaxError{at: at, expected: expected}
	}
	p.lexer = lexer{}
}

// accept moves past a keyword or a symbol, if that is what comes next.
func (p *parser) accept(word string) bool {
	if p.token.word != word {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(word, expected string) {
	if !p.accept(word) {
		p.fail(p.token, expected)
	}
}

// nested parses a rule one level further in than the token that opens it.
func (p *parser) nested(opening token, rule func() *node) *node {
	p.depth++
	p.checkNesting(opening, p.depth)
	n := rule()
	p.depth--
	n.start = opening
	return n
}

func (p *parser) checkNesting(at token, levels int) {
	if levels > maxNesting {
		p.fail(at, fmt.Sprintf("at most %d levels of nesting", maxNesting))
	}
}

// condition returns a condition on some operands.
func (p *parser) condition(op op, operands ...*node) *node {
	n := &node{op: op, kind: kindTruth, operands: operands, start: operands[0].start}
	for _, operand := range operands {
		n.height = max(n.height, operand.height+1)
	}
	p.checkNesting(n.start, n.height)
	return n
}

func (p *parser) asCondition(n *node) *node {
	if n.isCondition() {
		return n
	}
	if n.op == opVoid || n.op == opLiteral && n.kind != kindTruth && n.kind != kindNull {
		p.fail(n.start, "a condition")
	}
	return p.condition(opCast, n)
}

func (p *parser) or() *node { return p.chain("OR", opOr, p.and) }

func (p *parser) and() *node { return p.chain("AND", opAnd, p.not) }

// chain parses terms with a keyword between them into one node, however many there are.
func (p *parser) chain(keyword string, op op, term func() *node) *node {
	n := term()
	if p.token.word != keyword {
		return n
	}
	n = p.condition(op, p.asCondition(n))
	for p.accept(keyword) {
		n.addTerm(p.asCondition(term()))
	}
	p.checkNesting(n.start, n.height)
	return n
}

func (p *parser) not() *node {
	if t := p.token; p.accept("NOT") {
		return p.nested(t, func() *node { return p.negate(p.not()) })
	}
	return p.equality()
}

func (p *parser) negate(n *node) *node {
	n = p.asCondition(n)
	n.negated = !n.negated
	return n
}

func (p *parser) equality() *node {
	for n := p.comparison(); ; {
		switch operator := p.token; {
		case p.accept("="):
			n = p.equal(operator, n, p.comparison())
		case p.accept("<>"), p.accept("!="):
			n = p.negate(p.equal(operator, n, p.comparison()))
		case p.accept("IS"):
			n = p.condition(opIsNull, n)
			n.negated = p.accept("NOT")
			p.expect("NULL", "NULL")
		default:
			return n
		}
	}
}

func (p *parser) equal(operator token, left, right *node) *node {
	for _, side := range []*node{left, right} {
		if side.op == opLiteral && side.kind == kindNull {
			p.fail(side.start, "a value other than NULL (use IS NULL)")
		}
	}
	if left.isPlainLiteral() && left.kind == kindTruth && right.isPlainLiteral() && right.kind != kindTruth {
		p.fail(right.start, "TRUE or FALSE")
	}
	if left.op == opProperty && right.op == opLiteral && right.kind == kindText {
		n := p.condition(opIn, left)
		n.list.add(right.literal.text)
		return n
	}
	n := p.condition(opEqual, left, right)
	n.comparisons = []comparison{newComparison(operator.position, same, left, right)}
	return n
}

var (
	orderOperators = map[string]outcomes{"<": less, "<=": less | same, ">": greater, ">=": greater | same}
	partOperators  = map[string]func(s, part string) bool{
		"CONTAINS": strings.Contains, "STARTSWITH": strings.HasPrefix, "ENDSWITH": strings.HasSuffix,
	}
)

func (p *parser) comparison() *node {
	for n := p.unary(); ; {
		negated := p.accept("NOT")
		switch operator := p.token; {
		case orderOperators[operator.word] != 0 && !negated:
			p.advance()
			n = p.order(operator, []outcomes{orderOperators[operator.word]}, n, p.unary())
		case partOperators[operator.word] != nil:
			p.advance()
			n = p.contain(n, partOperators[operator.word], negated)
		case p.accept("BETWEEN"):
			n = p.between(operator, n, negated)
		case p.accept("IN"):
			n = p.in(n, negated)
		case p.accept("LIKE"):
			n = p.like(n, negated)
		default:
			if negated {
				p.fail(operator, "BETWEEN, IN, LIKE, CONTAINS, STARTSWITH or ENDSWITH")
			}
			return n
		}
	}
}

// order returns the condition that the first operand compares with each of the others as wanted.
func (p *parser) order(operator token, wanted []outcomes, operands ...*node) *node {
	for _, operand := range operands {
		if operand.isCondition() || operand.op == opLiteral && !operand.kind.isNumber() {
			p.fail(operand.start, "a number or a property")
		}
	}
	n := p.condition(opOrder, operands...)
	for i, bound := range operands[1:] {
		n.comparisons = append(n.comparisons, newComparison(operator.position, wanted[i], operands[0], bound))
	}
	return n
}

func (p *parser) between(operator token, subject *node, negated bool) *node {
	low := p.unary()
	p.expect("AND", "AND")
	high := p.unary()
	n := p.order(operator, []outcomes{greater | same, less | same}, subject, low, high)
	if n.negated = negated; !negated && low.isPlainLiteral() && high.isPlainLiteral() {
		if outcome, _ := compareAs(max(low.kind, high.kind), &low.literal, &high.literal); outcome == greater {
			p.fail(high.start, "an upper bound that is not below the lower")
		}
	}
	return n
}

// contain parses the rest of CONTAINS, STARTSWITH or ENDSWITH. Their NOT is not a negation of the whole
// condition: both forms are false for a missing property.
func (p *parser) contain(subject *node, contains func(s, part string) bool, negated bool) *node {
	n := p.condition(opContain, subject)
	if n.part, n.contains = p.string(), contains; negated {
		n.contains = func(s, part string) bool { return !contains(s, part) }
	}
	return n
}

func (p *parser) onProperty(op op, keyword string, subject *node, negated bool) *node {
	if subject.op != opProperty {
		p.fail(subject.start, "a property before "+keyword)
	}
	n := p.condition(op, subject)
	n.negated = negated
	return n
}

func (p *parser) in(subject *node, negated bool) *node {
	n := p.onProperty(opIn, "IN", subject, negated)
	p.expect("(", `"("`)
	for more := true; more; more = p.accept(",") {
		n.list.add(p.string())
	}
	p.expect(")", `"," or ")"`)
	return n
}

func (p *parser) like(subject *node, negated bool) *node {
	n := p.onProperty(opLike, "LIKE", subject, negated)
	at := p.token
	pattern, escape := p.string(), ""
	if p.accept("ESCAPE") {
		at := p.token
		if escape = p.string(); escape == "" || firstCharacter(escape) != escape {
			p.fail(at, "a single character")
		}
	}
	var ok bool
	if n.pattern, ok = compileLike(pattern, escape); !ok {
		p.fail(at, "%, _ or the escape character after each escape character")
	}
	return n
}

func (p *parser) unary() *node {
	switch t := p.token; {
	case p.accept("+"):
		return p.nested(t, p.unary)
	case p.accept("-"):
		return p.nested(t, p.minus)
	case p.accept("NOT"): // Only after another operator, as in "a = NOT b".
		return p.nested(t, func() *node { return p.negate(p.unary()) })
	case p.accept("("):
		n := p.nested(t, p.or)
		p.expect(")", `an operator or ")"`)
		return n
	}
	return p.primary()
}

// minus parses what follows a minus sign, and applies the sign.
func (p *parser) minus() *node {
	if p.token.kind == tokenInteger && strings.TrimRight(p.token.text, "lL") == "9223372036854775808" {
		p.advance()
		return &node{kind: kindInt64, literal: value{kind: kindInt64, integer: math.MinInt64}, signed: true}
	}
	n := p.unary()
	if !n.kind.isNumber() {
		n = p.condition(opVoid, n)
		n.kind = kindNull
		return n
	}
	if n.literal.integer == math.MinInt64 {
		p.fail(n.start, "a number whose negative fits 64 bits")
	}
	n.literal.integer, n.literal.float, n.signed = -n.literal.integer, -n.literal.float, true
	return n
}

func (p *parser) primary() *node {
	t := p.token
	n := &node{start: t}
	switch {
	case t.kind == tokenName:
		if p.properties[t.text] == 0 {
			p.properties[t.text] = len(p.properties) + 1
		}
		p.advance()
		return &node{op: opProperty, kind: kindText, key: t.text + nameEnd, number: p.properties[t.text], start: t}
	case t.kind == tokenString:
		n.literal = value{kind: kindText, text: p.string()}
	case t.kind == tokenInteger:
		n.literal = p.integer()
	case t.kind == tokenFloat:
		n.literal = p.float()
	case p.accept("TRUE"):
		n.literal = yes.value()
	case p.accept("FALSE"):
		n.literal = no.value()
	case !p.accept("NULL"):
		p.fail(t, `a property, a value or "("`)
	}
	n.kind = n.literal.kind
	return n
}

func (p *parser) string() string {
	t := p.token
	if t.kind != tokenString {
		p.fail(t, "a string in single quotes")
		return ""
	}
	p.advance()
	return strings.ReplaceAll(t.text[1:len(t.text)-1], "''", "'")
}

func (p *parser) integer() value {
	digits := strings.TrimRight(p.token.text, "lL")
	integer, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		p.fail(p.token, "an integer that fits 64 bits")
	} else if len(digits) > 1 && digits[0] == '0' { // RocketMQ would read 007 as 0.
		p.fail(p.token, "an integer without leading zeros")
	}
	p.advance()
	if integer > math.MaxInt32 {
		return value{kind: kindInt64, integer: integer}
	}
	return value{kind: kindInt32, integer: integer}
}

func (p *parser) float() value {
	float, _ := parseFloat(p.token.text)
	if math.IsInf(float, 0) {
		p.fail(p.token, "a number that fits a 64-bit float")
	}
	p.advance()
	return value{kind: kindFloat, float: float}
}
