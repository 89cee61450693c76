package filter

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// kind is the type of a value. Two values are compared as the later of their kinds.
type kind uint8

const (
	kindNull kind = iota
	kindText
	kindInt32
	kindInt64
	kindFloat
	kindTruth
)

func (k kind) isNumber() bool { return kindInt32 <= k && k <= kindFloat }

// value is what an operand comes to. The zero value is NULL.
type value struct {
	kind    kind
	text    string
	integer int64 // or a truth
	float   float64
}

// outcomes is a set of ways in which one value can compare with another.
type outcomes uint8

const (
	less outcomes = 1 << iota
	same
	greater
)

// comparison is a test of two values, whose kinds are known from the expression.
type comparison struct {
	wanted  outcomes
	as      kind // kindNull if it always fails
	failure evaluationError
}

// evaluationError is why a comparison can fail. It is built with the comparison, so it holds
// nothing of the message.
type evaluationError struct {
	position int
	subject  string // the operands that have to be converted
	as       kind
}

func (e *evaluationError) Error() string {
	problem := "is not a number"
	switch e.as {
	case kindNull:
		problem = "must be on the left to be compared with TRUE or FALSE"
	case kindInt32:
		problem = "is not a 32-bit integer"
	case kindInt64:
		problem = "is not a 64-bit integer"
	}
	return fmt.Sprintf("evaluation error at character %d: %.100s %s", e.position, e.subject, problem)
}

func newComparison(position int, wanted outcomes, left, right *node) comparison {
	as := max(left.kind, right.kind)
	switch {
	case as == kindText && wanted != same:
		as = kindFloat
	case left.kind == kindTruth && right.kind == kindText:
		as = kindNull
	}
	var subjects []string
	for _, side := range []*node{left, right} {
		if side.op == opProperty {
			subjects = append(subjects, strings.TrimSuffix(side.key, nameEnd))
		} else if side.kind == kindText {
			subjects = append(subjects, "the string")
		}
	}
	return comparison{wanted: wanted, as: as, failure: evaluationError{position, strings.Join(subjects, " or "), as}}
}

// compareAs compares two values other than NULL as a kind. It reports whether both could be
// converted to it. Texts and truths have no order: the outcome is same or nothing.
func compareAs(as kind, left, right *value) (outcome outcomes, ok bool) {
	switch as {
	case kindText:
		return sameIf(left.text == right.text), true
	case kindInt32, kindInt64:
		l, leftOK := left.asInteger(as)
		r, rightOK := right.asInteger(as)
		return outcomeOf(l, r), leftOK && rightOK
	case kindFloat:
		l, leftOK := left.asFloat()
		r, rightOK := right.asFloat()
		return outcomeOf(rank(l), rank(r)), leftOK && rightOK
	case kindTruth:
		if left.kind == kindText {
			return sameIf(strings.EqualFold(left.text, "true") == (truth(right.integer) == yes)), true
		}
		return sameIf(left.kind == right.kind && left.integer == right.integer), true
	}
	return 0, false
}

func sameIf(equal bool) outcomes {
	if equal {
		return same
	}
	return 0
}

func outcomeOf(left, right int64) outcomes { return less << (cmp.Compare(left, right) + 1) }

// rank returns a float's place in the order that RocketMQ uses, in which -0 is below 0,
// and NaN is above everything and equal to itself.
func rank(f float64) int64 {
	switch {
	case math.IsNaN(f):
		return math.MaxInt64
	case math.Signbit(f):
		return -1 - int64(math.Float64bits(-f))
	}
	return int64(math.Float64bits(f))
}

func (v *value) asInteger(as kind) (int64, bool) {
	if v.kind != kindText {
		return v.integer, true
	}
	integer, ok := parseInteger(v.text)
	return integer, ok && (as == kindInt64 || integer == int64(int32(integer)))
}

func (v *value) asFloat() (float64, bool) {
	switch v.kind {
	case kindText:
		return parseFloat(v.text)
	case kindFloat:
		return v.float, true
	}
	return float64(v.integer), true
}
