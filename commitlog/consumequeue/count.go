package consumequeue

import "slices"

// Count returns how many entries a queue has from one offset up to another. A file that cannot be read counts for none.
func (x *Index) Count(queue ID, from, to int64) int64 {
	x.mu.RLock()
	open, sealed := x.open[queue], x.sealed
	x.mu.RUnlock()
	count := max(0, min(to, open.end())-max(from, open.first))
	for _, p := range slices.Backward(sealed) {
		if s, err := x.slot(p, queue); err == nil {
			if count += max(0, min(to, s.end())-max(from, s.first)); s.first <= from {
				break
			}
		}
	}
	return count
}
