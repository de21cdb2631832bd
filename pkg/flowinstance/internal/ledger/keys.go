package ledger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"math"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/pkg/database"
	"github.com/integrationserver/integrationserver/pkg/flow"
	"github.com/integrationserver/integrationserver/pkg/transport"
)

// Identities with a key have no order, and so no floor. Each gets a row, part 0,
// that stays for a time. Its outputs are the further parts.

// pruneSpan is the most time's worth of keys that one call deletes, which keeps a statement short after a long stop.
const pruneSpan = 10 * time.Second

type keyStatements struct {
	insert                                     *database.Insert
	selectOne, selectOldest, deleteOne, delete *database.Statement
}

func newKeyStatements() keyStatements {
	return keyStatements{
		insert:       &database.Insert{Table: "integrationserver_keys", OnConflict: database.Fail, Columns: []string{"digest", "part", "claimed", "content"}},
		selectOne:    mustParse(`SELECT content FROM integrationserver_keys WHERE digest = :digest ORDER BY part`),
		selectOldest: mustParse(`SELECT claimed FROM integrationserver_keys WHERE claimed < :before ORDER BY claimed LIMIT 1`),
		deleteOne:    mustParse(`DELETE FROM integrationserver_keys WHERE digest = :digest AND part = 0`),
		delete:       mustParse(`DELETE FROM integrationserver_keys WHERE claimed < :before`),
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

func (l *Ledger) claimKeys(ctx context.Context, s *database.Session, ids []transport.Identity) error {
	if len(ids) == 0 {
		return nil
	}
	digests := make([][]byte, len(ids))
	for i, id := range ids {
		digests[i] = digestOf(id)
	}
	slices.SortFunc(digests, bytes.Compare) // units that claim in one order cannot deadlock
	var rows []any
	now := time.Now().UnixNano()
	for _, digest := range digests {
		rows = append(rows, digest, int64(0), now, nil)
	}
	err := s.Insert(ctx, l.keys.insert, rows)
	if database.IsDuplicate(err) {
		return ErrClaimed
	}
	return l.fault(err)
}

func (l *Ledger) holdByKey(ctx context.Context, s *database.Session, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	var rows []any
	now := time.Now().UnixNano()
	for _, entry := range entries {
		part := int64(0)
		for content := range slices.Chunk(encode([]Entry{entry}), partSize) {
			part++
			rows = append(rows, digestOf(entry.ID), part, now, content)
		}
	}
	return l.fault(s.Insert(ctx, l.keys.insert, rows))
}

func (l *Ledger) findKeys(ctx context.Context, s *database.Session, ids []transport.Identity, found map[transport.Identity][]flow.Output) error {
	for _, id := range ids {
		rows, err := s.Query(ctx, l.keys.selectOne, []any{digestOf(id)}, math.MaxInt32)
		if err != nil {
			return err
		}
		entries, err := decodeRows(id.Source, rows)
		switch {
		case err != nil:
			return err
		case len(entries) > 0:
			found[id] = entries[0].Outputs
		case len(rows) > 0:
			found[id] = nil
		}
	}
	return nil
}

// PruneKeys deletes the oldest of the keys that were claimed before a time.
func (l *Ledger) PruneKeys(ctx context.Context, s *database.Session, before time.Time) error {
	rows, err := s.Query(ctx, l.keys.selectOldest, []any{before.UnixNano()}, 1)
	if err != nil || len(rows) == 0 {
		return l.fault(err)
	}
	var oldest int64
	if err = integers(rows[0], &oldest); err == nil {
		_, err = s.Exec(ctx, l.keys.delete, []any{min(before.UnixNano(), oldest+pruneSpan.Nanoseconds())})
	}
	return l.fault(err)
}
