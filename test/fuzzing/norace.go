//go:build !race

package fuzzing

const countsAllocations = true
