package database

import (
	"context"
	"fmt"
	"strings"
)

// A Routine is a call of a stored procedure or function.
type Routine struct {
	// Schema and Name reach what they would reach in SQL without quotes. Written
	// in double quotes, they are exact. Schema may be empty.
	Schema, Name string
	Params       []Param
	// Returns says that it is a function, whose value is wanted.
	Returns bool
	// ResultSets is how many are wanted. Any others are discarded.
	ResultSets int
	Options
}

// A Param is an argument of a Routine. Its Value counts only if it is In.
type Param struct {
	In, Out bool
	Value   any
}

// An Outcome is what a Routine gave back, in the types that a Table holds.
type Outcome struct {
	// Params has a value for each parameter, which is nil unless that is Out.
	Params   []any
	Returned any
	// Sets has as many as were wanted. One that the routine did not return is empty.
	Sets []Table
}

// Call runs a stored procedure or function.
func (s *Session) Call(ctx context.Context, r Routine) (out Outcome, err error) {
	if s.Journal != nil {
		return journaled(s, true, outcomeForm, func() (Outcome, error) { return s.Call(ctx, r) })
	}
	if err := s.check(ctx); err != nil {
		return out, err
	}
	c := &routineCall{Routine: r, tableReader: tableReader{session: s, maxRows: r.MaxRows}}
	if c.routine, err = parseRoutineName(r.Schema, r.Name); err != nil {
		return out, s.refuseText(r.Options, "42000", err)
	}
	called := target{c.routine, calls}
	if r.Returns {
		called.action = invokes
	}
	if err := s.checkTargets(ctx, []target{called}); err != nil {
		return out, err
	}
	err = s.perform(ctx, true, true, func() (err error) {
		out, err = s.source.dialect.call(ctx, c)
		return err
	})
	if err != nil {
		return Outcome{}, err
	}
	for len(out.Sets) < r.ResultSets {
		out.Sets = append(out.Sets, Table{})
	}
	return out, nil
}

type routineName struct{ schema, name identifier }

func parseRoutineName(schema, name string) (n routineName, err error) {
	parts, err := parseName(name, false)
	if err != nil {
		return n, fmt.Errorf("procedure: %w", err)
	}
	if n.name = parts[0]; schema == "" {
		return n, nil
	}
	if parts, err = parseName(schema, false); err != nil {
		return n, fmt.Errorf("schema: %w", err)
	}
	n.schema = parts[0]
	return n, nil
}

func (n routineName) quoted(d writing) string {
	if n.schema.text == "" {
		return d.quote(n.name)
	}
	return d.quote(n.schema) + "." + d.quote(n.name)
}

// A routineCall is a Routine on its way.
type routineCall struct {
	Routine
	tableReader
	routine routineName
}

// request binds "verb name(args)". Each of args is SQL, or ? for the next of values.
func (c *routineCall) request(verb string, args []string, values []any) (request, error) {
	head := verb + " " + c.routine.quoted(c.session.source.dialect) + "("
	parts := strings.Split(strings.Join(args, ", ")+")", "?")
	parts[0] = head + parts[0] // after the split, since a name may hold a ?
	return c.session.bindPositional(parts, values, c.Options, false)
}

// input is the value that the routine receives.
func (p Param) input() any {
	if p.In {
		return p.Value
	}
	return nil
}
