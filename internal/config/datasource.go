package config

import (
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/textfile"
	"github.com/integrationserver/integrationserver/pkg/pool"
)

// DataSource is an entry under DataSources.
type DataSource struct {
	URL         string `key:"url" secret:"true" help:"postgres://, mysql:// or sqlite:FILE. Without it, an SQLite file named after the data source"`
	Connections string `key:"connections" default:"pooled" oneOf:"pooled,perInstance" help:"pooled lends a connection for each unit, as JDBC does. perInstance gives each instance its own, as ODBC does"`

	InitialSize           int           `key:"initialSize" default:"1" min:"0" max:"10000" help:"Connections opened at start; none with perInstance"`
	MinIdle               int           `key:"minIdle" default:"0" min:"0" max:"10000" help:"Idle connections to keep ready"`
	MaxSize               int           `key:"maxSize" default:"8" min:"1" max:"10000" help:"The cap, which counts connections being opened or closed"`
	ClusterMaxSize        *int          `key:"clusterMaxSize" min:"2" max:"100000" help:"The cap over all members of the cluster. One of these connections is kept for clearing up after a member that is lost"`
	MaxConcurrentConnects int           `key:"maxConcurrentConnects" default:"1" min:"1" max:"10000" help:"How many connections may be opening at once"`
	IdleTimeout           time.Duration `key:"idleTimeout" default:"10m" min:"1ms" help:"When an unused connection closes; 1m with perInstance"`
	MaxLifetime           time.Duration `key:"maxLifetime" default:"30m" help:"When a connection is replaced, less some jitter; 0 for never"`
	AcquireTimeout        time.Duration `key:"acquireTimeout" default:"30s" min:"1ms" help:"The longest wait for a connection, after which the unit is tried again"`
	ConnectTimeout        time.Duration `key:"connectTimeout" default:"5s" min:"1ms" help:"The longest that connecting and logging in may take"`
	LeakThreshold         time.Duration `key:"leakThreshold" default:"5m" help:"A connection borrowed for longer than this is logged; 0 for never"`

	StatementTimeout       time.Duration `key:"statementTimeout" default:"30s" min:"10ms" max:"24h" help:"The longest that a statement may take"`
	IdleTransactionTimeout time.Duration `key:"idleTransactionTimeout" default:"30s" min:"1s" max:"24h" help:"When the database ends a transaction that has gone quiet, as that of a frozen server does"`
	SetupScript            *Path         `key:"setupScript" help:"SQL to run once at each start, before the flows"`

	script string
}

// PerInstance reports whether each instance keeps a connection of its own.
func (d *DataSource) PerInstance() bool { return d.Connections == "perInstance" }

// Check refuses sizes that cannot fit, and applies the defaults that depend on other settings.
func (d *DataSource) Check(n *document.Node) document.Problems {
	var problems document.Problems
	for key, size := range map[string]int{"initialSize": d.InitialSize, "minIdle": d.MinIdle} {
		if size > d.MaxSize {
			problems.Add(n.Get(key).Pos, "%s (%d) is more than maxSize (%d)", key, size, d.MaxSize)
		}
		if d.PerInstance() && size > 0 && n.Get(key) != nil {
			problems.Add(n.Get(key).Pos, "%s is for pooled connections; with perInstance, startInstancesWhenFlowStarts opens them ahead", key)
		}
	}
	if d.PerInstance() {
		d.InitialSize = 0
		if n.Get("idleTimeout") == nil {
			d.IdleTimeout = time.Minute
		}
	}
	return problems
}

func (c *Config) completeDataSources(section *document.Node, problems *document.Problems) {
	checkEntryNames("data source", c.DataSources, problems)
	for i := range c.DataSources {
		entry := &c.DataSources[i]
		d := &entry.Value
		if url := section.Get(entry.Key).Get("url"); url == nil {
			d.URL = "sqlite:" + strings.ToLower(entry.Key) + ".db"
		} else if err := database.CheckURL(d.URL); err != nil {
			problems.Add(url.Pos, "%v", err)
		} else if user, password, found := c.CredentialFor(entry.Key, "odbc", "jdbc"); found {
			d.URL = database.WithLogin(d.URL, user, password)
		}
		if d.SetupScript != nil && d.SetupScript.Name != "" {
			script, err := textfile.Decode(c.read(*d.SetupScript, problems))
			if err != nil {
				problems.Add(d.SetupScript.Pos, "%s: %v", d.SetupScript.Name, err)
			}
			d.script = string(script)
		}
	}
}

// Database is a data source's settings as package database takes them.
func (c *Config) Database(entry document.Entry[DataSource]) database.Config {
	d := entry.Value
	never := func(d time.Duration) time.Duration {
		if d == 0 {
			return -1
		}
		return d
	}
	cfg := database.Config{
		Name: entry.Key, URL: d.URL, Dir: c.Dir, PerInstance: d.PerInstance(), Disposable: c.Disposable,
		StatementTimeout: d.StatementTimeout, IdleTransactionTimeout: d.IdleTransactionTimeout, SetupScript: d.script,
		Pool: pool.Config{
			Name: entry.Key, InitialSize: d.InitialSize, MinIdle: d.MinIdle, MaxSize: d.MaxSize, Shared: d.ClusterMaxSize != nil,
			MaxConcurrentConnects: d.MaxConcurrentConnects, IdleTimeout: d.IdleTimeout, MaxLifetime: never(d.MaxLifetime),
			AcquireTimeout: d.AcquireTimeout, ConnectTimeout: d.ConnectTimeout, LeakThreshold: never(d.LeakThreshold),
		},
	}
	if d.SetupScript != nil {
		cfg.SetupScriptName = d.SetupScript.Name
	}
	return cfg
}
