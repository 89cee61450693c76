package message

import (
	"iter"
	"strings"

	"github.com/zeebo/xxh3"
)

// Key is what a message can be found by: its id, or one of its business keys.
type Key struct {
	Topic string
	IsID  bool
	Text  string
}

// Hash returns a hash that is the same in every process.
func (k Key) Hash() uint64 {
	seed := xxh3.HashString(k.Topic)
	if k.IsID {
		seed++
	}
	return xxh3.HashStringSeed(k.Text, seed)
}

// Keys yields m's keys.
func (m *Message) Keys() iter.Seq[Key] {
	return func(yield func(Key) bool) {
		if id := m.Properties.Get(PropertyID); id != "" && !yield(Key{Topic: m.Topic, IsID: true, Text: id}) {
			return
		}
		for key := range strings.SplitSeq(m.Properties.Get(PropertyKeys), " ") {
			if key != "" && !yield(Key{Topic: m.Topic, Text: key}) {
				return
			}
		}
	}
}

// Has reports whether a key is one of m's.
func (m *Message) Has(wanted Key) bool {
	for key := range m.Keys() {
		if key == wanted {
			return true
		}
	}
	return false
}

// IsNamed reports whether a text is m's id or one of its business keys.
func (m *Message) IsNamed(text string) bool {
	return m.Has(Key{Topic: m.Topic, Text: text}) || m.Has(Key{Topic: m.Topic, IsID: true, Text: text})
}
