// Package table is the receiver of databaseInput.
package table

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const (
	// pageRows is the most rows in one query, and in one statement that finishes them.
	pageRows = 256
	// stepPages is the most pages that share a transaction on the register.
	stepPages = 8
	// longestPass is how soon a pass starts over, to find rows that committed late, if it is not at the end by then.
	longestPass = time.Second
	// adoptedRows and adoptedBytes are several times what a flow can have in progress. See receiver.adopt.
	adoptedRows  = 100_000
	adoptedBytes = 512 << 20
)

// Config has the properties of a databaseInput, for one table. Its names must need no quotes.
type Config struct {
	Table, Key string
	// DoneColumn is empty if finished rows are deleted.
	DoneColumn   string
	PollInterval time.Duration
	StopWhenDone bool
	MaxSize      int
}

type receiver struct {
	queries
	source *database.Source

	reachedEnd atomic.Bool

	// mu is held for the whole of a query or an acknowledgement, so that no row is read just before it is finished and returned just after.
	mu       sync.Mutex
	register *register
	// held has the rows that have been returned and not acknowledged; heldKeys, their keys.
	held     map[transport.Identity]*row
	heldKeys map[digest]bool
	// tooLarge has, by key, the content of the notices that have been backed out for rows that stay.
	tooLarge map[digest]digest

	// after is the last key of the pass that began at passStart; nil between passes.
	after     any
	passStart time.Time
	// passLoads and sweptLoads are the register's loads when that pass began, and when it was last swept.
	passLoads, sweptLoads int
}

// Open checks that the table can be read and changed.
func Open(ctx context.Context, source *database.Source, cfg Config) (transport.Receiver, error) {
	if source.PerInstance() {
		return nil, failure.Errorf(failure.Environment, "data source %s has connections: perInstance, which leaves none to poll with", source.Name())
	}
	if err := source.Ready(ctx); failure.KindOf(err) == failure.Environment { // its set-up script may make the table
		return nil, err
	}
	q, err := newQueries(cfg, source.Product())
	if err != nil {
		return nil, err
	}
	r := &receiver{
		queries: q, source: source,
		held: map[transport.Identity]*row{}, heldKeys: map[digest]bool{}, tooLarge: map[digest]digest{},
	}
	r.register = newRegister(r.Source())
	err = r.with(ctx, func(s *database.Session) error { return r.check(ctx, s) })
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *receiver) check(ctx context.Context, s *database.Session) error {
	if err := r.rehearse(ctx, s); err != nil {
		return err
	}
	tables := []string{r.register.insert.Table}
	// Outside transactions, a row could change between its comparison and its end.
	if r.source.Product() == database.MySQL {
		tables = append(tables, r.Table)
	}
	for _, table := range tables {
		problem, err := s.Inspect(ctx, database.TableName(table))
		if err != nil {
			return err
		}
		if problem != "" {
			return failure.Mark(failure.Environment, errors.New(problem))
		}
	}
	return r.register.ensure(ctx, s, r.source.Product())
}

// with borrows a connection. No failure here is a message's own.
func (r *receiver) with(ctx context.Context, work func(*database.Session) error) error {
	session, err := r.source.Acquire(ctx)
	if err == nil {
		defer session.Release()
		err = work(session)
	}
	if err == nil {
		return nil
	}
	if err = fmt.Errorf("table %s: %w", r.Table, err); failure.KindOf(err) == failure.Own {
		return failure.Mark(failure.Environment, err)
	}
	return err
}

func (r *receiver) Receive(ctx context.Context, window transport.Window) ([]transport.Delivery, error) {
	for {
		batch, atEnd, err := r.poll(ctx, window)
		if atEnd && len(batch) == 0 {
			r.reachedEnd.Store(true)
		}
		if err != nil || len(batch) > 0 {
			return batch, err
		}
		if atEnd {
			select {
			case <-time.After(r.PollInterval):
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
}

func (r *receiver) ReachedEnd() bool { return r.reachedEnd.Load() }

// poll takes the next step of a pass.
func (r *receiver) poll(ctx context.Context, window transport.Window) (batch []transport.Delivery, atEnd bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fromStart := r.after == nil
	var next step
	err = r.with(ctx, func(s *database.Session) (err error) {
		if r.register.token == nil {
			err = r.update(ctx, s, func(bool) error { return nil })
		}
		if fromStart {
			r.passStart, r.passLoads = time.Now(), r.register.loads
		}
		if err == nil {
			next, err = r.takeStep(ctx, s, window)
		}
		return err
	})
	if err != nil {
		return nil, false, err
	}
	for _, row := range next.rows {
		batch = append(batch, r.hold(row))
	}
	r.after = next.after
	if next.atEnd || batch != nil && time.Since(r.passStart) > max(longestPass, r.PollInterval) {
		r.after = nil
	}
	if r.StopWhenDone && fromStart && next.atEnd && len(r.held) == 0 {
		err = transport.ErrDone
	}
	return batch, next.atEnd, err
}

// A step is the next rows that are not in progress and that fit a window, and how far that takes the pass.
type step struct {
	rows  []*row
	after any
	atEnd bool
	// room is what is left of the window.
	room transport.Window
}

func (s *step) full() bool { return s.rows != nil && (s.room.Count <= 0 || s.room.Bytes <= 0) }

func (r *receiver) readStep(ctx context.Context, s *database.Session, window transport.Window) (step, error) {
	next := step{after: r.after, room: window}
	for range stepPages {
		before := len(next.rows)
		page, err := r.page(ctx, s, next.after)
		if err == nil {
			err = r.extend(&next, page)
		}
		if err == nil {
			err = r.checkKeys(ctx, s, next.rows[before:])
		}
		if err != nil || next.atEnd || next.full() {
			return next, err
		}
	}
	return next, nil
}

func (r *receiver) extend(next *step, page []*row) error {
	for _, row := range page {
		if next.full() {
			return nil
		}
		next.after = row.keyValue
		if len(next.rows) > 0 && next.rows[len(next.rows)-1].key == row.key {
			return r.notUnique()
		}
		if r.heldKeys[row.key] {
			continue
		}
		r.encode(row)
		if r.tooLarge[row.key] != row.content {
			next.rows = append(next.rows, row)
			next.room.Count, next.room.Bytes = next.room.Count-1, next.room.Bytes-len(row.data)
		}
	}
	next.atEnd = len(page) < pageRows
	return nil
}

// takeStep reads a step, and enters its rows in the register. A poll that finds nothing writes nothing.
func (r *receiver) takeStep(ctx context.Context, s *database.Session, window transport.Window) (step, error) {
	next, err := r.readStep(ctx, s, window)
	if err != nil || len(next.rows) == 0 && !r.dueForSweep(next) {
		return next, err
	}
	err = r.update(ctx, s, func(overtaken bool) (err error) {
		if overtaken { // another reader may have finished these rows since they were read
			next, err = r.readStep(ctx, s, window)
		}
		if err != nil {
			return err
		}
		if r.dueForSweep(next) {
			r.sweep(next.rows)
		}
		for page := range slices.Chunk(next.rows, pageRows) {
			if err := r.register.enter(ctx, s, page, newBatch()); err != nil {
				return err
			}
		}
		return nil
	})
	return next, err
}

// dueForSweep reports whether a step ends the first whole pass since the register was loaded.
func (r *receiver) dueForSweep(last step) bool {
	return last.atEnd && r.passLoads == r.register.loads && r.sweptLoads != r.register.loads
}

// sweep strikes off the rows that a whole pass has not met: someone else has removed them while no flow ran.
func (r *receiver) sweep(last []*row) {
	met := map[digest]bool{}
	for _, row := range last {
		met[row.key] = true
	}
	for key, e := range r.register.entries {
		if !met[key] && !r.heldKeys[key] && r.tooLarge[key] != e.content {
			r.register.strike(key)
		}
	}
	r.sweptLoads = r.register.loads
}

// update is the register's, which it begins if need be.
func (r *receiver) update(ctx context.Context, s *database.Session, work func(overtaken bool) error) error {
	return r.register.update(ctx, s, func(found turn) error {
		if found == begun {
			if err := r.adopt(ctx, s); err != nil {
				return err
			}
		}
		return work(found != unchanged)
	})
}

// adopt enters the first rows that wait when a register is begun, under negative batches. A release that kept no
// register may have applied some of them without finishing them.
func (r *receiver) adopt(ctx context.Context, s *database.Session) error {
	var after any
	for rows, bytes := 0, 0; rows < adoptedRows && bytes < adoptedBytes; rows += pageRows {
		page, err := r.page(ctx, s, after)
		if err != nil {
			return err
		}
		for _, row := range page {
			r.encode(row)
			after, bytes = row.keyValue, bytes+len(row.data)
		}
		err = r.register.enter(ctx, s, page, -newBatch())
		if err != nil || len(page) < pageRows {
			return err
		}
	}
	return nil
}

// TableName tells a test of the flow where to put rows.
func (r *receiver) TableName() string { return r.Table }

// Source implements transport.Keyed.
func (r *receiver) Source() string { return "table " + r.source.Name() + " " + r.Table }

// identity is a row's content and its batch. An adopted row has the content alone, as it has in older ledgers.
func (r *receiver) identity(row *row) transport.Identity {
	key := hex.EncodeToString(row.content[:])
	if row.batch > 0 {
		key += "." + strconv.FormatInt(row.batch, 36)
	}
	return transport.Identity{Source: r.Source(), Key: key}
}

// hold takes a row that has been entered in the register.
func (r *receiver) hold(row *row) transport.Delivery {
	row.batch = r.register.entries[row.key].batch
	id := r.identity(row)
	r.held[id], r.heldKeys[row.key] = row, true
	delete(r.tooLarge, row.key)
	return transport.Delivery{
		ID: id, Data: row.data, Fault: row.fault,
		Headers: message.Headers{"Table": {r.Table}}, Sent: time.Now().UnixNano(),
	}
}

func (r *receiver) Ack(ctx context.Context, ids []transport.Identity) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.with(ctx, func(s *database.Session) error {
		return r.update(ctx, s, func(bool) error { return r.finishRows(ctx, s, ids) })
	})
	if err != nil {
		return err
	}
	for _, id := range ids {
		row := r.held[id]
		if row == nil {
			continue
		}
		if row.tooLarge {
			r.tooLarge[row.key] = row.content
		}
		delete(r.held, id)
		delete(r.heldKeys, row.key)
	}
	return nil
}

// finishRows strikes rows off the register. One that has changed stays in its table, to be read as a new message.
func (r *receiver) finishRows(ctx context.Context, s *database.Session, ids []transport.Identity) error {
	var rows []*row
	for _, id := range ids {
		row := r.held[id]
		// Without its entry it has been finished before, and an equal row in the table is another.
		if row != nil && !row.tooLarge && r.register.entries[row.key] == (entry{row.content, row.batch}) {
			rows = append(rows, row)
			r.register.strike(row.key)
		}
	}
	for page := range slices.Chunk(rows, pageRows) {
		if err := r.finishUnchanged(ctx, s, page); err != nil {
			return err
		}
	}
	return nil
}

// Close has nothing to hand back: a row that is not finished is still in its table.
func (r *receiver) Close(context.Context) error { return nil }
