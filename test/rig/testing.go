package rig

import (
	"context"
	"errors"
	"flag"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Patience is how long a test waits for something that must happen. It exceeds the
// slowest cycles of the stock clients and of RocketMQ, which take 30 s.
const Patience = 50 * time.Second

// SmallSegment is the size of a segment under the Eventful settings.
const SmallSegment = 64 << 10

// Eventful are settings under which segments are sealed and transactions checked all the time.
var Eventful = Settings{
	"mappedFileSizeCommitLog":  strconv.Itoa(SmallSegment),
	"transactionTimeOut":       "100",
	"transactionCheckInterval": "100",
	"transactionCheckMax":      "1000",
}

// ForTest returns a Rig that ends with the test, and shows its logs if that fails.
func ForTest(t testing.TB) *Rig {
	t.Helper()
	r, err := New("")
	Must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			r.WriteLogs(t.Output())
		}
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually ends the test unless condition returns nil within Patience.
func Eventually(t testing.TB, condition func() error) {
	t.Helper()
	Within(t, Patience, condition)
}

// Within ends the test unless condition returns nil within limit.
func Within(t testing.TB, limit time.Duration, condition func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	Must(t, Wait(ctx, condition))
}

// Refusal returns what a server printed on refusing to start.
func Refusal(t testing.TB, startErr error) string {
	t.Helper()
	exit, ok := errors.AsType[*ExitError](startErr)
	if !ok || exit.Code <= 0 || strings.Contains(exit.Log, "goroutine ") {
		t.Fatalf("starting gave %v, want an orderly refusal", startErr)
	}
	return exit.Log
}

// WantMention ends the test unless text has the word.
func WantMention(t testing.TB, text, word string) {
	t.Helper()
	if !strings.Contains(text, word) {
		t.Fatalf("%q is not mentioned in: %s", word, text)
	}
}

// DefaultParallel replaces the default of "go test -parallel", which is the number of cores
// and too low for tests that mostly wait. TestMain calls it first.
func DefaultParallel(tests int) {
	if err := flag.Set("test.parallel", strconv.Itoa(tests)); err != nil {
		panic(err)
	}
}
