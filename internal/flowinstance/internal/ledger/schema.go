package ledger

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// formatVersion covers the tables and the encoding of held outputs.
const formatVersion = 1

//go:embed schema/*.sql
var schemas embed.FS

// SetupError says that the ledger can be neither used nor created.
type SetupError struct {
	Cause error
	// DDL creates the tables.
	DDL string
}

func (e *SetupError) Error() string {
	return fmt.Sprintf("exactly-once delivery needs its ledger tables: %v\n"+
		"Have them created as below, with SELECT, INSERT, UPDATE and DELETE granted to this account; "+
		"or set delivery: atLeastOnce.\n\n%s", e.Cause, e.DDL)
}

func (e *SetupError) Unwrap() error { return e.Cause }

// Verified reports whether Ensure has nothing to do.
func (l *Ledger) Verified() bool { return l.verified.Load() }

// Ensure creates the tables if they are missing, and checks that this account
// can use them. The session must have no open transaction.
func (l *Ledger) Ensure(ctx context.Context, s *database.Session) error {
	if l.Verified() {
		return nil
	}
	ddl, err := schemas.ReadFile("schema/" + string(l.product) + ".sql")
	if err != nil {
		return l.fault(err)
	}
	if err := l.inspect(ctx, s); err != nil {
		return l.fault(err)
	}
	if err = l.verify(ctx, s); database.IsMissingTable(err) {
		// Another server may be creating them too, so only the outcome counts.
		createErr := create(ctx, s, string(ddl))
		if err = l.verify(ctx, s); err != nil && createErr != nil {
			err = createErr
		}
	}
	if kind := failure.KindOf(err); err != nil && !errors.Is(err, errNewerFormat) && (kind == failure.Own || kind == failure.Environment) {
		return failure.Mark(failure.Environment, &SetupError{Cause: err, DDL: strings.TrimSpace(string(ddl))})
	}
	l.verified.Store(err == nil)
	return l.fault(err)
}

// inspect refuses tables that were created or altered to stand outside transactions.
func (l *Ledger) inspect(ctx context.Context, s *database.Session) error {
	for _, table := range []database.TableName{"claims", "outputs", "floors", "keys"} {
		problem, err := s.Inspect(ctx, "integrationserver_"+table)
		if err != nil {
			return err
		}
		if problem != "" {
			return failure.Mark(failure.Environment, errors.New(problem))
		}
	}
	return nil
}

func create(ctx context.Context, s *database.Session, ddl string) (first error) {
	for text := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(ddl), ";"), ";") {
		if _, err := s.Exec(ctx, mustParse(text), nil); first == nil {
			first = err
		}
	}
	return first
}

var errNewerFormat = errors.New("its tables were written by a newer release of integrationserver")

func (l *Ledger) verify(ctx context.Context, s *database.Session) error {
	rows, err := s.Query(ctx, l.selectFormat, nil, 1)
	if err != nil {
		return err
	}
	version := int64(formatVersion)
	if len(rows) == 0 {
		err = s.Insert(ctx, l.insertFormat, []any{version})
	} else {
		err = integers(rows[0], &version)
	}
	if err != nil {
		return err
	}
	if version > formatVersion {
		return fmt.Errorf("%w (format %d; this one knows %d)", errNewerFormat, version, formatVersion)
	}

	if err := s.Begin(ctx, true); err != nil {
		return err
	}
	err = l.rehearse(ctx, s)
	if rollbackErr := s.Rollback(ctx); err == nil {
		err = rollbackErr
	}
	return err
}

// rehearse uses every right that the ledger needs, on a source that does not exist.
func (l *Ledger) rehearse(ctx context.Context, s *database.Session) error {
	id := transport.Identity{Source: fmt.Sprint("rehearsal ", rand.Uint64()), Position: 1}
	// InnoDB locks the row that ends a range scan. This one keeps that from being another unit's.
	beyond := transport.Identity{Source: id.Source, Position: 10}
	keyed := transport.Identity{Source: id.Source, Key: "key"}
	if err := l.Claim(ctx, s, []transport.Identity{id, beyond, keyed}, time.Now()); err != nil {
		return err
	}
	if _, err := s.Exec(ctx, l.keys.deleteOne, []any{digestOf(keyed)}); err != nil {
		return err
	}
	if err := l.Hold(ctx, s, []Entry{{ID: beyond}}, time.Now()); err != nil {
		return err
	}
	if err := l.Prune(ctx, s, id); err != nil {
		return err
	}
	id.Position++
	return l.Prune(ctx, s, id)
}
