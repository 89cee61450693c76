package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/internal/storetool"
)

// maxShownBytes is how much of a body a line shows.
const maxShownBytes = 200

func newDumpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dump DIR",
		Short: "Print the records of a store or a backup",
		Long: `Print the records of a store or a backup: position, time, type and the fields that are set. A line shows the start
of a body; --json prints an object for each record, with all of it in base64. Damage is listed in its place.`,
	}
	var selection storetool.Selection
	cmd.Flags().Int64Var(&selection.From, "from", 0, "the first `position`")
	cmd.Flags().Int64Var(&selection.To, "to", math.MaxInt64, "the last `position`")
	cmd.Flags().Lookup("to").DefValue = "the end"
	cmd.Flags().StringSliceVar(&selection.Types, "type", nil, "only these `types`: "+strings.Join(storetool.Types(), ", "))
	return asOffline(cmd, 1, func(ctx context.Context, out output, args []string) error {
		buffered := bufio.NewWriter(out.to)
		out.to = buffered
		err := storetool.Dump(ctx, args[0], selection, func(item storetool.Item) error { return out.sentence(item, "%s", dumpLine(item)) })
		return errors.Join(err, buffered.Flush())
	})
}

// dumpLine is an item as one line. It knows no type of record, so it shows whatever fields they have.
type dumpLine storetool.Item

func (l dumpLine) String() string {
	at := "-"
	if !l.Time.IsZero() {
		at = l.Time.Format("2006-01-02T15:04:05.000Z07:00")
	}
	return strings.Join(append([]string{fmt.Sprint(l.Position), at, l.Type}, setFields(reflect.Indirect(reflect.ValueOf(l.Fields)))...), " ")
}

// setFields returns name=value for each field of a struct that is not zero.
func setFields(v reflect.Value) (fields []string) {
	for field, value := range v.Fields() {
		switch {
		case !field.IsExported() || value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0:
		case field.Anonymous && value.Kind() == reflect.Struct:
			fields = append(fields, setFields(value)...)
		default:
			fields = append(fields, field.Name+"="+showValue(value))
		}
	}
	return fields
}

func showValue(v reflect.Value) string {
	_, showsItself := reflect.TypeAssert[fmt.Stringer](v)
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return fmt.Sprintf("%q", v.String())
	case kind == reflect.Pointer && !v.IsNil():
		return showValue(v.Elem())
	case kind == reflect.Struct && !showsItself:
		return "{" + strings.Join(setFields(v), " ") + "}"
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		if v.Len() > maxShownBytes {
			return fmt.Sprintf("%q...(%d bytes)", v.Bytes()[:maxShownBytes], v.Len())
		}
		return fmt.Sprintf("%q", v.Bytes())
	case kind == reflect.Slice:
		elements := make([]string, v.Len())
		for i := range elements {
			elements[i] = showValue(v.Index(i))
		}
		return "[" + strings.Join(elements, " ") + "]"
	default:
		return fmt.Sprint(v.Interface())
	}
}
