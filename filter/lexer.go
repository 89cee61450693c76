package filter

import (
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenName
	tokenKeyword
	tokenSymbol
	tokenString
	tokenInteger
	tokenFloat
	tokenOpenString  // runs to the end of the expression
	tokenOpenComment // likewise
)

type token struct {
	kind     tokenKind
	text     string // as written
	word     string // of a name, keyword or symbol: the text in capitals
	position int    // in characters, from 1
}

// keywords leaves out LIKE and ESCAPE, which RocketMQ allows as names. The parser knows them by their place.
var keywords = map[string]bool{
	"AND": true, "OR": true, "NOT": true, "IS": true, "IN": true, "BETWEEN": true,
	"CONTAINS": true, "STARTSWITH": true, "ENDSWITH": true, "TRUE": true, "FALSE": true, "NULL": true,
}

// endsOperand reports whether an expression could stop after t.
func (t token) endsOperand() bool {
	switch t.kind {
	case tokenName, tokenString, tokenInteger, tokenFloat:
		return true
	}
	return t.word == ")" || t.word == "TRUE" || t.word == "FALSE" || t.word == "NULL"
}

// lexer splits an expression into tokens. It refuses nothing: a stray character is a symbol
// that the parser has no use for.
type lexer struct {
	rest       string
	characters int   // before rest
	token      token // the current one
	// oneLine means that rest is known to hold no line break, which keeps a run of dashes linear.
	oneLine bool
}

// advance makes the next token the current one.
func (l *lexer) advance() {
	for size := l.gap(); size > 0; size = l.gap() {
		l.take(size)
	}
	kind, size := scanToken(l.rest)
	t := token{kind: kind, position: l.characters + 1}
	if t.text = l.take(size); kind == tokenSymbol {
		t.word = t.text
	} else if kind == tokenName {
		if t.word = strings.ToUpper(t.text); keywords[t.word] {
			t.kind = tokenKeyword
		}
	}
	l.token = t
}

func (l *lexer) take(size int) (taken string) {
	taken, l.rest = l.rest[:size], l.rest[size:]
	l.characters += utf8.RuneCountInString(taken)
	return taken
}

// gap returns the size of the white space or the comment that comes next.
func (l *lexer) gap() int {
	if inside, ok := strings.CutPrefix(l.rest, "/*"); ok {
		if end := strings.Index(inside, "*/"); end >= 0 {
			return len("/*") + end + len("*/")
		}
	}
	if strings.HasPrefix(l.rest, "--") {
		if !l.oneLine {
			if end := strings.IndexAny(l.rest, "\r\n"); end >= 0 {
				return end
			}
			l.oneLine = true
		}
		// On the last line, dashes where an operand belongs are signs: RocketMQ reads "a = --1" so.
		if l.token.endsOperand() {
			return len(l.rest)
		}
	}
	return len(l.rest) - len(strings.TrimLeft(l.rest, " \t\n\r\f"))
}

// scanToken returns the kind and size of the token with which s begins.
func scanToken(s string) (tokenKind, int) {
	switch {
	case s == "":
		return tokenEnd, 0
	case s[0] == '\'':
		return scanString(s)
	case isDigit(s[0]), s[0] == '.' && span(s[1:], isDigit) > 0:
		return scanNumber(s)
	case isNamePart(s[0]):
		return tokenName, span(s, isNamePart)
	}
	switch s[:min(2, len(s))] {
	case "/*":
		return tokenOpenComment, len(s)
	case "<>", "!=", "<=", ">=":
		return tokenSymbol, min(2, len(s))
	}
	_, size := utf8.DecodeRuneInString(s)
	return tokenSymbol, size
}

// scanString takes a doubled quote as the end of one quoted part and the start of another.
func scanString(s string) (tokenKind, int) {
	size := 0
	for strings.HasPrefix(s[size:], "'") {
		inside := strings.IndexByte(s[size+1:], '\'')
		if inside < 0 {
			return tokenOpenString, len(s)
		}
		size += inside + 2
	}
	return tokenString, size
}

func scanNumber(s string) (tokenKind, int) {
	whole := span(s, isDigit)
	size := whole
	if strings.HasPrefix(s[size:], ".") {
		size += 1 + span(s[size+1:], isDigit)
	}
	if size += exponentSize(s[size:], 'e'); size > whole {
		return tokenFloat, size
	}
	if size < len(s) && lower(s[size]) == 'l' {
		size++
	}
	return tokenInteger, size
}

// span returns how many bytes at the start of s are of a class.
func span(s string, inClass func(byte) bool) (size int) {
	for size < len(s) && inClass(s[size]) {
		size++
	}
	return size
}

// lower returns a letter in lower case. It makes a letter of no other byte.
func lower(c byte) byte { return c | 0x20 }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isHexDigit(c byte) bool { return isDigit(c) || 'a' <= lower(c) && lower(c) <= 'f' }

func isNamePart(c byte) bool {
	return isDigit(c) || 'a' <= lower(c) && lower(c) <= 'z' || c == '_' || c == '$'
}
