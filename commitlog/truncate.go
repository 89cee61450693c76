package commitlog

import "errors"

// Truncate durably removes the entries after an index. None of them may have been applied.
func (l *Log) Truncate(index uint64) error {
	head, err := l.markAfter(index)
	if err != nil {
		return err
	}
	// First the hard state stops vouching for what is to go, or a crash would leave what looks like damage.
	l.synced = min(l.synced, head.position)
	if err := l.SetHardState(l.HardState()); err != nil {
		return err
	}
	if err := l.SyncHardState(); err != nil {
		return err
	}
	for l.open().before.index >= index && len(l.Segments()) > 1 {
		if err := l.removeOpenSegment(); err != nil {
			return err
		}
	}

	l.mu.Lock()
	l.tail.truncate(index)
	l.mu.Unlock()
	kept, _ := l.findWaypoint(index + 1)
	l.head, l.waypoints = head, l.waypoints[:kept]
	l.readers.Forget(l.open().path)
	return l.trim()
}

// removeOpenSegment makes the segment before it the open one again.
func (l *Log) removeOpenSegment() (err error) {
	removed := l.open().path
	err, l.file = errors.Join(l.file.Close(), l.disk.Remove(removed)), nil
	if err != nil {
		return err
	}
	l.readers.Forget(removed)
	if err := l.disk.SyncDir(l.dir); err != nil {
		return err
	}
	l.rearrange(func(a *layout) {
		a.segments = a.segments[:len(a.segments)-1]
		last := &a.segments[len(a.segments)-1]
		last.End, last.Stamp = 0, 0
	})
	l.file, err = l.disk.Open(l.open().path)
	return err
}
