package filter

// truth is the result of a condition.
type truth uint8

const (
	no truth = iota
	yes
	unknown // NULL
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (t truth) value() value {
	if t == unknown {
		return value{}
	}
	return value{kind: kindTruth, integer: int64(t)}
}

// evaluation judges one message. It lives on the stack of Match.
type evaluation struct {
	properties string
	failure    *evaluationError // the first, after which results mean nothing
	// seen spares a search when an expression names a property again. Properties share
	// its places by their numbers.
	seen [8]struct {
		number int
		text   string
	}
}

// property returns the value of a property, or "" if it is missing.
func (e *evaluation) property(n *node) string {
	seen := &e.seen[n.number%len(e.seen)]
	if seen.number != n.number {
		seen.number, seen.text = n.number, lookUp(e.properties, n.key)
	}
	return seen.text
}

func (e *evaluation) value(n *node) value {
	switch n.op {
	case opLiteral:
		return n.literal
	case opProperty:
		if text := e.property(n); text != "" {
			return value{kind: kindText, text: text}
		}
	case opVoid:
		e.value(n.operands[0])
	default:
		return e.test(n).value()
	}
	return value{}
}

// test evaluates a condition.
func (e *evaluation) test(n *node) (result truth) {
	switch n.op {
	case opAnd:
		result = e.chain(n.operands, no)
	case opOr:
		result = e.chain(n.operands, yes)
	case opCast:
		result = e.cast(n.operands[0])
	case opIsNull:
		result = truthOf(e.value(n.operands[0]).kind == kindNull)
	case opEqual:
		result = e.equal(n)
	case opOrder:
		result = e.order(n)
	case opIn, opLike:
		text := e.property(n.operands[0])
		if text == "" {
			return unknown
		}
		result = truthOf(n.op == opIn && n.list.has(text) || n.op == opLike && n.pattern.matches(text))
	case opContain:
		if n.part != "" {
			v := e.value(n.operands[0])
			result = truthOf(v.kind == kindText && n.contains(v.text, n.part))
		}
	}
	if n.negated && result != unknown {
		return truthOf(result == no)
	}
	return result
}

// chain evaluates the terms of an AND or an OR, up to the first that has the decisive result.
func (e *evaluation) chain(terms []*node, decisive truth) truth {
	result := truthOf(decisive == no)
	for _, term := range terms {
		t := e.test(term)
		if t == decisive || e.failure != nil {
			return t
		}
		if t == unknown {
			result = unknown
		}
	}
	return result
}

func (e *evaluation) cast(operand *node) truth {
	v := e.value(operand)
	if v.kind == kindNull {
		return unknown
	}
	return truthOf(v == yes.value())
}

// equal has RocketMQ's lopsided rule for NULL.
func (e *evaluation) equal(n *node) truth {
	switch left, right := e.value(n.operands[0]), e.value(n.operands[1]); {
	case right.kind == kindNull:
		return truthOf(left.kind == kindNull)
	case left.kind == kindNull:
		return unknown
	default:
		return truthOf(e.holds(&n.comparisons[0], &left, &right))
	}
}

// order is the AND of the first operand's comparisons with the others.
func (e *evaluation) order(n *node) truth {
	subject := e.value(n.operands[0])
	if subject.kind == kindNull {
		return unknown
	}
	result := yes
	for i, operand := range n.operands[1:] {
		if bound := e.value(operand); bound.kind == kindNull {
			result = unknown
		} else if !e.holds(&n.comparisons[i], &subject, &bound) {
			return no
		}
	}
	return result
}

func (e *evaluation) holds(c *comparison, left, right *value) bool {
	outcome, ok := compareAs(c.as, left, right)
	if !ok && e.failure == nil {
		e.failure = &c.failure
	}
	return outcome&c.wanted != 0
}
