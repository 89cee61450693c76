package ordered

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/escrowmq/escrowmq/internal/codec"
)

type number int64

func (n number) Compare(other number) int { return cmp.Compare(n, other) }

func layout(l *List[number]) func(*codec.Codec) {
	return func(c *codec.Codec) { l.Code(c, func(n, before *number) { c.Delta((*int64)(n), int64(*before)) }) }
}

func TestAListBehavesAsASortedSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			l     List[number]
			model []number
		)
		// Runs of values, so that leaves fill, split and empty.
		inRuns := func(do func(n number, i int, found bool)) func(*rapid.T) {
			return func(t *rapid.T) {
				from, step := rapid.IntRange(0, 3000).Draw(t, "from"), rapid.IntRange(-3, 3).Draw(t, "step")
				for k := range rapid.IntRange(1, 600).Draw(t, "count") {
					n := number(from + k*step)
					i, found := slices.BinarySearch(model, n)
					if got := l.Find(n); (got != nil) != found {
						t.Fatalf("looking for %d gave %v", n, got)
					}
					do(n, i, found)
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"insert": inRuns(func(n number, i int, found bool) {
				if !found {
					l.Insert(n)
					model = slices.Insert(model, i, n)
				}
			}),
			"remove": inRuns(func(n number, i int, found bool) {
				if got, removed := l.Remove(n); removed != found || found && got != n {
					t.Fatalf("removing %d gave %d, %v", n, got, removed)
				} else if found {
					model = slices.Delete(model, i, i+1)
				}
			}),
			"checkpoint": func(t *rapid.T) {
				if err := codec.Decode(codec.Encode(nil, layout(&l)), layout(&l)); err != nil {
					t.Fatal(err)
				}
			},
			"": func(t *rapid.T) {
				from := number(rapid.IntRange(-2000, 5000).Draw(t, "from"))
				i, _ := slices.BinarySearch(model, from)
				if got := slices.Collect(l.From(from)); l.Len() != len(model) || !slices.Equal(got, model[i:]) {
					t.Fatalf("from %d: got %v, want %v", from, got, model[i:])
				}
			},
		})
	})
}

func TestAscendingValuesFillTheLeaves(t *testing.T) {
	var l List[number]
	for n := range number(10 * leafSize) {
		l.Insert(n)
	}
	if len(l.leaves) != 10 {
		t.Errorf("%d leaves", len(l.leaves))
	}
}
