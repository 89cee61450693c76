package filter

// op is what a node computes. All but the first three are conditions.
type op uint8

const (
	opLiteral  op = iota
	opProperty    // key
	opVoid        // minus something that is not a number: NULL, once the operand is evaluated

	opCast    // a property, TRUE, FALSE or NULL that stands as a condition
	opAnd     // any number of terms
	opOr      // likewise
	opIsNull  // one operand
	opEqual   // two operands, one comparison
	opOrder   // two operands and one comparison, or for BETWEEN three and two
	opIn      // a property and list
	opLike    // a property and pattern
	opContain // an operand, contains and part
)

// node is a part of an SQL92 expression. Only the parser changes it.
type node struct {
	op       op
	negated  bool // of a condition: NOT applies to its result
	kind     kind // of its value, unless that is NULL
	operands []*node

	literal     value
	key         string // a property's name and nameEnd
	number      int    // of a property, from 1 in order of first appearance
	comparisons []comparison
	list        set[string]
	pattern     likePattern
	part        string
	contains    func(s, part string) bool

	// For the parser alone.
	start  token
	height int  // of the tree below
	signed bool // a literal with a minus applied, which RocketMQ exempts from its checks on literals
}

func (n *node) isCondition() bool { return n.op >= opCast }

func (n *node) isPlainLiteral() bool { return n.op == opLiteral && !n.signed }

// addTerm adds a term to an AND or an OR. Neighbours that test one property against strings become
// one list, so that a long "a = 'x' OR a = 'y' OR ..." takes a single search.
func (n *node) addTerm(term *node) {
	joinable := func(t *node) bool { return t.op == opIn && t.negated == (n.op == opAnd) }
	if last := n.operands[len(n.operands)-1]; joinable(last) && joinable(term) && last.operands[0].key == term.operands[0].key {
		last.list.add(term.list.members...)
		return
	}
	n.operands, n.height = append(n.operands, term), max(n.height, term.height+1)
}
