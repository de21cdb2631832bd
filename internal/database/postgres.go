package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/integrationserver/integrationserver/pkg/pool"
)

const (
	postgresMaxBytes = 500 << 20 // bytes travel as hexadecimal, in a message of under 1 GiB
	// postgresRenewal bounds how long a statement can outlast an ALTER TABLE.
	postgresRenewal = 5 * time.Second
	// hostPatience is the default time for each of several hosts to answer.
	hostPatience = 3 * time.Second
)

type postgres struct {
	driver    pq.Config
	cfg       Config
	tlsRemedy string // set if TLS is verified by default
}

// A postgresSession is a server process. Its id alone may have been reused.
type postgresSession struct {
	pid     int64
	started string
}

const (
	// postgresStarted is backend_start in a form that no setting changes.
	postgresStarted = "extract(epoch FROM backend_start)::text"
	// asLogin starts a query about sessions. An account that switches to another
	// role at login could not otherwise see or end its own.
	asLogin = "SET LOCAL ROLE NONE; "
)

func newPostgres(a address, cfg Config) (dialect, error) {
	if err := a.refuse(ownTimeouts, "statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout"); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(a.options, turnsSynchronousCommitOff) {
		return nil, errors.New("the URL cannot turn synchronous_commit off: " +
			"a message is acknowledged once its commit is on disk")
	}
	c, err := pq.NewConfig(postgresDSN(a))
	if err != nil {
		return nil, fmt.Errorf("the URL's options: %w", err)
	}
	if c.TargetSessionAttrs == pq.TargetSessionAttrsPreferStandby {
		return nil, errors.New("target_session_attrs cannot be prefer-standby: the driver would never stop trying hosts that are down")
	}
	var tlsRemedy string
	switch {
	case c.SSLMode != "":
	case postgresLeavesMachine(c, cfg):
		c.SSLMode, tlsRemedy = pq.SSLModeVerifyFull, postgresTLSRemedy
	case c.SSLNegotiation != pq.SSLNegotiationDirect:
		c.SSLMode = pq.SSLModePrefer
	}
	if c.ApplicationName == "" {
		c.ApplicationName = applicationName
	}
	if len(c.Multi) > 0 && c.ConnectTimeout == 0 {
		c.ConnectTimeout = hostPatience
	}
	return &postgres{c, cfg, tlsRemedy}, nil
}

func turnsSynchronousCommitOff(o option) bool {
	return strings.EqualFold(o.name, "synchronous_commit") &&
		slices.Contains([]string{"off", "false", "no", "0"}, strings.ToLower(o.value))
}

// postgresDSN writes the address in pq's keyword form, where a later setting wins.
func postgresDSN(a address) string {
	var hosts, ports []string
	for _, h := range a.hosts {
		hosts, ports = append(hosts, h.host), append(ports, h.port)
		if h.port == "" && len(a.hosts) > 1 {
			ports[len(ports)-1] = "5432"
		}
	}
	settings := append([]option{
		{"user", a.user}, {"password", a.password}, {"dbname", a.database},
		{"host", strings.Join(hosts, ",")}, {"port", strings.Join(ports, ",")},
		{"timezone", "UTC"}, // one of the few startup parameters that PgBouncer takes
	}, a.options...)

	var b strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	for _, o := range settings {
		if o.value != "" {
			fmt.Fprintf(&b, "%s='%s' ", strings.ToLower(o.name), escape.Replace(o.value))
		}
	}
	return b.String()
}

func (p *postgres) connect(ctx context.Context) (*link, error) {
	cfg := p.driver
	owner, err := p.cfg.owner()
	if err != nil {
		return nil, err
	}
	if owner != "" {
		const room = 63 // PostgreSQL cuts off the rest
		cfg.ApplicationName = strconv.QuoteToASCII(cfg.ApplicationName)
		cfg.ApplicationName = cfg.ApplicationName[1:min(len(cfg.ApplicationName)-1, room-len(owner))] + " " + owner
	}
	l, err := dialLink(ctx, func(s *sockets) (driver.Conn, error) {
		c, err := pq.NewConnectorConfig(cfg)
		if err != nil {
			return nil, err
		}
		c.Dialer(s)
		return c.Connect(ctx)
	})
	if err != nil {
		return nil, explainTLS(err, p.tlsRemedy)
	}
	l.renewer = &renewer{conn: l.driverConn, every: postgresRenewal}
	return l, nil
}

func (p *postgres) greet(ctx context.Context, c *pool.Conn) (*backend, error) {
	var session postgresSession
	const self = asLogin + "SELECT pid, " + postgresStarted + ", current_setting('fsync') " +
		"FROM pg_stat_activity WHERE pid = pg_backend_pid()"
	var fsync string
	if err := c.QueryRowxContext(ctx, self).Scan(&session.pid, &session.started, &fsync); err != nil {
		return nil, err
	}
	b := &backend{deadline: p.cfg.StatementTimeout + networkGrace, maxBytes: postgresMaxBytes}
	if fsync == "off" {
		b.risk = "set fsync to on"
	}
	var limits string
	if announcedPID(c) == session.pid {
		b.identity = session
		if _, err := c.ExecContext(ctx, p.limits("SESSION")+"; "+awaitFlush(false)); err != nil {
			return nil, err
		}
	} else {
		// A pooler makes up the id that it announces. The process that answered
		// will serve others, so it must keep no setting and never be terminated.
		b.pooler, limits = true, "; "+p.limits("LOCAL")
		p.cfg.Logger.Debug().Str("dataSource", p.cfg.Name).Msg("connected through a pooler; statements will not be prepared")
	}
	// Each transaction looks again, since a reload of the server's settings reaches open sessions too.
	b.beginRead, b.beginWrite = "BEGIN READ ONLY"+limits, "BEGIN"+limits+"; "+awaitFlush(true)
	return b, nil
}

// awaitFlush has commits wait for the disk, in the session or in its transaction. It lowers no stricter setting.
func awaitFlush(local bool) string {
	return fmt.Sprintf("SELECT set_config('synchronous_commit', 'on', %t) "+
		"WHERE current_setting('synchronous_commit') = 'off'", local)
}

// announcedPID returns the process id given at login, which pq does not export.
// Failing that it returns 0, and the connection is treated as a pooler's.
func announcedPID(c *pool.Conn) (pid int64) {
	_ = c.Raw(func(raw driver.Conn) error {
		if field := driverField(raw.(*link).driverConn, "pid"); field.CanInt() {
			pid = field.Int()
		}
		return nil
	})
	return pid
}

func (p *postgres) limits(scope string) string {
	return fmt.Sprintf("SET %[1]s statement_timeout = %[2]d; SET %[1]s lock_timeout = %[3]d; SET %[1]s idle_in_transaction_session_timeout = %[4]d",
		scope, p.cfg.StatementTimeout.Milliseconds(), p.cfg.lockTimeout().Milliseconds(), p.cfg.IdleTransactionTimeout.Milliseconds())
}

func (p *postgres) end(ctx context.Context, via *pool.Conn, b *backend) (gone bool, err error) {
	session, ok := b.identity.(postgresSession)
	if !ok {
		return true, nil
	}
	return terminate(ctx, via, fmt.Sprintf("pid = %d AND %s = %s", session.pid, postgresStarted, pq.QuoteLiteral(session.started)))
}

func (p *postgres) endAll(ctx context.Context, via *pool.Conn, owner string) (gone bool, err error) {
	which := fmt.Sprintf("right(application_name, %d) = %s", len(owner)+1, pq.QuoteLiteral(" "+owner))
	if via.Session().(*backend).pooler { // its idle processes keep the name of their last client
		which += " AND state <> 'idle'"
	}
	return terminate(ctx, via, which)
}

func terminate(ctx context.Context, via *pool.Conn, which string) (gone bool, err error) {
	// With no parameters this is one message, which is safe through a pooler too.
	var listed int
	err = via.QueryRowxContext(ctx, asLogin+"SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE "+which).Scan(&listed)
	return err == nil && listed == 0, err
}

func (*postgres) quote(name identifier) string { return enclose(name.folded(), `"`) }

func (*postgres) concat(a, b string) string { return "(" + a + " || " + b + ")" }

func (*postgres) onConflict(action Conflict, key, overwrite []string) string {
	return standardOnConflict(action, key, overwrite)
}

func (*postgres) fraction(digits string) any { return digits }

func (*postgres) timestamp(t time.Time) any { return t }

func (*postgres) decode(columnType string, value any) any {
	switch v := value.(type) {
	case []byte:
		switch columnType {
		case "BYTEA":
			return value
		case "NUMERIC":
			return decimal(string(v))
		}
		return string(v)
	case time.Time:
		switch columnType {
		case "TIME":
			return v.Format("15:04:05.999999")
		case "TIMETZ":
			return v.Format("15:04:05.999999Z07:00")
		}
		return v.UTC()
	}
	return value
}

func (*postgres) moment(columnType string) MomentKind {
	return MomentKind(1 + slices.Index(postgresMoments(), columnType))
}

// postgresMoments names the types in the order of their kinds.
func postgresMoments() []string {
	return []string{"DATE", "TIME", "TIMETZ", "TIMESTAMP", "TIMESTAMPTZ"}
}

// typed names the type, since PostgreSQL would otherwise take the value for one
// of its neighbour's type, and 1.5 is no integer.
func (*postgres) typed(value any, text string) (any, string) {
	m, ok := value.(Moment)
	if !ok {
		return text, "NUMERIC"
	}
	if m.Kind.inUTC() {
		text += "+00"
	}
	return text, postgresMoments()[m.Kind-1]
}
