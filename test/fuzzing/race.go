//go:build race

package fuzzing

// The race detector has pools forget what they are given, so what is allocated says nothing.
const countsAllocations = false
