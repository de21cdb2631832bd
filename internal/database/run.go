package database

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// Options is how [Session.Run] and [Session.Call] treat their SQL.
type Options struct {
	// MaxRows is the most rows in a Table. Zero sets no limit on their number.
	MaxRows int
	// Dynamic says that a message chose the text or the name. It is then not kept
	// prepared, and a mistake in it is the message's own error.
	Dynamic bool
}

// Run runs a statement with a value for each marker, of the types that a Table
// holds. It returns the first result, if there is one, and the number of rows
// that were inserted, deleted or matched for an update.
func (s *Session) Run(ctx context.Context, p *Positional, values []any, o Options) (t Table, changed int64, err error) {
	if s.Journal != nil {
		result, err := journaled(s, p.Writes(), runForm, func() (result runResult, err error) {
			result.table, result.changed, err = s.Run(ctx, p, values, o)
			return result, err
		})
		return result.table, result.changed, err
	}
	if err := s.check(ctx); err != nil {
		return t, 0, err
	}
	f := p.forms[s.source.Product()]
	if f.err != nil {
		return t, 0, s.refuseText(o, "42000", f.err)
	}
	if err := s.wouldCommit(f.traits); err != nil {
		return t, 0, s.refuseText(o, "25001", err)
	}
	if err := s.checkTargets(ctx, f.targets); err != nil {
		return t, 0, err
	}
	// A routine's signature gives the types, and a cast could only miss it.
	r, err := s.bindPositional(f.parts, values, o, f.verb != "CALL")
	if err != nil {
		return t, 0, err
	}
	err = s.perform(ctx, !f.query, false, func() (err error) {
		if f.changes && !f.returns {
			result, err := s.exec(ctx, r)
			if err == nil {
				changed, _ = result.RowsAffected() // no driver fails here after such a statement
			}
			return err
		}
		if f.call != nil {
			verb, err := s.source.dialect.callVerb(ctx, s, *f.call, o)
			if err != nil {
				return err
			}
			r.text = verb + " " + r.text
		}
		reader := tableReader{session: s, maxRows: o.MaxRows}
		if t, err = reader.table(ctx, r); err != nil {
			return err
		}
		if f.changes {
			changed = int64(len(t.Rows))
		}
		return s.afterStatement(ctx, f.verb)
	})
	if err != nil {
		return Table{}, 0, err
	}
	return t, changed, nil
}

// bindPositional returns the request that has a placeholder between each two parts.
func (s *Session) bindPositional(parts []string, values []any, o Options, casts bool) (request, error) {
	if len(values) != len(parts)-1 {
		err := fmt.Errorf("the number of values is %d, but the number of ? markers is %d", len(values), len(parts)-1)
		return request{}, s.source.mark(failure.Own, refusal{err, "07002"})
	}
	r := request{args: make([]any, len(values)), user: true, dynamic: o.Dynamic}
	var b strings.Builder
	for i, value := range values {
		arg, cast, err := bindTyped(s.source.dialect, value)
		if err != nil {
			return request{}, s.source.mark(failure.Own, refusal{fmt.Errorf("value %d: %w", i+1, err), "22023"})
		}
		marker := placeholder(s.source.Product(), i+1)
		if casts && cast != "" {
			marker, r.cast = "CAST("+marker+" AS "+cast+")", true
		}
		r.args[i] = arg
		b.WriteString(parts[i])
		if part := parts[i]; part != "" && isWordByte(part[len(part)-1]) {
			b.WriteByte(' ')
		}
		b.WriteString(marker)
		if next := parts[i+1]; next == "" || isWordByte(next[0]) {
			b.WriteByte(' ')
		}
	}
	b.WriteString(parts[len(values)])
	r.text = b.String()
	_, err := s.measure(r.args)
	return r, err
}

// bindTyped is bind for a value that keeps its SQL type, and a number its scale.
func bindTyped(d converting, value any) (arg any, cast string, err error) {
	switch v := value.(type) {
	case Moment:
		if !v.inRange() {
			return nil, "", errors.New("the date is outside the years 1 to 9999")
		}
		arg, cast = d.typed(v, v.text())
	case message.Number:
		digits := string(v)
		if strings.ContainsAny(digits, "eE") {
			digits = plainDigits(digits)
		}
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			return n, "", nil
		}
		arg, cast = d.typed(v, digits)
	default:
		arg, err = bind(d, value)
	}
	return arg, cast, err
}
