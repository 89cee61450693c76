package state

import (
	"fmt"

	"github.com/escrowmq/escrowmq/internal/record"
)

// decoder reuses one value for each of the common types of record.
type decoder struct {
	message  record.Message
	decision record.Decision
	fire     record.Fire
	ack      record.Ack
}

func (d *decoder) decode(raw record.Raw) (r record.Record, err error) {
	switch raw.Type() {
	case record.TypeMessage:
		r = &d.message
	case record.TypeDecision:
		r = &d.decision
	case record.TypeFire:
		r = &d.fire
	case record.TypeAck:
		r = &d.ack
	default:
		if r, err = record.New(raw.Type()); err != nil {
			return nil, err
		}
	}
	return r, raw.Decode(r)
}

// each visits the records of a batch that ends at a position.
func (d *decoder) each(records []byte, end int64, visit func(r record.Record, raw record.Raw, position int64) error) error {
	for len(records) > 0 {
		position := end - int64(len(records))
		raw, rest, err := record.Cut(records)
		var r record.Record
		if err == nil {
			r, err = d.decode(raw)
		}
		if err == nil {
			err = visit(r, raw, position)
		}
		if err != nil {
			return fmt.Errorf("the record at position %d: %w", position, err)
		}
		records = rest
	}
	return nil
}
