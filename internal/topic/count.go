package topic

// Len returns how many topics there are.
func (t *Table) Len() int { return len(t.topics) }
