package vfs

import (
	"syscall"
	"testing"
)

type overQuota struct{ FS }

func (overQuota) Create(string) (File, error) { return nil, syscall.EDQUOT }
func (overQuota) Remove(string) error         { return nil }

func TestACushionThatCannotBeMadeAgainStaysSpent(t *testing.T) {
	if c := NewCushion(overQuota{}, "cushion"); c.Restore(1) == nil || !c.IsSpent() {
		t.Error("it counts as restored")
	}
}
