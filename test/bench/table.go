package main

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// table is a Markdown table, padded so that it also reads well in a terminal.
type table struct {
	labels int // how many columns are aligned left; the figures after them are aligned right
	widths []int
	lines  [][]string
}

func newTable(labels int, headings ...string) *table {
	t := &table{labels: labels, widths: make([]int, len(headings))}
	t.add(headings...)
	return t
}

// add appends a line, which may leave out its last cells.
func (t *table) add(cells ...string) {
	line := make([]string, len(t.widths))
	for i, cell := range cells {
		line[i], t.widths[i] = cell, max(t.widths[i], utf8.RuneCountInString(cell))
	}
	t.lines = append(t.lines, line)
}

func (t *table) String() string {
	var text strings.Builder
	t.writeLine(&text, t.lines[0])
	t.writeLine(&text, t.rule())
	for _, line := range t.lines[1:] {
		t.writeLine(&text, line)
	}
	return text.String()
}

func (t *table) rule() []string {
	cells := make([]string, len(t.widths))
	for i, width := range t.widths {
		if cells[i] = strings.Repeat("-", width); i >= t.labels {
			cells[i] = cells[i][1:] + ":"
		}
	}
	return cells
}

func (t *table) writeLine(text *strings.Builder, cells []string) {
	for i, cell := range cells {
		format := "| %*s "
		if i < t.labels {
			format = "| %-*s "
		}
		fmt.Fprintf(text, format, t.widths[i], cell)
	}
	text.WriteString("|\n")
}
