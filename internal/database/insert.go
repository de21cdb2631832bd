package database

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// batchBytes is the size past which a statement takes no more rows.
const batchBytes = 4 << 20

// Insert adds rows in order. The values are those of the first row, then those
// of the second, and so on. Outside a transaction it adds all of them or none;
// inside one, an error may leave the earlier rows for the caller to roll back.
func (s *Session) Insert(ctx context.Context, ins *Insert, values []any) error {
	if s.Journal != nil {
		_, err := journaled(s, true, plainForm[any](), func() (any, error) { return nil, s.Insert(ctx, ins, values) })
		return err
	}
	p, args, err := s.bindRows(ctx, ins, values)
	defer s.clearArgs()
	if err != nil || len(args) == 0 {
		return err
	}
	width := len(p.columns)
	batches, err := s.batches(p, args)
	if err != nil {
		return err
	}
	return s.perform(ctx, true, len(batches) > 1, func() error {
		for _, rows := range batches {
			if _, err := s.exec(ctx, request{text: p.text(rows), args: args[:rows*width], user: true}); err != nil {
				return err
			}
			args = args[rows*width:]
		}
		return nil
	})
}

// bindRows returns the plan of ins, and the values as the driver takes them.
func (s *Session) bindRows(ctx context.Context, ins *Insert, values []any) (*insertPlan, []any, error) {
	if err := s.check(ctx); err != nil {
		return nil, nil, err
	}
	p, err := s.plan(ins)
	if err != nil {
		return nil, nil, err
	}
	if err := s.checkTargets(ctx, p.targets); err != nil {
		return nil, nil, err
	}
	width := len(p.columns)
	if len(values)%width != 0 {
		return nil, nil, s.source.mark(failure.Environment, fmt.Errorf("%d values do not make rows of %d columns", len(values), width))
	}
	args := s.takeArgs(len(values))
	for i, value := range values {
		if args[i], err = bind(s.source.dialect, value); err != nil {
			return nil, nil, s.source.mark(failure.Own, fmt.Errorf("column %s: %w", ins.Columns[i%width], err))
		}
	}
	if p.product == SQLite {
		err = s.bytesToText(ctx, p, args)
	}
	return p, args, err
}

// batches returns the number of rows for each statement.
func (s *Session) batches(p *insertPlan, args []any) ([]int, error) {
	width := len(p.columns)
	rowLimit := floorPowerOfTwo(min(batchRows, maxParams/width))
	byteLimit := min(batchBytes, s.backend.maxBytes)
	var keys map[string]bool
	if p.OnConflict == Update && p.product == PostgreSQL && len(args) > width {
		keys = map[string]bool{} // it refuses to update a row twice in one statement
	}

	batches := make([]int, 0, rowCounts)
	rows, bytes := 0, 0
	cut := func() {
		for rows > 0 {
			n := floorPowerOfTwo(rows)
			batches, rows = append(batches, n), rows-n
		}
		bytes = 0
		clear(keys)
	}
	for ; len(args) > 0; args = args[width:] {
		size, err := s.measure(args[:width])
		if err != nil {
			return nil, err
		}
		if rows == rowLimit || bytes+size > byteLimit {
			cut()
		}
		if keys != nil {
			key := p.roughKey(args[:width])
			if keys[key] {
				cut()
			}
			keys[key] = true
		}
		rows, bytes = rows+1, bytes+size
	}
	cut()
	return batches, nil
}

func floorPowerOfTwo(n int) int { return 1 << (bits.Len(uint(n)) - 1) }

// roughKey is the same for rows whose keys the database may find equal, such as
// 7 and "07", or "A" and "a ". A false match costs only one more statement.
func (p *insertPlan) roughKey(row []any) string {
	var b strings.Builder
	for _, i := range p.key {
		text, err := message.Text(row[i])
		if err != nil { // bytes
			text = fmt.Sprintf("%x", row[i])
		}
		if strings.Contains(text, ".") {
			text = strings.TrimRight(text, ".0")
		}
		b.WriteString(strings.ToLower(strings.TrimLeft(strings.TrimSpace(text), "+0")))
		b.WriteByte(0)
	}
	return b.String()
}

// InsertReturning adds one row and returns its Returning columns, or nil if the
// row was ignored.
func (s *Session) InsertReturning(ctx context.Context, ins *Insert, row []any) (*message.Object, error) {
	if s.Journal != nil {
		return journaled(s, true, rowForm, func() (*message.Object, error) { return s.InsertReturning(ctx, ins, row) })
	}
	if len(ins.Returning) == 0 || len(row) != len(ins.Columns) {
		return nil, s.source.mark(failure.Environment, errors.New("returning needs one row and at least one column to return"))
	}
	p, args, err := s.bindRows(ctx, ins, row)
	defer s.clearArgs()
	if err != nil {
		return nil, err
	}
	if _, err := s.measure(args); err != nil {
		return nil, err
	}
	// MySQL's way to ignore a row is an update that changes nothing, and that
	// cannot be told from an insert. A duplicate undoes only its statement there.
	ignoreByError := p.product == MySQL && ins.OnConflict == Ignore
	if p.oneRow == "" {
		if p.oneRow = p.values(1); !ignoreByError {
			p.oneRow += p.conflict
		}
		if !s.backend.noReturning {
			p.oneRow += " RETURNING " + p.results
		}
	}

	var rows []any
	err = s.perform(ctx, true, s.backend.noReturning, func() (err error) {
		r := request{text: p.oneRow, args: args, user: true}
		if s.backend.noReturning {
			rows, err = s.insertThenSelect(ctx, p, r)
		} else {
			rows, err = s.query(ctx, r, p.fields, 1)
		}
		if ignoreByError && IsDuplicate(err) {
			return nil
		}
		return err
	})
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return rows[0].(*message.Object), nil
}

// insertThenSelect stands in for RETURNING on MySQL. It finds the row again by
// its key, or else by the number that the database gave it.
func (s *Session) insertThenSelect(ctx context.Context, p *insertPlan, insert request) ([]any, error) {
	var conditions []string
	var args []any
	for _, i := range p.key {
		if insert.args[i] == nil {
			conditions, args = nil, nil
			break
		}
		conditions, args = append(conditions, p.columns[i]+" = ?"), append(args, insert.args[i])
	}
	bySerial := conditions == nil
	if bySerial {
		if err := s.findSerial(ctx, p); err != nil {
			return nil, err
		}
	}
	result, err := s.exec(ctx, insert)
	if err != nil {
		return nil, err
	}
	if bySerial {
		id, _ := result.LastInsertId() // the driver never fails here
		conditions, args = []string{p.serial + " = ?"}, []any{id}
	}
	text := "SELECT " + p.results + " FROM " + p.table + " WHERE " + strings.Join(conditions, " AND ")
	rows, err := s.query(ctx, request{text: text, args: args, user: true}, p.fields, 1)
	if err == nil && len(rows) == 0 {
		err = s.source.mark(failure.Own, fmt.Errorf("the row inserted into %s cannot be found again by its key", p.Table))
	}
	return rows, err
}

func (s *Session) findSerial(ctx context.Context, p *insertPlan) error {
	if p.serial != "" {
		return nil
	}
	rows, err := s.query(ctx, request{text: "SHOW COLUMNS FROM " + p.table + " WHERE Extra LIKE '%auto_increment%'"}, nil, 1)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return s.source.mark(failure.Environment, fmt.Errorf("to return columns MySQL needs a key, or an AUTO_INCREMENT column in %s", p.Table))
	}
	name, _ := message.Text(rows[0].(*message.Object).Fields()[0].Value)
	p.serial = s.source.dialect.quote(identifier{name, true})
	return nil
}
