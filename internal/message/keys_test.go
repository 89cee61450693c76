package message

import (
	"slices"
	"testing"
)

func TestKeysAreSplitOnlyAtSpaces(t *testing.T) {
	m := &Message{Topic: "t", Properties: "KEYS\x01 a  订单\u3000甲 \x02UNIQ_KEY\x01a"}
	if got := slices.Collect(m.Keys()); !slices.Equal(got, []Key{{"t", true, "a"}, {"t", false, "a"}, {"t", false, "订单\u3000甲"}}) {
		t.Errorf("got %v", got)
	}
}
