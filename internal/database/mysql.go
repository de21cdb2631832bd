package database

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	gomysql "github.com/go-sql-driver/mysql"
	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/pkg/pool"
)

const (
	mysqlMaxPacket = 1 << 30
	mysqlTime      = "2006-01-02 15:04:05.999999"
)

type mysql struct {
	driver      *gomysql.Config
	cfg         Config
	authorities string // the file of sslrootcert, if any
	tlsRemedy   string // set if TLS is verified by default
}

func newMySQL(a address, cfg Config) (dialect, error) {
	err := cmp.Or(
		a.refuse(ownTimeouts, "max_statement_time", "max_execution_time", "innodb_lock_wait_timeout", "lock_wait_timeout", "idle_transaction_timeout"),
		a.refuse("the server begins and ends transactions", "autocommit"),
		a.refuse("sessions are always strict", "strict"), // the driver would panic
		a.refuse("sessions always count matched rows and leave a read-only server", "clientFoundRows", "rejectReadOnly"),
	)
	if err != nil {
		return nil, err
	}
	if len(a.hosts) > 1 {
		return nil, errors.New("a MySQL URL takes one host")
	}
	var host hostPort
	if len(a.hosts) == 1 {
		host = a.hosts[0]
	}
	network, target := "tcp", net.JoinHostPort(cmp.Or(host.host, "localhost"), cmp.Or(host.port, "3306"))
	query := []string{ // a later option wins
		"clientFoundRows=true", "tinyInt1IsBool=true", "maxAllowedPacket=" + strconv.Itoa(mysqlMaxPacket),
		"time_zone=" + url.QueryEscape("'+00:00'"), "connectionAttributes=program_name:" + applicationName,
	}
	m := &mysql{cfg: cfg}
	var tlsMode string
	for _, o := range a.options {
		switch o.name {
		case "tls":
			tlsMode = o.value
		case "sslrootcert":
			m.authorities = o.value
		case "user":
			a.user = o.value
		case "password":
			a.password = o.value
		case "socket":
			network, target = "unix", o.value
		case "charset":
			if o.value != "utf8mb4" {
				return nil, errors.New("the URL's charset can only be utf8mb4")
			}
		default:
			query = append(query, o.name+"="+url.QueryEscape(o.value))
		}
	}
	switch {
	case tlsMode != "":
	case m.authorities != "":
		tlsMode = "true"
	case network == "unix":
		tlsMode = "false"
	case cfg.staysLocal(cmp.Or(host.host, "localhost")):
		tlsMode = "preferred"
	default:
		tlsMode, m.tlsRemedy = "true", mysqlTLSRemedy
	}
	query = append(query, "tls="+url.QueryEscape(tlsMode))
	c, err := gomysql.ParseDSN(network + "(" + target + ")/?" + strings.Join(query, "&"))
	if err == nil {
		err = c.Apply(gomysql.Charset("utf8mb4", c.Collation))
	}
	if err != nil {
		return nil, fmt.Errorf("the URL's options: %w", err)
	}
	if m.authorities != "" && (c.TLS == nil || c.TLS.InsecureSkipVerify) {
		return nil, errors.New("the URL's sslrootcert has no effect unless tls is true")
	}
	c.User, c.Passwd, c.DBName, c.Logger = a.user, a.password, a.database, mysqlLogger{cfg.Logger}
	m.driver = c
	return m, nil
}

// mysqlLogger keeps the driver from writing to standard error.
type mysqlLogger struct{ log zerolog.Logger }

func (l mysqlLogger) Print(v ...any) { l.log.Debug().Msg("mysql driver: " + fmt.Sprint(v...)) }

func (m *mysql) connect(ctx context.Context) (*link, error) {
	if _, err := m.cfg.owner(); err != nil {
		return nil, err
	}
	cfg := m.driver.Clone()
	if m.authorities != "" {
		if err := trustAuthorities(cfg, m.authorities); err != nil {
			return nil, err
		}
	}
	l, err := dialLink(ctx, func(s *sockets) (driver.Conn, error) {
		cfg.DialFunc = s.DialContext
		c, err := gomysql.NewConnector(cfg)
		if err != nil {
			return nil, err
		}
		return c.Connect(ctx)
	})
	return l, explainTLS(err, m.tlsRemedy)
}

func (m *mysql) greet(ctx context.Context, c *pool.Conn) (*backend, error) {
	if err := m.sign(ctx, c); err != nil {
		return nil, err
	}
	variables, err := mysqlVariables(ctx, c)
	if err != nil {
		return nil, err
	}
	settings, statementTimeout := m.settings(variables)
	if _, err := c.ExecContext(ctx, settings); err != nil {
		return nil, err
	}

	session := mysqlSession{server: variables["hostname"] + ":" + variables["port"]}
	const self = "SELECT ID, " + mysqlClient + ", UNIX_TIMESTAMP(), COALESCE(DATABASE(), '') FROM information_schema.PROCESSLIST WHERE ID = CONNECTION_ID()"
	var now, uptime int64
	var schema string
	if err := c.QueryRowxContext(ctx, self).Scan(&session.id, &session.client, &now, &schema); err != nil {
		return nil, err
	}
	if err := c.QueryRowxContext(ctx, "SHOW GLOBAL STATUS LIKE 'Uptime'").Scan(new(string), &uptime); err != nil {
		return nil, err
	}
	session.booted = now - uptime

	packet, err := strconv.Atoi(variables["max_allowed_packet"])
	if err != nil {
		return nil, fmt.Errorf("max_allowed_packet: %w", err)
	}
	if m.driver.MaxAllowedPacket > 0 {
		packet = min(packet, m.driver.MaxAllowedPacket)
	}
	b := &backend{
		identity:    session,
		beginRead:   "START TRANSACTION READ ONLY",
		beginWrite:  "START TRANSACTION",
		deadline:    statementTimeout + networkGrace,
		maxBytes:    packet - valueOverhead,
		noReturning: !strings.Contains(variables["version"], "MariaDB"),
		schema:      schema,
		risk:        mysqlRisk(variables),

		mayOutlastRollback: true,
	}
	if variables["wsrep_on"] != "ON" { // Galera has no XA
		b.xid = "'" + rand.Text() + "'"
	}
	b.unlimitedWrites = variables["max_statement_time"] == ""
	if schema != "" {
		b.reloadRights = "USE `" + strings.ReplaceAll(schema, "`", "``") + "`"
	}
	return b, nil
}

func mysqlVariables(ctx context.Context, c *pool.Conn) (map[string]string, error) {
	rows, err := c.QueryContext(ctx, "SHOW SESSION VARIABLES")
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	variables := map[string]string{}
	for rows.Next() {
		var name, value []byte
		if err := rows.Scan(&name, &value); err != nil {
			return nil, err
		}
		variables[string(name)] = string(value)
	}
	return variables, rows.Err()
}

// settings returns the SET statement for a server that has the given variables,
// and the statement time-out in it. Lock waits come in whole seconds and must
// expire first, or a statement that only waited would pass for a slow one.
func (m *mysql) settings(variables map[string]string) (string, time.Duration) {
	lock := max(time.Second, m.cfg.lockTimeout().Truncate(time.Second))
	statement := max(m.cfg.StatementTimeout, lock+time.Second/2)
	idle := (m.cfg.IdleTransactionTimeout + time.Second - 1) / time.Second

	set := fmt.Sprintf("SET sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES'), "+
		"innodb_lock_wait_timeout = %[1]d, lock_wait_timeout = %[1]d", lock/time.Second)
	if _, ok := variables["max_statement_time"]; ok { // MariaDB
		set += fmt.Sprintf(", max_statement_time = %.3f", statement.Seconds())
	} else if _, ok := variables["max_execution_time"]; ok { // MySQL, and only for SELECT
		set += fmt.Sprintf(", max_execution_time = %d", statement.Milliseconds())
	}
	if _, ok := variables["idle_transaction_timeout"]; ok {
		set += fmt.Sprintf(", idle_transaction_timeout = %d", idle)
	}
	if variables["autocommit"] != "ON" {
		set += ", autocommit = 1"
	}
	if variables["completion_type"] != "NO_CHAIN" {
		set += ", completion_type = 'NO_CHAIN'"
	}
	return set, statement
}

func (*mysql) quote(name identifier) string { return enclose(name.text, "`") }

func (*mysql) concat(a, b string) string { return "CONCAT(" + a + ", " + b + ")" }

func (*mysql) onConflict(action Conflict, _, overwrite []string) string {
	if action == Ignore { // INSERT IGNORE would let bad values through as well
		return " ON DUPLICATE KEY UPDATE " + assignments(overwrite[:1], "%[1]s = %[1]s")
	}
	return " ON DUPLICATE KEY UPDATE " + assignments(overwrite, "%[1]s = VALUES(%[1]s)")
}

func (*mysql) fraction(digits string) any { return digits }

// castDecimals returns the text of f for the given values and what was bound for
// them. The driver can send a decimal only as a string, and MySQL does its
// arithmetic on strings in floating point.
func castDecimals(f form, values, args []any) string {
	var b strings.Builder
	written := 0 // parts
	for i, slot := range f.slots {
		digits, isText := args[i].(string)
		if _, isNumber := values[slot].(message.Number); !isNumber || !isText {
			continue
		}
		if cast := mysqlDecimal(digits); cast != "" {
			fmt.Fprintf(&b, "%s CAST(? AS %s)", strings.Join(f.parts[written:i+1], "?"), cast)
			written = i + 1
		}
	}
	if written == 0 {
		return f.text
	}
	return b.String() + strings.Join(f.parts[written:], "?")
}

// mysqlDecimal is the type that holds a number, or "" if it is beyond DECIMAL.
func mysqlDecimal(digits string) string {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(digits, "-"), ".")
	if len(whole)+len(fraction) > 65 || len(fraction) > 30 || strings.ContainsAny(digits, "eE") {
		return ""
	}
	return "DECIMAL(65," + strconv.Itoa(len(fraction)) + ")"
}

func (*mysql) typed(value any, text string) (any, string) {
	m, ok := value.(Moment)
	if !ok {
		return text, mysqlDecimal(text)
	}
	cast := [...]string{Date: "DATE", Time: "TIME", TimeUTC: "TIME", Timestamp: "DATETIME", TimestampUTC: "DATETIME"}[m.Kind]
	if strings.Contains(text, ".") {
		cast += "(6)"
	}
	return text, cast
}

func (*mysql) moment(columnType string) MomentKind {
	switch columnType {
	case "DATE":
		return Date
	case "TIME":
		return Time
	case "DATETIME", "TIMESTAMP":
		return Timestamp
	}
	return 0
}

func (m *mysql) timestamp(t time.Time) any { return t.In(m.driver.Loc).Format(mysqlTime) }

func (m *mysql) decode(columnType string, value any) any {
	switch v := value.(type) {
	case []byte:
		return m.decodeBytes(columnType, v)
	case uint64: // from a statement that was not prepared
		if v <= math.MaxInt64 {
			return int64(v)
		}
		return message.Number(strconv.FormatUint(v, 10))
	case float32: // as the decimal that it prints as, like PostgreSQL's real
		f, _ := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', -1, 32), 64)
		return f
	case time.Time:
		return v.UTC()
	}
	return value
}

func (m *mysql) decodeBytes(columnType string, data []byte) any {
	switch columnType {
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "BIT", "GEOMETRY", "VECTOR":
		return data
	case "DECIMAL", "UNSIGNED BIGINT":
		return decimal(string(data))
	case "DATE":
		if t, err := time.Parse(time.DateOnly, string(data)); err == nil {
			return t
		}
	case "DATETIME", "TIMESTAMP":
		if t, err := time.ParseInLocation(mysqlTime, string(data), m.driver.Loc); err == nil {
			return t.UTC()
		}
	}
	return string(data) // dates such as 0000-00-00 too
}
