package database

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// postgresSignatures lists the routines of a name. It gives a letter for each
// parameter: i (IN), v (VARIADIC), o (OUT) or b (INOUT), the last two in capitals for a cursor.
const postgresSignatures = `SELECT p.prokind = 'p', p.proretset, p.pronargdefaults, array_to_string(ARRAY(
		SELECT CASE WHEN m IN ('o', 'b') AND t = 'refcursor'::regtype THEN upper(m::text) ELSE coalesce(m::text, 'i') END
		FROM unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargmodes) WITH ORDINALITY a(t, m, n)
		WHERE m IS DISTINCT FROM 't' ORDER BY n), '')
	FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace s ON s.oid = p.pronamespace
	WHERE p.proname = $1::name AND CASE $2::name WHEN '' THEN pg_function_is_visible(p.oid) ELSE s.nspname = $2::name END
	ORDER BY 1 DESC, p.pronargs, p.oid`

type postgresSignature struct {
	procedure, returnsSet bool
	defaults              int64
	modes                 string
}

func (s postgresSignature) verb() string {
	if s.procedure {
		return "CALL"
	}
	return "SELECT * FROM"
}

// signatures asks each time, so that a routine can be replaced while flows run.
func (p *postgres) signatures(ctx context.Context, s *Session, name routineName, o Options) ([]postgresSignature, error) {
	reader := tableReader{session: s}
	t, err := reader.table(ctx, request{text: postgresSignatures, args: []any{name.name.folded(), name.schema.folded()}, user: true})
	if err != nil {
		return nil, err
	}
	if len(t.Rows) == 0 {
		return nil, s.refuseText(o, "42883", fmt.Errorf("there is no procedure or function %.200s", name.quoted(p)))
	}
	signatures := make([]postgresSignature, len(t.Rows))
	for i, row := range t.Rows {
		signatures[i] = postgresSignature{row[0].(bool), row[1].(bool), row[2].(int64), row[3].(string)}
	}
	return signatures, nil
}

func (p *postgres) callVerb(ctx context.Context, s *Session, name routineName, o Options) (string, error) {
	signatures, err := p.signatures(ctx, s, name, o)
	if err != nil {
		return "", err
	}
	return signatures[0].verb(), nil
}

// A postgresCall is a Routine laid over a signature.
type postgresCall struct {
	postgresSignature
	args   []string
	values []any
	// takers has, for each column of the result, the index of the parameter that takes it, or -1.
	takers []int
}

// fit matches the parameters in order. The caller does not declare cursors, and
// may leave out parameters at the end that are OUT or have defaults.
func (s postgresSignature) fit(r Routine) (c postgresCall, fits bool) {
	c.postgresSignature = s
	next, omitted := 0, int64(0)
	for _, mode := range s.modes {
		in, out := !strings.ContainsRune("oO", mode), !strings.ContainsRune("iv", mode)
		arg, taker := "NULL", -1
		switch {
		case mode == 'O' || mode == 'B' || mode == 'o' && (s.returnsSet || next == len(r.Params)):
		case next == len(r.Params):
			omitted++
		case r.Params[next].In && !in, r.Params[next].Out && !out:
			return c, false
		default:
			if r.Params[next].Out {
				taker = next
			}
			if r.Params[next].In {
				arg, c.values = "?", append(c.values, r.Params[next].Value)
			}
			next++
		}
		if omitted == 0 && (in || s.procedure) {
			c.args = append(c.args, arg)
		}
		if out {
			c.takers = append(c.takers, taker)
		}
	}
	hasValue := slices.Contains(c.takers, -1) || len(c.takers) == 0 && !s.procedure
	return c, next == len(r.Params) && omitted <= s.defaults && (hasValue || !r.Returns)
}

func (p *postgres) call(ctx context.Context, c *routineCall) (Outcome, error) {
	signatures, err := p.signatures(ctx, c.session, c.routine, c.Options)
	if err != nil {
		return Outcome{}, err
	}
	for _, signature := range signatures {
		if call, fits := signature.fit(c.Routine); fits {
			return call.run(ctx, c)
		}
	}
	err = fmt.Errorf("%s does not have the parameters, directions and return value that are declared for it", c.routine.quoted(p))
	return Outcome{}, c.session.refuseText(c.Options, "42883", err)
}

func (call postgresCall) run(ctx context.Context, c *routineCall) (Outcome, error) {
	out := Outcome{Params: make([]any, len(c.Params))}
	r, err := c.request(call.verb(), call.args, call.values)
	if err != nil {
		return out, err
	}
	t, err := c.table(ctx, r)
	if err != nil {
		return out, err
	}
	const cursor = "REFCURSOR"
	if !call.procedure && c.ResultSets > 0 && !slices.Contains(t.types, cursor) && !slices.Contains(t.types, "VOID") {
		out.Sets = []Table{t}
	}
	wantsValue := c.Returns
	for n, row := range t.Rows {
		for i, value := range row {
			switch {
			case t.types[i] == cursor:
				if out.Sets, err = fetchCursor(ctx, c, value, out.Sets); err != nil {
					return out, err
				}
			case n > 0:
			case i < len(call.takers) && call.takers[i] >= 0:
				out.Params[call.takers[i]] = value
			case wantsValue:
				out.Returned, wantsValue = value, false
			}
		}
	}
	return out, nil
}

// fetchCursor adds a cursor's rows to sets, if they are wanted, and closes it so
// that the next call in the transaction can use its name.
func fetchCursor(ctx context.Context, c *routineCall, cursor any, sets []Table) ([]Table, error) {
	name, open := cursor.(string)
	name = enclose(name, `"`)
	if len(sets) < c.ResultSets {
		var t Table
		if open {
			count := "ALL"
			if c.MaxRows > 0 && c.MaxRows < math.MaxInt32 {
				count = strconv.Itoa(c.MaxRows + 1)
			}
			var err error
			if t, err = c.table(ctx, request{text: "FETCH " + count + " FROM " + name}); err != nil {
				return nil, err
			}
		}
		sets = append(sets, t)
	}
	if !open {
		return sets, nil
	}
	return sets, c.session.command(ctx, "CLOSE "+name)
}
