package compat

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Fatalf("%s is %v, want %v", what, got, wanted)
	}
}

// wantEqual is want for what cannot be compared with ==.
func wantEqual[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if !reflect.DeepEqual(got, wanted) {
		t.Fatalf("%s is %+v, want %+v", what, got, wanted)
	}
}

func wantSame(t *testing.T, what string, got, wanted []string) {
	t.Helper()
	if !slices.Equal(got, wanted) {
		const shown = 20
		t.Fatalf("%s is %.40q (%d in all), want %.40q (%d)",
			what, got[:min(len(got), shown)], len(got), wanted[:min(len(wanted), shown)], len(wanted))
	}
}

func wantMention(t *testing.T, what, text, word string) {
	t.Helper()
	if !strings.Contains(text, word) {
		t.Fatalf("%s is %q, which does not mention %q", what, text, word)
	}
}

func wantNoSooner(t *testing.T, what string, at, start time.Time, wait time.Duration) {
	t.Helper()
	const rounding = 2 * time.Millisecond
	if got := at.Sub(start); got < wait-rounding {
		t.Fatalf("%s came after %v, want %v or more", what, got, wait)
	}
}

// same is a condition to wait for.
func same[T comparable](what string, got, wanted T) error {
	if got != wanted {
		return fmt.Errorf("%s: %v, want %v", what, got, wanted)
	}
	return nil
}

// atLeast is a condition to wait for.
func atLeast[N int | int64](what string, got, wanted N) error {
	if got < wanted {
		return fmt.Errorf("%s: %d, want %d", what, got, wanted)
	}
	return nil
}
