// Package ledger records which messages have been applied, in the database and
// the transaction that applies them. docs/exactly-once.md gives the reasoning.
package ledger

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// Ledger is the ledger of one data source, safe for concurrent use.
type Ledger struct {
	product database.Product
	// spans lets one row claim a run of positions. That needs a constraint
	// against overlapping ranges, which only PostgreSQL has.
	spans    bool
	verified atomic.Bool

	insertClaims, insertOutputs, insertFloor, insertFormat *database.Insert

	selectFormat, selectFloor, selectClaims, selectOutputs *database.Statement
	raiseFloor, deleteClaims, deleteOutputs                *database.Statement

	keys keyStatements
	// withoutFormerKeys has the sources of which no row can be under a former key.
	withoutFormerKeys sync.Map
}

// New returns the ledger of a data source. It does no I/O.
func New(product database.Product) *Ledger {
	return &Ledger{
		product: product,
		spans:   product == database.PostgreSQL,
		keys:    newKeyStatements(),

		insertClaims: &database.Insert{
			Table: "integrationserver_claims", OnConflict: database.Fail,
			Columns: []string{"source_id", "first_position", "last_position", "first_stored", "last_stored"},
		},
		insertOutputs: &database.Insert{
			Table: "integrationserver_outputs", OnConflict: database.Fail,
			Columns: []string{"source_id", "first_position", "last_position", "last_stored", "part", "content"},
		},
		insertFloor: &database.Insert{
			Table: "integrationserver_floors", OnConflict: database.Ignore,
			Columns: []string{"source_id", "source_name", "last_position", "last_stored"},
		},
		insertFormat: &database.Insert{
			Table: "integrationserver_format", OnConflict: database.Ignore, Columns: []string{"version"},
		},

		selectFormat: mustParse(`SELECT version FROM integrationserver_format ORDER BY version DESC LIMIT 1`),
		selectFloor:  mustParse(`SELECT last_position, last_stored FROM integrationserver_floors WHERE source_id = :source`),
		selectClaims: mustParse(`SELECT first_position, last_position, first_stored, last_stored FROM integrationserver_claims
			WHERE source_id = :source AND last_position >= :first AND first_position <= :last`),
		selectOutputs: mustParse(`SELECT content FROM integrationserver_outputs
			WHERE source_id = :source AND last_position >= :first AND first_position <= :last
			ORDER BY last_position, last_stored, part`),
		raiseFloor: mustParse(`UPDATE integrationserver_floors SET last_position = :position, last_stored = :stored
			WHERE source_id = :source AND last_position <= :position AND last_stored <= :stored`),
		// The claim at the floor stays. InnoDB locks the row that ends a range scan,
		// and the next one may belong to a unit that is still running.
		deleteClaims: mustParse(`DELETE FROM integrationserver_claims
			WHERE source_id = :source AND last_position < :position AND last_stored <= :stored`),
		deleteOutputs: mustParse(`DELETE FROM integrationserver_outputs
			WHERE source_id = :source AND last_position <= :position AND last_stored <= :stored`),
	}
}

func mustParse(text string) *database.Statement {
	statement, err := database.ParseStatement(text)
	if err != nil {
		panic(err) // the text is ours
	}
	return statement
}

// fault makes sure that no message is blamed for trouble with the ledger.
func (l *Ledger) fault(err error) error {
	if err == nil {
		return nil
	}
	kind := failure.KindOf(err)
	switch kind {
	case failure.Own, failure.Environment:
		kind = failure.Environment
		l.verified.Store(false) // the tables may be gone
	case failure.Timeout, failure.Doubtful:
		kind = failure.Transient
	}
	return failure.Mark(kind, fmt.Errorf("ledger: %w", err))
}

// sourceID shortens a source's name to a positive integer, which ranges can hold.
func sourceID(name string) int64 {
	sum := sha256.Sum256([]byte(name))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 2)
}

// bySource sorts a copy of items, and cuts it where the source changes. Units
// that claim in one order cannot deadlock on each other's claims.
func bySource[T any](items []T, identity func(T) transport.Identity) [][]T {
	sorted := slices.Clone(items)
	slices.SortFunc(sorted, func(x, y T) int {
		a, b := identity(x), identity(y)
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Position, b.Position))
	})
	var groups [][]T
	for start, end := 0, 1; end <= len(sorted); end++ {
		if end == len(sorted) || identity(sorted[end]).Source != identity(sorted[start]).Source {
			groups = append(groups, sorted[start:end])
			start = end
		}
	}
	return groups
}

func itself(id transport.Identity) transport.Identity { return id }

// integers reads a row whose columns are all integers.
func integers(row any, into ...*int64) error {
	object, _ := row.(*message.Object)
	for i, field := range object.Fields() {
		value, ok := field.Value.(int64)
		if !ok {
			return fmt.Errorf("column %s holds %s, not an integer", field.Name, message.TypeName(field.Value))
		}
		*into[i] = value
	}
	return nil
}
