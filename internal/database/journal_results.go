package database

import (
	"time"

	"github.com/integrationserver/integrationserver/pkg/message"
)

// resultForm turns the result of a call into a message value for a Journal, and back.
type resultForm[T any] struct {
	toValue   func(T) any
	fromValue func(any) T
}

// plainForm is for a result that is a message value already.
func plainForm[T any]() resultForm[T] { return resultForm[T]{func(v T) any { return v }, as[T]} }

// rowForm keeps no row apart from an empty one.
var rowForm = resultForm[*message.Object]{
	toValue: func(row *message.Object) any {
		if row == nil {
			return nil
		}
		return row
	},
	fromValue: as[*message.Object],
}

// runResult is what Session.Run returns.
type runResult struct {
	table   Table
	changed int64
}

var runForm = resultForm[runResult]{
	toValue:   func(r runResult) any { return []any{tableValue(r.table), r.changed} },
	fromValue: func(v any) runResult { return runResult{valueTable(nth(v, 0)), as[int64](nth(v, 1))} },
}

var outcomeForm = resultForm[Outcome]{
	toValue: func(o Outcome) any {
		return []any{convertAll(o.Params, cellValue), cellValue(o.Returned), convertAll(o.Sets, tableValue)}
	},
	fromValue: func(v any) Outcome {
		return Outcome{
			Params:   convertAll(as[[]any](nth(v, 0)), valueCell),
			Returned: valueCell(nth(v, 1)),
			Sets:     convertAll(as[[]any](nth(v, 2)), valueTable),
		}
	},
}

func tableValue(t Table) any {
	names := convertAll(t.Columns, func(name string) any { return name })
	return []any{names, convertAll(t.Rows, func(row []any) any { return convertAll(row, cellValue) })}
}

func valueTable(v any) Table {
	return Table{
		Columns: convertAll(as[[]any](nth(v, 0)), as[string]),
		Rows:    convertAll(as[[]any](nth(v, 1)), func(row any) []any { return convertAll(as[[]any](row), valueCell) }),
	}
}

// cellValue writes a Moment as a list, which no other cell is.
func cellValue(cell any) any {
	if m, isMoment := cell.(Moment); isMoment {
		return []any{int64(m.Kind), m.Wall}
	}
	return cell
}

func valueCell(v any) any {
	if _, isMoment := v.([]any); isMoment {
		return Moment{MomentKind(as[int64](nth(v, 0))), as[time.Time](nth(v, 1))}
	}
	return v
}

func convertAll[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// as gives the zero value for one of another type.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

// nth is nil unless the value is a list that is long enough.
func nth(list any, index int) any {
	if items := as[[]any](list); index < len(items) {
		return items[index]
	}
	return nil
}
