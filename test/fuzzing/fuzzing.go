// Package fuzzing holds what the fuzz targets share. Each target is in a fuzz_test.go beside its parser.
package fuzzing

import (
	"runtime/debug"
	"runtime/metrics"
	"testing"
)

const (
	spareBytes    = 4 << 20 // for buffers of a fixed size, and for what the fuzzer allocates meanwhile
	bytesPerByte  = 1 << 10
	maxStackBytes = 8 << 20
)

// InProportion fails the test if parse takes far more memory than an input of that size accounts for.
// Time needs no check of its own: the fuzzer fails any input that takes ten seconds.
func InProportion(t *testing.T, inputBytes int, parse func()) {
	t.Helper()
	Within(t, bytesPerByte*inputBytes, parse)
}

// Within fails the test if parse allocates much more than limit bytes, and ends the process if it recurses too deeply.
func Within(t *testing.T, limit int, parse func()) {
	t.Helper()
	defer debug.SetMaxStack(debug.SetMaxStack(maxStackBytes))
	before := allocated()
	parse()
	if used := allocated() - before; countsAllocations && used > limit+spareBytes {
		t.Fatalf("it allocates %d bytes, where %d should do", used, limit+spareBytes)
	}
}

func allocated() int {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

// Parser is one of several that share a target.
type Parser struct {
	Check func(t *testing.T, data []byte)
	Seeds [][]byte
}

// Parsers fuzzes several parsers, of which a byte of the input selects one.
func Parsers(f *testing.F, parsers ...Parser) {
	for i, p := range parsers {
		for _, seed := range p.Seeds {
			f.Add(uint8(i), seed)
		}
	}
	f.Fuzz(func(t *testing.T, selector uint8, data []byte) { parsers[int(selector)%len(parsers)].Check(t, data) })
}
