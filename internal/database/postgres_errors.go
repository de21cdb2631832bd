package database

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lib/pq"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/pool"
)

func (*postgres) classify(err error) (verdict, bool) {
	e, ok := errors.AsType[*pq.Error](err)
	if !ok {
		return verdict{}, false
	}
	code := string(e.Code)
	switch code {
	case "23505", "23P01": // unique, exclusion
		return verdict{kind: failure.Own, tag: tagDuplicate}, true
	case "40P01":
		return verdict{kind: failure.Deadlock}, true
	case "40001", "55P03": // serialisation failure, lock not available
		return verdict{kind: failure.Transient}, true
	case "57014": // cancelled
		return verdict{kind: failure.Timeout}, true
	case "53200", "53300", "53400": // out of memory, of connections, of a configured resource
		return verdict{kind: failure.Overload}, true
	case "08P01":
		if strings.Contains(e.Message, "no more connections allowed") { // PgBouncer has one code for everything
			return verdict{kind: failure.Overload, fate: abandon}, true
		}
	case "57P01", "57P02", "57P03", "57P05", "25P03", "25P04", "40003": // the session is ending, or in doubt
		return lostSession, true
	case "25006": // read-only: a demoted primary
		return verdict{kind: failure.Environment, fate: replace, tag: tagReadOnly}, true
	case "2D000":
		return verdict{kind: failure.Environment, tag: tagSealed}, true
	case "26000": // a prepared statement has been deallocated
		return verdict{kind: failure.Transient, fate: replace}, true
	case "42P01":
		return verdict{kind: failure.Environment, tag: tagMissingTable}, true
	case "28P01":
		return verdict{kind: failure.Environment, tag: tagLogin}, true
	}

	v := kindOfClass(code)
	switch {
	case e.Routine == "RevalidateCachedQuery": // "cached plan must not change result type"
		return verdict{kind: failure.Transient, fate: replace}, true
	case e.Routine == "exec_stmt_raise": // RAISE, with whatever code its author chose
		return verdict{kind: failure.Own}, true
	case e.Fatal():
		return lostSession, true
	case strings.HasPrefix(code, "22"), code == "42804", code == "42883": // a bad value, or a mismatch of types
		v.tag = tagDoubtful
	}
	return v, true
}

func (*postgres) code(err error) errorCode {
	e, ok := errors.AsType[*pq.Error](err)
	if !ok {
		return errorCode{}
	}
	c := errorCode{state: string(e.Code)}
	switch e.Code.Class() {
	case "0A", "2B", "34", "3D", "3F", "42": // unsupported, depended on, an unknown name, syntax and rights
		c.ofText = true
	}
	switch c.state {
	case "25001", "55000": // not inside a transaction, not for this object
		c.ofText = true
	case "42725", "42804", "42846", "42883":
		c.ofTypes = true
	}
	return c
}

// review finds out whether a statement failed only because it was prepared
// before a column changed its type. A good message would otherwise be blamed for
// not fitting the integer that has since become a bigint.
func (*postgres) review(ctx context.Context, s *Session, r request, v verdict) verdict {
	if !s.prepares(r) {
		return v
	}
	// A failed transaction answers no questions. This undoes no more than the
	// caller has to, and the session goes on refusing statements until it does.
	var undo string
	if n := len(s.savepoints); n > 0 {
		undo = "ROLLBACK TO " + savepoint(s.savepoints[n-1]) + "; "
	} else if s.InTransaction() {
		undo = "ROLLBACK; BEGIN; "
	}
	const fresh = "integrationserver_fresh"
	compare := fmt.Sprintf(`%[1]sPREPARE %[2]s AS %[3]s;
		SELECT count(*) FROM pg_prepared_statements cached, pg_prepared_statements fresh
		WHERE cached.statement = %[4]s AND fresh.name = '%[2]s' AND cached.parameter_types <> fresh.parameter_types;
		DEALLOCATE %[2]s`, undo, fresh, r.text, pq.QuoteLiteral(r.text))

	var stale int
	err := s.conn.QueryRowxContext(ctx, compare).Scan(&stale)
	if e, coded := errors.AsType[*pq.Error](err); coded && (e.Code.Class() == "42" || e.Code.Class() == "22") {
		return v // wrong however fresh it is, or not a statement that PREPARE takes
	}
	switch {
	case err != nil:
		return lostSession
	case stale > 0:
		return verdict{kind: failure.Transient, fate: replace}
	}
	return v
}

func (*postgres) transaction(context.Context, *pool.Conn) (transactionState, error) {
	return txFailed, nil
}
