package group

// HasRoomFor reports whether a group exists, or fewer than limit do.
func (t *Table) HasRoomFor(name string, limit int) bool {
	if g := t.groups[name]; len(t.groups) < limit || g != nil && !g.deleted {
		return true
	}
	for _, g := range t.groups {
		if !g.deleted {
			limit--
		}
	}
	return limit > 0
}
