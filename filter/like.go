package filter

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// likePattern is a LIKE pattern, cut at each %. A segment covers a fixed number of characters, so
// its leftmost match is always the best and no choice is ever revisited. At worst, matching takes
// the length of the text times that of the pattern.
type likePattern []likeSegment

type likeSegment []likePiece

// likePiece is some text followed by a number of _.
type likePiece struct {
	text   string
	blanks int
}

// compileLike reports whether a pattern is valid. The escape is one character or none.
func compileLike(pattern, escape string) (compiled likePattern, ok bool) {
	var (
		segment likeSegment
		text    []byte
		blanks  int
	)
	endPiece := func() {
		segment = append(segment, likePiece{text: string(text), blanks: blanks})
		text, blanks = text[:0], 0
	}
	for pattern != "" {
		c := firstCharacter(pattern)
		pattern = pattern[len(c):]
		switch c {
		case escape:
			if c = firstCharacter(pattern); c != "%" && c != "_" && c != escape {
				return nil, false
			}
			pattern = pattern[len(c):]
		case "%":
			endPiece()
			compiled, segment = append(compiled, segment), nil
			continue
		case "_":
			blanks++
			continue
		}
		if blanks > 0 {
			endPiece()
		}
		text = append(text, c...)
	}
	endPiece()
	return append(compiled, segment), true
}

func firstCharacter(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return s[:size]
}

func (p likePattern) matches(s string) bool {
	s, ok := p[0].cutPrefix(s)
	if !ok || len(p) == 1 {
		return ok && s == ""
	}
	s, ok = p[len(p)-1].cutSuffix(s)
	for i := 1; ok && i < len(p)-1; i++ {
		s, ok = p[i].cutThrough(s)
	}
	return ok
}

func (g likeSegment) cutPrefix(s string) (rest string, ok bool) {
	for _, piece := range g {
		if s, ok = strings.CutPrefix(s, piece.text); !ok {
			return "", false
		}
		for range piece.blanks {
			if s == "" {
				return "", false
			}
			s = s[len(firstCharacter(s)):]
		}
	}
	return s, true
}

func (g likeSegment) cutSuffix(s string) (rest string, ok bool) {
	for _, piece := range slices.Backward(g) {
		for range piece.blanks {
			if s == "" {
				return "", false
			}
			_, size := utf8.DecodeLastRuneInString(s)
			s = s[:len(s)-size]
		}
		if s, ok = strings.CutSuffix(s, piece.text); !ok {
			return "", false
		}
	}
	return s, true
}

// cutThrough returns what follows the leftmost match of g in s.
func (g likeSegment) cutThrough(s string) (rest string, ok bool) {
	for {
		start := strings.Index(s, g[0].text)
		if start < 0 {
			return "", false
		}
		s = s[start:]
		if rest, ok = g.cutPrefix(s); ok || s == "" {
			return rest, ok
		}
		s = s[len(firstCharacter(s)):]
	}
}
