package ledger

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// partSize keeps rows well inside MySQL's packet limit, whatever the message size.
const partSize = 1 << 20

// Entry is the outputs of one message.
type Entry struct {
	ID      transport.Identity
	Outputs []flow.Output
}

// Hold stores outputs in the transaction that claimed their messages, so that
// they can still be sent after a crash.
func (l *Ledger) Hold(ctx context.Context, s *database.Session, entries []Entry, claimed time.Time) error {
	identity := func(e Entry) transport.Identity { return e.ID }
	entries, keyed := separate(entries, identity)
	if err := l.holdByKey(ctx, s, keyed, claimed); err != nil {
		return err
	}
	for _, group := range bySource(entries, identity) {
		first, last := group[0].ID, group[len(group)-1].ID
		part := int64(0)
		for content := range slices.Chunk(encode(group), partSize) {
			row := []any{sourceID(first.Source), int64(first.Position), int64(last.Position), last.Stored, part, content}
			if err := s.Insert(ctx, l.insertOutputs, row); err != nil {
				return l.fault(err)
			}
			part++
		}
	}
	return nil
}

func (l *Ledger) heldOutputs(ctx context.Context, s *database.Session, source string, bounds []any) (map[transport.Identity][]flow.Output, error) {
	rows, err := s.Query(ctx, l.selectOutputs, bounds, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	entries, err := decodeRows(source, rows)
	outputs := make(map[transport.Identity][]flow.Output, len(entries))
	for _, entry := range entries {
		outputs[entry.ID] = entry.Outputs
	}
	return outputs, err
}

// decodeRows joins the parts in the column content.
func decodeRows(source string, rows []any) ([]Entry, error) {
	var parts [][]byte
	for _, row := range rows {
		object, _ := row.(*message.Object)
		value, _ := object.Get("content")
		content, ok := value.([]byte)
		if !ok && value != nil {
			return nil, fmt.Errorf("column content holds %s, not bytes", message.TypeName(value))
		}
		parts = append(parts, content)
	}
	return decode(source, slices.Concat(parts...))
}
