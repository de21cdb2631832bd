package ledger

import (
	"context"
	"crypto/sha256"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
)

// Identities with a key have no order, and so no floor. Each gets a row, part 0,
// that stays for a time. Its outputs are the further parts, which bear the same time so that they go with it.
// The content of part 0 is the identity's fingerprint, if it has one.

// pruneRows is about the most rows that one call deletes, which keeps a statement short after a long stop.
const pruneRows = "100000"

// replayMemory is how much longer the key of a replayed message stays. Its repeat comes only when someone
// replays again what a crash has left on the backout queue. The outputs do not stay with it.
const replayMemory = 365 * 24 * time.Hour

type keyStatements struct {
	insert                                   *database.Insert
	selectOne, selectLast, deleteOne, delete *database.Statement
	selectOldest                             *database.Statement
}

func newKeyStatements() keyStatements {
	return keyStatements{
		insert:     &database.Insert{Table: "integrationserver_keys", OnConflict: database.Fail, Columns: []string{"digest", "part", "source_id", "claimed", "content"}},
		selectOne:  mustParse(`SELECT content FROM integrationserver_keys WHERE digest = :digest ORDER BY part`),
		selectLast: mustParse(`SELECT claimed FROM integrationserver_keys WHERE source_id = :source AND claimed <= :latest ORDER BY claimed LIMIT 1 OFFSET ` + pruneRows),
		selectOldest: mustParse(`SELECT content FROM integrationserver_keys WHERE source_id = :source AND part = 0
			ORDER BY claimed LIMIT 1`),
		deleteOne: mustParse(`DELETE FROM integrationserver_keys WHERE digest = :digest AND part = 0`),
		delete:    mustParse(`DELETE FROM integrationserver_keys WHERE source_id = :source AND claimed <= :latest`),
	}
}

// separate sets apart the items whose identity has a key.
func separate[T any](items []T, identity func(T) transport.Identity) (positioned, keyed []T) {
	hasKey := func(item T) bool { return identity(item).Key != "" }
	if !slices.ContainsFunc(items, hasKey) {
		return items, nil
	}
	return slices.DeleteFunc(slices.Clone(items), hasKey), slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !hasKey(item) })
}

func digestOf(id transport.Identity) []byte {
	sum := sha256.Sum256(appendText(appendText(nil, id.Source), id.Key))
	return sum[:]
}

func (l *Ledger) claimKeys(ctx context.Context, s *database.Session, ids []transport.Identity, at time.Time) error {
	if len(ids) == 0 {
		return nil
	}
	byDigest := make(map[string]transport.Identity, len(ids))
	for _, id := range ids {
		byDigest[string(digestOf(id))] = id
	}
	var rows []any
	for _, digest := range slices.Sorted(maps.Keys(byDigest)) { // units that claim in one order cannot deadlock
		id, claimed := byDigest[digest], at
		if strings.HasPrefix(id.Source+" ", transport.ReplaySource+" ") {
			claimed = at.Add(replayMemory)
		}
		rows = append(rows, []byte(digest), int64(0), sourceID(id.Source), claimed.UnixNano(), fingerprintOf(id))
	}
	if len(byDigest) < len(ids) {
		return ErrClaimed
	}
	if err := l.checkFormerKeys(ctx, s, ids); err != nil {
		return err
	}
	err := s.Insert(ctx, l.keys.insert, rows)
	if database.IsDuplicate(err) {
		return ErrClaimed
	}
	return l.fault(err)
}

// Unclaim takes back a claim that the open transaction has made. The identity must have a key.
func (l *Ledger) Unclaim(ctx context.Context, s *database.Session, id transport.Identity) error {
	_, err := s.Exec(ctx, l.keys.deleteOne, []any{digestOf(id)})
	return l.fault(err)
}

func (l *Ledger) holdByKey(ctx context.Context, s *database.Session, entries []Entry, at time.Time) error {
	if len(entries) == 0 {
		return nil
	}
	var rows []any
	for _, entry := range entries {
		part := int64(0)
		for content := range slices.Chunk(encode([]Entry{entry}), partSize) {
			part++
			rows = append(rows, digestOf(entry.ID), part, sourceID(entry.ID.Source), at.UnixNano(), content)
		}
	}
	return l.fault(s.Insert(ctx, l.keys.insert, rows))
}

func (l *Ledger) findKeys(ctx context.Context, s *database.Session, ids []transport.Identity, found map[transport.Identity][]flow.Output) error {
	for _, id := range ids {
		rows, err := l.partsOf(ctx, s, id)
		if err == nil && len(rows) == 0 && id.FormerKey != "" {
			rows, err = l.partsOf(ctx, s, former(id))
		}
		switch {
		case err != nil:
			return err
		case len(rows) == 0:
			continue
		case isOtherMessage(rows[0], id):
			found[id] = []flow.Output{keyReused()}
			continue
		}
		entries, err := decodeRows(id.Source, rows[1:])
		if err != nil {
			return err
		}
		found[id] = nil
		if len(entries) > 0 {
			found[id] = entries[0].Outputs
		}
	}
	return nil
}

func (l *Ledger) partsOf(ctx context.Context, s *database.Session, id transport.Identity) ([]any, error) {
	return s.Query(ctx, l.keys.selectOne, []any{digestOf(id)}, math.MaxInt32)
}

// PruneKeys deletes the oldest of a source's keys that were claimed before a time.
func (l *Ledger) PruneKeys(ctx context.Context, s *database.Session, source string, before time.Time) error {
	latest := before.UnixNano() - 1
	rows, err := s.Query(ctx, l.keys.selectLast, []any{sourceID(source), latest}, 1)
	if err == nil && len(rows) > 0 {
		err = integers(rows[0], &latest)
	}
	if err == nil {
		_, err = s.Exec(ctx, l.keys.delete, []any{sourceID(source), latest})
	}
	return l.fault(err)
}
