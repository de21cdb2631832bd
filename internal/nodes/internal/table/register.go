package table

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// A digest stands for a row's key, or for all its content.
type digest [16]byte

func digestOf(parts ...[]byte) digest {
	sum := sha256.Sum256(slices.Concat(parts...))
	return digest(sum[:])
}

// An entry says that a row has been read with some content, and has not been finished.
type entry struct {
	content digest
	// batch is a random number for the rows that were entered together. It is negative for those that were waiting
	// when the register was begun. See receiver.identity.
	batch int64
}

// A register lists a table's rows in progress, in the table's own database. A row is entered before it becomes a
// message, and struck off in the transaction that finishes it. So it keeps its identity through any crash, while an
// equal row that comes later gets another.
//
// Each row of integrationserver_rows holds a batch, as pairs of digests: the key's, then the content's. Batch 0 holds a
// token instead, which each transaction replaces first. That makes readers of one table take turns, and tells one that
// its copy of the register is out of date.
type register struct {
	source     int64
	insert     *database.Insert
	statements struct{ load, swap, replace, remove *database.Statement }

	// token is nil if the copy below may differ from the database's.
	token   []byte
	entries map[digest]entry   // by key
	batches map[int64][]digest // the keys that were entered in each
	changed map[int64]bool     // the batches that the open transaction has yet to rewrite
	// loads counts the times that the copy was read.
	loads int
}

const (
	tokenBatch = int64(0)
	pairSize   = 2 * len(digest{})
)

func newRegister(source string) *register {
	sum := digestOf([]byte(source))
	r := &register{
		source:  int64(binary.BigEndian.Uint64(sum[:]) >> 1),
		insert:  &database.Insert{Table: "integrationserver_rows", Columns: []string{"source_id", "batch", "content"}},
		changed: map[int64]bool{},
	}
	const ofBatch = " WHERE source_id = :source AND batch = :batch"
	const replace = "UPDATE integrationserver_rows SET content = :content" + ofBatch
	r.statements.load = mustParse("SELECT batch, content FROM integrationserver_rows WHERE source_id = :source")
	r.statements.replace = mustParse(replace)
	r.statements.swap = mustParse(replace + " AND content = :old")
	r.statements.remove = mustParse("DELETE FROM integrationserver_rows" + ofBatch)
	return r
}

func mustParse(text string) *database.Statement {
	statement, err := database.ParseStatement(text)
	if err != nil {
		panic(err) // the text is ours
	}
	return statement
}

func registerDDL(product database.Product) string {
	bytes, engine := "BLOB", ""
	switch product {
	case database.PostgreSQL:
		bytes = "BYTEA"
	case database.MySQL:
		engine = " ENGINE = InnoDB"
	}
	return fmt.Sprintf(`CREATE TABLE IF NOT EXISTS integrationserver_rows (
    source_id BIGINT NOT NULL,
    batch     BIGINT NOT NULL,
    content   %s NOT NULL,
    PRIMARY KEY (source_id, batch)
)%s`, bytes, engine)
}

// ensure creates the register's table if it is missing, and checks that this account can use it.
func (r *register) ensure(ctx context.Context, s *database.Session, product database.Product) error {
	ddl := registerDDL(product)
	err := r.rehearse(ctx, s)
	if database.IsMissingTable(err) {
		// Another server may be creating it too, so only the outcome counts.
		_, createErr := s.Exec(ctx, mustParse(ddl), nil)
		err = r.rehearse(ctx, s)
		if err != nil && createErr != nil {
			err = createErr
		}
	}
	if err != nil && failure.KindOf(err) == failure.Environment {
		return fmt.Errorf("the rows in progress need a table beside it: %w\nHave it created as below, "+
			"with SELECT, INSERT, UPDATE and DELETE granted to this account.\n\n%s;", err, ddl)
	}
	return err
}

// rehearse uses every right that the register needs, on a source that does not exist.
func (r *register) rehearse(ctx context.Context, s *database.Session) error {
	if err := s.Begin(ctx, true); err != nil {
		return err
	}
	source, content := -newBatch(), newToken()
	err := s.Insert(ctx, r.insert, []any{source, tokenBatch, content})
	if err == nil {
		_, err = s.Exec(ctx, r.statements.replace, []any{content, source, tokenBatch})
	}
	if err == nil {
		_, err = s.Exec(ctx, r.statements.remove, []any{source, tokenBatch})
	}
	if rollbackErr := s.Rollback(ctx); err == nil {
		err = rollbackErr
	}
	return err
}

func newBatch() int64 { return 1 + rand.Int64N(math.MaxInt64) }

func newToken() []byte { return binary.BigEndian.AppendUint64(nil, rand.Uint64()) }

// A turn is what a transaction finds when it takes the register.
type turn int

const (
	unchanged turn = iota
	reloaded       // another reader may have worked on the table since this one last did
	begun          // the table had no register
)

// update runs work in a transaction that has the register to itself, and stores what work enters and strikes off.
func (r *register) update(ctx context.Context, s *database.Session, work func(turn) error) error {
	if err := s.Begin(ctx, true); err != nil {
		return err
	}
	old, token := r.token, newToken()
	r.token = nil // until the commit is confirmed
	found, err := r.take(ctx, s, old, token)
	if err == nil {
		err = work(found)
	}
	if err == nil {
		err = r.store(ctx, s)
	}
	if err == nil {
		err = s.Commit(ctx)
	}
	if err == nil {
		r.token = token
	}
	return err // releasing the session rolls back
}

func (r *register) take(ctx context.Context, s *database.Session, old, token []byte) (turn, error) {
	if old != nil {
		matched, err := s.Exec(ctx, r.statements.swap, []any{token, r.source, tokenBatch, old})
		if err != nil || matched > 0 {
			return unchanged, err
		}
	}
	matched, err := s.Exec(ctx, r.statements.replace, []any{token, r.source, tokenBatch})
	if err != nil {
		return reloaded, err
	}
	if err := r.load(ctx, s); err != nil || matched > 0 {
		return reloaded, err
	}
	return begun, s.Insert(ctx, r.insert, []any{r.source, tokenBatch, token})
}

func (r *register) load(ctx context.Context, s *database.Session) error {
	rows, err := s.Query(ctx, r.statements.load, []any{r.source}, math.MaxInt32)
	if err != nil {
		return err
	}
	r.entries, r.batches = map[digest]entry{}, map[int64][]digest{}
	clear(r.changed)
	r.loads++
	for _, row := range rows {
		fields := row.(*message.Object).Fields()
		batch, isInteger := fields[0].Value.(int64)
		content, isBytes := fields[1].Value.([]byte)
		if isInteger && batch == tokenBatch {
			continue
		}
		if !isInteger || !isBytes || len(content)%pairSize != 0 {
			return failure.Errorf(failure.Environment, "integrationserver_rows has a row that this release cannot read")
		}
		for pair := range slices.Chunk(content, pairSize) {
			key := digest(pair)
			r.entries[key] = entry{digest(pair[len(key):]), batch}
			r.batches[batch] = append(r.batches[batch], key)
		}
	}
	return nil
}

// enter adds, as one batch, those of up to a page of rows that the register does not have with the same content.
func (r *register) enter(ctx context.Context, s *database.Session, rows []*row, batch int64) error {
	for _, row := range rows {
		if known, found := r.entries[row.key]; found && known.content == row.content {
			continue
		}
		r.strike(row.key)
		r.entries[row.key] = entry{row.content, batch}
		r.batches[batch] = append(r.batches[batch], row.key)
	}
	if len(r.batches[batch]) == 0 {
		return nil
	}
	return s.Insert(ctx, r.insert, []any{r.source, batch, r.encode(batch)})
}

func (r *register) strike(key digest) {
	if known, found := r.entries[key]; found {
		r.changed[known.batch] = true
		delete(r.entries, key)
	}
}

func (r *register) store(ctx context.Context, s *database.Session) (err error) {
	for batch := range r.changed {
		content := r.encode(batch)
		if len(content) > 0 {
			_, err = s.Exec(ctx, r.statements.replace, []any{content, r.source, batch})
		} else {
			delete(r.batches, batch)
			_, err = s.Exec(ctx, r.statements.remove, []any{r.source, batch})
		}
		if err != nil {
			return err
		}
	}
	clear(r.changed)
	return nil
}

func (r *register) encode(batch int64) (content []byte) {
	for _, key := range r.batches[batch] {
		if e := r.entries[key]; e.batch == batch {
			content = append(append(content, key[:]...), e.content[:]...)
		}
	}
	return content
}
