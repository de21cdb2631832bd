package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"modernc.org/libc"
	modernc "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/integrationserver/integrationserver/pkg/pool"
)

const sqliteMaxBytes = 1_000_000_000

var errNoProcedures = errors.New("SQLite has no stored procedures")

// attachOff is an option of ours, which keeps statements from opening any other file.
var attachOff = option{"_attach", "off"}

type sqlite struct {
	connector driver.Connector
	path      string
	cfg       Config
	noAttach  bool
	creates   bool // the file, if there is none
	// opening is held to connect, because two connections that turn a new file
	// to WAL at once can fail in spite of the busy time-out.
	opening turnstile
}

func newSQLite(a address, cfg Config) (dialect, error) {
	path := a.database
	if strings.HasSuffix(path, ":memory:") || slices.Contains(a.options, option{"mode", "memory"}) {
		return nil, errors.New("an in-memory SQLite database cannot be used, since each pooled connection would have its own; name a file")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(cfg.Dir, path)
	}
	query, err := sqliteOptions(a, cfg)
	if err != nil {
		return nil, err
	}
	escaped := strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23").Replace(filepath.ToSlash(filepath.Clean(path)))
	connector, err := modernc.NewConnector("file:" + escaped + "?" + query.Encode())
	if err != nil {
		return nil, err
	}
	return &sqlite{
		connector: connector, path: path, cfg: cfg, opening: newTurnstile(),
		noAttach: slices.Contains(a.options, attachOff), creates: !query.Has("mode") || query.Get("mode") == "rwc",
	}, nil
}

// sqliteOptions adds the defaults to the URL's options. The driver would pass
// over an unknown one in silence.
func sqliteOptions(a address, cfg Config) (url.Values, error) {
	if err := a.refuse(ownTimeouts, "_busy_timeout", "_timeout"); err != nil {
		return nil, err
	}
	known := []string{"_pragma", "_journal_mode", "_synchronous", "_foreign_keys", "_auto_vacuum", "_query_only", "_defensive", "_dqs", "mode"}
	query := url.Values{"_journal_mode": {"WAL"}, "_synchronous": {"FULL"}, "_foreign_keys": {"on"}}
	for _, o := range a.options {
		switch {
		case o == attachOff:
			continue
		case !slices.Contains(known, o.name):
			return nil, fmt.Errorf("the URL cannot set %s: SQLite takes %s", o.name, strings.Join(known, ", ")+", and _attach=off")
		case o.name != "_pragma":
			query.Set(o.name, o.value)
			continue
		}
		pragma, _, _ := strings.Cut(strings.ReplaceAll(o.value, "(", "="), "=")
		pragma = strings.ToLower(strings.TrimSpace(pragma))
		if pragma == "busy_timeout" {
			return nil, errors.New("the URL cannot set busy_timeout: " + ownTimeouts)
		}
		query.Del("_" + pragma) // the driver would apply the default last
		query.Add(o.name, o.value)
	}
	query.Set("_busy_timeout", strconv.FormatInt(cfg.lockTimeout().Milliseconds(), 10))
	return query, nil
}

func (s *sqlite) connect(ctx context.Context) (*link, error) {
	if err := s.opening.enter(ctx, math.MaxInt64); err != nil {
		return nil, err
	}
	defer s.opening.leave()
	if err := s.createPrivately(); err != nil {
		return nil, err
	}
	conn, err := s.connector.Connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.path, err)
	}
	var in interrupter
	if field := driverField(conn, "db"); field.CanUint() {
		in.handle = uintptr(field.Uint())
	}
	if s.noAttach {
		if in.handle == 0 {
			return nil, errors.Join(errors.New("this SQLite driver does not allow _attach=off"), conn.Close())
		}
		tls := libc.NewTLS()
		defer tls.Close()
		sqlite3.Xsqlite3_limit(tls, in.handle, sqlite3.SQLITE_LIMIT_ATTACHED, 0)
	}
	return newLink(conn, &in)
}

// createPrivately makes a missing file for this account alone. SQLite would let all read it, and gives the files
// beside it the same mode. One that exists is not opened, since closing it would release the process's locks on it.
func (s *sqlite) createPrivately() error {
	_, err := os.Stat(s.path)
	if !s.creates || !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	file, err := os.OpenFile(s.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// An interrupter stops a SQLite statement. The driver does that itself only up
// to the statement's first row.
type interrupter struct {
	mu     sync.Mutex
	handle uintptr // 0 once closed
}

func (in *interrupter) sever() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.handle != 0 {
		tls := libc.NewTLS()
		defer tls.Close()
		sqlite3.Xsqlite3_interrupt(tls, in.handle)
	}
}

func (in *interrupter) closing(closeConn func() error) error {
	in.mu.Lock()
	in.handle = 0
	in.mu.Unlock()
	return closeConn()
}

func (s *sqlite) greet(ctx context.Context, c *pool.Conn) (*backend, error) {
	b := &backend{
		beginRead: "BEGIN", beginWrite: "BEGIN IMMEDIATE", deadline: s.cfg.StatementTimeout, maxBytes: sqliteMaxBytes,
	}
	const full = 2
	var synchronous int
	var journal string
	err := c.QueryRowxContext(ctx, "SELECT * FROM pragma_synchronous, pragma_journal_mode").Scan(&synchronous, &journal)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", s.path, err)
	case s.cfg.Disposable:
	case synchronous < full:
		b.unsafe = "the URL sets synchronous below FULL, so a power cut loses commits: take that out of the URL"
	case journal == "off" || journal == "memory":
		b.unsafe = "the URL sets journal_mode to " + journal + ", so a crash leaves half a transaction: " +
			"take that out of the URL"
	}
	return b, nil
}

// quote uses backticks, since SQLite takes an unknown name in double quotes for
// a string.
func (*sqlite) quote(name identifier) string { return enclose(name.text, "`") }

func (*sqlite) concat(a, b string) string { return "(" + a + " || " + b + ")" }

func (*sqlite) onConflict(action Conflict, key, overwrite []string) string {
	return standardOnConflict(action, key, overwrite)
}

// fraction returns a float where that loses nothing, and otherwise the digits.
func (*sqlite) fraction(digits string) any {
	f, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return digits
	}
	const alwaysExact = 15
	if len(digits) <= alwaysExact && !strings.ContainsAny(digits, "eE") {
		return f
	}
	shortest := strconv.FormatFloat(f, 'f', -1, 64)
	if shortest == digits || strings.Contains(digits, ".") && shortest == strings.TrimRight(digits, "0") {
		return f
	}
	return digits
}

// timestamp is in the form of CURRENT_TIMESTAMP, so that the two compare.
func (*sqlite) timestamp(t time.Time) any { return t.Format("2006-01-02 15:04:05.999999") }

func (s *sqlite) typed(value any, text string) (any, string) {
	if _, ok := value.(Moment); ok {
		return text, ""
	}
	return s.fraction(text), ""
}

func (*sqlite) moment(columnType string) MomentKind {
	name := columnType[:len(columnType)-len(strings.TrimLeftFunc(columnType, unicode.IsLetter))]
	switch zoned := strings.HasSuffix(columnType, "WITH TIME ZONE"); {
	case name == "DATE":
		return Date
	case name == "TIMETZ", name == "TIME" && zoned:
		return TimeUTC
	case name == "TIME":
		return Time
	case name == "TIMESTAMPTZ", name == "TIMESTAMP" && zoned:
		return TimestampUTC
	case name == "TIMESTAMP", name == "DATETIME":
		return Timestamp
	}
	return 0
}

func (*sqlite) call(_ context.Context, c *routineCall) (Outcome, error) {
	return Outcome{}, c.session.refuseText(c.Options, "0A000", errNoProcedures)
}

func (*sqlite) callVerb(_ context.Context, s *Session, _ routineName, o Options) (string, error) {
	return "", s.refuseText(o, "0A000", errNoProcedures)
}

// decode follows the column's declared type, since any column holds any value.
func (*sqlite) decode(columnType string, value any) any {
	if strings.HasPrefix(columnType, "DECIMAL") || strings.HasPrefix(columnType, "NUMERIC") {
		switch v := value.(type) {
		case int64:
			return decimal(padToScale(strconv.FormatInt(v, 10), columnType))
		case float64:
			return decimal(padToScale(strconv.FormatFloat(v, 'f', -1, 64), columnType))
		}
	}
	switch v := value.(type) {
	case int64:
		if strings.HasPrefix(columnType, "BOOL") {
			return v != 0
		}
	case string:
		if columnType == "BLOB" {
			return []byte(v)
		}
	case []byte:
		if holdsText(columnType) && utf8.Valid(v) {
			return string(v)
		}
	case time.Time:
		return v.UTC()
	}
	return value
}

// padToScale writes 2.5 from a DECIMAL(10,2) as 2.50, as the other products do.
func padToScale(digits, columnType string) string {
	_, declared, _ := strings.Cut(columnType, ",")
	scale, _ := strconv.ParseUint(strings.Trim(declared, " )"), 10, 8) // none is 0
	whole, fraction, _ := strings.Cut(digits, ".")
	if len(fraction) >= int(scale) {
		return digits
	}
	return whole + "." + fraction + strings.Repeat("0", int(scale)-len(fraction))
}

func holdsText(columnType string) bool {
	return strings.Contains(columnType, "TEXT") || strings.Contains(columnType, "CHAR") ||
		strings.Contains(columnType, "CLOB") || columnType == "JSON"
}

// bytesToText rebinds as text the UTF-8 bytes that are going into text columns.
// SQLite would store blobs there, which equal no string.
func (s *Session) bytesToText(ctx context.Context, p *insertPlan, args []any) error {
	for i, arg := range args {
		data, ok := arg.([]byte)
		if !ok {
			continue
		}
		if p.textColumns == nil {
			if err := s.findTextColumns(ctx, p); err != nil {
				return err
			}
		}
		if p.textColumns[i%len(p.columns)] && utf8.Valid(data) {
			args[i] = string(data)
		}
	}
	return nil
}

func (s *Session) findTextColumns(ctx context.Context, p *insertPlan) error {
	r := request{text: "SELECT " + strings.Join(p.columns, ", ") + " FROM " + p.table + " LIMIT 0"}
	return s.withRows(ctx, r, func(rows *sql.Rows) error {
		columns, err := rows.ColumnTypes()
		for _, column := range columns {
			p.textColumns = append(p.textColumns, holdsText(column.DatabaseTypeName()))
		}
		return err
	})
}
