package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// output prints a command's result, for people or for scripts. Keys, tags and client ids are
// anybody's text, so nothing that a terminal would act on gets through.
type output struct {
	to         io.Writer
	asJSON     bool
	isTerminal bool
}

// table is a line of headings and the lines under it.
type table [][]string

func newTable(headings ...string) *table { return &table{headings} }

func (t *table) add(cells ...any) {
	line := make([]string, len(cells))
	for i, cell := range cells {
		if line[i] = printable(fmt.Sprint(cell)); line[i] == "" {
			line[i] = "-"
		}
	}
	*t = append(*t, line)
}

func (t *table) isEmpty() bool { return len(*t) <= 1 }

// list prints a table or, if that is empty and the list has not failed, says so. It passes on the list's error.
func (o output) list(value any, t *table, err error, empty string) error {
	switch {
	case !t.isEmpty():
		return errors.Join(err, o.tables(value, t))
	case err != nil:
		return err
	default:
		return o.sentence(value, "%s", empty)
	}
}

// tables prints value as JSON, or else those of the tables that are not empty.
func (o output) tables(value any, tables ...*table) error {
	if o.asJSON {
		return o.json(value)
	}
	aligned, gap := tabwriter.NewWriter(o.to, 0, 0, 2, ' ', 0), ""
	for _, t := range tables {
		if !t.isEmpty() {
			_, _ = fmt.Fprint(aligned, gap) // Flush reports a failure.
			for _, line := range *t {
				_, _ = fmt.Fprintln(aligned, strings.Join(line, "\t"))
			}
			gap = "\n"
		}
	}
	return aligned.Flush()
}

// sentence prints value as JSON, or else a line of text.
func (o output) sentence(value any, format string, args ...any) error {
	if o.asJSON {
		return o.json(value)
	}
	_, err := fmt.Fprintln(o.to, printable(fmt.Sprintf(format, args...)))
	return err
}

// changed says on which broker groups, if any, a change was made. It passes on the change's error.
func (o output) changed(what string, brokers []string, err error) error {
	if len(brokers) == 0 {
		return err
	}
	return errors.Join(err, o.sentence(map[string]any{"brokers": brokers}, "%s on %s.", what, strings.Join(brokers, ", ")))
}

// raw prints bytes as they are, unless that is to a terminal.
func (o output) raw(data []byte) error {
	if o.isTerminal {
		data = []byte(printableLines(string(data)))
	}
	_, err := o.to.Write(data)
	return err
}

func (o output) json(value any) error { return o.encoded(json.MarshalIndent(value, "", "  ")) }

func (o output) jsonLine(value any) error { return o.encoded(json.Marshal(value)) }

func (o output) encoded(encoded []byte, err error) error {
	if err != nil {
		return err
	}
	// The encoder leaves DEL, the C1 controls and the marks that reverse text as they are.
	_, err = io.WriteString(o.to, spellOut(string(encoded), func(r rune) (spelt string) {
		if r == '\n' {
			return "\n"
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			spelt += fmt.Sprintf(`\u%04x`, unit)
		}
		return spelt
	})+"\n")
	return err
}

// printable spells out control characters as Go does, and replaces bytes that are not UTF-8.
func printable(text string) string {
	return spellOut(text, func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
}

// spellOut replaces each character that is not graphic. Most text has none, and is ASCII.
func spellOut(text string, spell func(rune) string) string {
	plain := 0
	for plain < len(text) && text[plain] >= ' ' && text[plain] <= '~' {
		plain++
	}
	if plain == len(text) {
		return text
	}
	safe := append(make([]byte, 0, len(text)), text[:plain]...)
	for _, r := range text[plain:] {
		if unicode.IsGraphic(r) {
			safe = utf8.AppendRune(safe, r)
		} else {
			safe = append(safe, spell(r)...)
		}
	}
	return string(safe)
}

// printableLines is printable for text that may have several lines.
func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

// counted writes "1 timer" or "2 timers".
func counted(n int, thing string) string {
	return fmt.Sprintf("%d %s", n, english.PluralWord(n, thing, ""))
}

func formatRate(perSecond float64) string { return humanize.FtoaWithDigits(perSecond, 1) }
