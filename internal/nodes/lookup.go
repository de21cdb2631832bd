package nodes

import (
	"errors"
	"runtime"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func lookupType() flow.Type {
	return flow.Type{
		Name: "lookup",
		Help: "Queries one row, and keeps it in a cache of its instance. When there is none, the message goes to notFound " +
			"if that is wired, and otherwise fails.",
		Terminals:  []string{flow.Out, notFoundTerminal},
		Properties: func() flow.Properties { return &lookup{} },
	}
}

type lookup struct {
	query
	Into        string        `key:"into" required:"true" help:"The variable that gets the row"`
	CacheSize   int           `key:"cacheSize" default:"1000" min:"1" max:"10000000" help:"The most rows that each instance keeps, if maxMessageMemory has room for them. The one that was used longest ago gives way"`
	CacheExpiry time.Duration `key:"cacheExpiry" default:"1m" min:"1ms" help:"How long a row is kept after it was read"`
	CacheMisses bool          `key:"cacheMisses" default:"false" help:"Also remember that there was no row"`
}

func (n *lookup) Prepare(s *flow.Setup) {
	if !n.parse(s) {
		return
	}
	if !n.statement.Selects() {
		s.Problem("statement", "a lookup only reads, since its cache skips the statement; use an sql node")
	}
	s.UseDataSource(n.DataSource, false)
	s.Ticks()
	s.Relays(flow.Traits{SetsVariables: true})
	s.Supplies()
}

func (n *lookup) NewNode() flow.Node {
	return &lookupNode{lookup: n, rows: newRecent[any](n.CacheSize, n.CacheExpiry)}
}

type lookupNode struct {
	*lookup
	rows *recent[any] // nil for no row
}

func (n *lookupNode) Process(c *flow.Context, m *message.Message) error {
	args, err := n.bind(c.Scope(m))
	if err != nil {
		return err
	}
	key, err := digestOf(args)
	if err != nil {
		return err
	}
	row, cached := n.rows.get(key, time.Now())
	if cached {
		n.rows.touch(key)
	} else if row, err = n.read(c, key, args); err != nil {
		return err
	}
	switch {
	case row != nil:
		c.SetVar(n.Into, row)
		return c.Send(flow.Out, m)
	case c.Wired(notFoundTerminal):
		return c.Send(notFoundTerminal, m)
	}
	return errors.New("the lookup found no row; wire notFound if that is expected")
}

func (n *lookupNode) read(c *flow.Context, key digest, args []any) (row any, err error) {
	err = c.Database(n.DataSource, func(session *database.Session) error {
		rows, err := session.Query(c.Context(), n.statement, args, 1)
		if len(rows) > 0 {
			row = rows[0]
		}
		return err
	})
	if err == nil && (row != nil || n.CacheMisses) {
		n.remember(c, key, row)
		c.OnEnd(func(committed bool) {
			if !committed { // the row may have been the unit's own
				n.rows.remove(key)
			}
		})
	}
	return row, err
}

// cacheEntrySize is about what an entry takes beside its row.
const cacheEntrySize = 200

func (n *lookupNode) remember(c *flow.Context, key digest, row any) {
	if n.rows.buffer == nil {
		n.rows.buffer = c.Resources().Memory.NewCache()
		// A node is not told when its instance ends, and its rows take memory until they are collected.
		runtime.AddCleanup(n, (*memory.Buffer).Clear, n.rows.buffer)
	}
	n.rows.putSized(key, row, cacheEntrySize+memory.OfValue(row, c.Memory().Limit()), time.Now())
}

// Tick frees the memory of expired rows.
func (n *lookupNode) Tick(*flow.Context) error {
	n.rows.sweep(time.Now())
	return nil
}
