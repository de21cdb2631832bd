package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// A row is one of the table's, as it was read.
type row struct {
	keyValue any
	key      digest
	// columns is nil once encode has filled in the fields below, which a row that is passed over does not need.
	columns *message.Object

	content digest
	data    []byte
	// fault is why it belongs on the backout queue.
	fault error
	// tooLarge is set if data is only a notice of the row, which no queue could hold.
	tooLarge bool
	// batch is that of its entry in the register.
	batch int64
}

func (c Config) newRow(columns *message.Object) (*row, error) {
	r := &row{columns: columns}
	for _, field := range columns.Fields() {
		if r.keyValue == nil && strings.EqualFold(field.Name, c.Key) {
			r.keyValue = field.Value
		}
	}
	if r.keyValue == nil {
		return nil, failure.Errorf(failure.Environment, "SELECT * gives no column %s", c.Key)
	}
	r.key = digestOf(fmt.Append(nil, r.keyValue))
	return r, nil
}

func (c Config) encode(r *row) {
	key := fmt.Append(nil, r.keyValue)
	r.data, r.fault = message.AppendJSON(nil, r.columns)
	if r.fault != nil {
		r.data = fmt.Append(nil, r.columns.Fields())
	}
	if len(r.data) > c.MaxSize {
		r.fault = fmt.Errorf("the row with %s %.200s takes %d bytes, more than maxMessageSize, and stays in table %s; "+
			"it is read again once it is smaller, or the limit is higher", c.Key, key, len(r.data), c.Table)
		r.data, r.tooLarge = []byte(r.fault.Error()), true
	}
	r.content, r.columns = digestOf(key, r.data), nil
}

// sameAs reports whether a later reading of the row has the same values. A column that has been added or dropped in
// between is no change of the row.
func (r *row) sameAs(later *row) bool {
	if r.content == later.content {
		return true
	}
	var before, after map[string]json.RawMessage
	if json.Unmarshal(r.data, &before) != nil || json.Unmarshal(later.data, &after) != nil {
		return false
	}
	for name, value := range before {
		if now, kept := after[name]; kept && !bytes.Equal(now, value) {
			return false
		}
	}
	return true
}
