package database

import (
	"context"
	"errors"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/pool"
)

const (
	mysqlUnknownThread    = 1094
	mysqlUnknownSavepoint = 1305
	mysqlWrongXAState     = 1399
	mysqlFirstRegexpError = 3685
	mysqlLastRegexpError  = 3700
)

func (*mysql) classify(err error) (verdict, bool) {
	if errors.Is(err, gomysql.ErrPktTooLarge) {
		return verdict{kind: failure.Own}, true
	}
	e, ok := errors.AsType[*gomysql.MySQLError](err)
	if !ok {
		return verdict{}, false
	}
	switch e.Number {
	case 1022, 1062, 1586:
		return verdict{kind: failure.Own, tag: tagDuplicate}, true
	case 1643, 1644: // SIGNAL
		return verdict{kind: failure.Own}, true
	case 1118, 1139, 1172, 1210, 1265, 1300, 1301, 1366, 1411, 1525, 1526, 3819, 3854, 3988:
		// Bad values that have no SQLSTATE to say so.
		return verdict{kind: failure.Own}, true
	case 1369, 3070, 3071, 3072, 3513, 3636, 3751, 6136, 6138:
		// The same on MySQL: a view's check, GeoJSON, unequal bit strings, too deep a
		// recursion, a functional index, a vector.
		return verdict{kind: failure.Own}, true
	case 1153: // packet too large, after which the server hangs up
		return verdict{kind: failure.Own, fate: abandon}, true
	case 1052, 1058, 1136, 1222, 1241, 1364:
		// An ambiguous name, a wrong number of columns, or a required column
		// left out. The statement is at fault, whatever the message holds.
		return verdict{kind: failure.Environment}, true
	case 1213, 1614: // the second is for an XA transaction
		return verdict{kind: failure.Deadlock}, true
	case 1317: // query killed
		return verdict{kind: failure.Doubtful}, true
	case 1020, 1205, 1412, 3572: // row changed, lock wait, table changed, NOWAIT
		return verdict{kind: failure.Transient}, true
	case 1243, 1615: // a prepared statement is gone or out of date
		return verdict{kind: failure.Transient, fate: replace}, true
	case 1053, 1927, 4031: // shutdown, connection killed, idle for too long
		return lostSession, true
	case 1969, 3024:
		return verdict{kind: failure.Timeout}, true
	case 1037, 1038, 1041, 1206, 1226, 1461, 1637: // out of memory, locks, quota, statements or transactions
		return verdict{kind: failure.Overload}, true
	case 1040, 1203: // too many connections
		return verdict{kind: failure.Overload, fate: abandon}, true
	case 1290, 1792, 1836: // read-only: a demoted primary
		return verdict{kind: failure.Environment, fate: replace, tag: tagReadOnly}, true
	case mysqlWrongXAState:
		return verdict{kind: failure.Environment, tag: tagSealed}, true
	case 1146:
		return verdict{kind: failure.Environment, tag: tagMissingTable}, true
	case 1044, 1142, 1143, 1370:
		return verdict{kind: failure.Environment, tag: tagDenied}, true
	case 1045:
		return verdict{kind: failure.Environment, tag: tagLogin}, true
	}
	if mysqlFirstRegexpError <= e.Number && e.Number <= mysqlLastRegexpError {
		return verdict{kind: failure.Own}, true // all are 1139 on MariaDB
	}
	return kindOfClass(string(e.SQLState[:])), true
}

func (*mysql) code(err error) errorCode {
	e, ok := errors.AsType[*gomysql.MySQLError](err)
	if !ok {
		return errorCode{}
	}
	c := errorCode{state: strings.Trim(string(e.SQLState[:]), "\x00"), native: int(e.Number)}
	switch string(e.SQLState[:2]) {
	case "0A", "21", "23", "3D", "42": // unsupported, a wrong number of columns, ambiguous, an unknown name, syntax and rights
		c.ofText = true
	}
	switch e.Number {
	case 1093, 1096, 1111, 1191, 1193, 1221, 1238, 1267, 1273, 1288, 1295, 1347, 1348, 1364, 1471, 4161:
		// Misused clauses, views and names that have no SQLSTATE to say so.
		c.ofText = true
	case 4078, 4079: // an operation does not take a type
		c.ofText, c.ofTypes = true, true
	}
	return c
}

func (*mysql) review(_ context.Context, _ *Session, _ request, v verdict) verdict { return v }

// transaction relies on a savepoint being forgotten at once outside a
// transaction. MySQL has no variable that tells.
func (*mysql) transaction(ctx context.Context, c *pool.Conn) (transactionState, error) {
	const probe = "SAVEPOINT integrationserver_probe"
	_, err := c.ExecContext(ctx, probe)
	if errors.Is(err, &gomysql.MySQLError{Number: mysqlWrongXAState}) { // an XA transaction that takes no more work
		return txEnded, nil
	}
	if err != nil {
		return txEnded, err
	}
	_, err = c.ExecContext(ctx, "RELEASE "+probe)
	if errors.Is(err, &gomysql.MySQLError{Number: mysqlUnknownSavepoint}) {
		return txEnded, nil
	}
	return txOpen, err
}
