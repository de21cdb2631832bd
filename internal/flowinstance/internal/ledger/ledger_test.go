package ledger_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance/internal/ledger"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

type fixture struct {
	*ledger.Ledger
	t       *testing.T
	db      *testserver.Database
	source  *database.Source
	session *database.Session
}

func eachLedger(t *testing.T, test func(t *testing.T, f fixture)) {
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		f := fixture{t: t, db: db, source: flowtest.OpenSource(t, "DB", db.URL)}
		f.Ledger, f.session = ledger.New(f.source.Product()), f.acquire()
		f.must(f.Ensure(t.Context(), f.session))
		test(t, f)
	})
}

func (f fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) acquire() *database.Session {
	session, err := f.source.Acquire(f.t.Context())
	f.must(err)
	f.t.Cleanup(session.Release)
	return session
}

// claims commits a claim, and reports whether the ledger granted it.
func (f fixture) claims(ids []transport.Identity, entries ...ledger.Entry) bool {
	f.t.Helper()
	ctx := f.t.Context()
	f.must(f.session.Begin(ctx, true))
	err := f.Claim(ctx, f.session, ids, time.Now())
	if errors.Is(err, ledger.ErrClaimed) {
		f.must(f.session.Rollback(ctx))
		return false
	}
	f.must(errors.Join(err, f.Hold(ctx, f.session, entries, time.Now()), f.session.Commit(ctx)))
	return true
}

// span lists identities whose storing time is their position plus an offset.
func span(source string, first, last uint64, offset int64) (ids []transport.Identity) {
	for position := first; position <= last; position++ {
		ids = append(ids, transport.Identity{Source: source, Position: position, Stored: offset + int64(position)})
	}
	return ids
}

func TestAnIdentityIsGrantedOnceHoweverUnitsAreCut(t *testing.T) {
	t.Parallel()
	eachLedger(t, func(t *testing.T, f fixture) {
		for i, step := range []struct {
			ids  []transport.Identity
			want bool
		}{
			{append(span("a", 10, 20, 0), span("a", 22, 30, 0)...), true},
			{span("a", 15, 15, 0), false},
			{span("a", 5, 10, 0), false},
			{span("a", 1, 40, 0), false},
			{span("a", 21, 21, 0), true},
			{span("b", 10, 20, 0), true},
			{span("a", 10, 20, 1000), true}, // the broker lost data and used the positions again
		} {
			if got := f.claims(step.ids); got != step.want {
				t.Errorf("step %d: granted is %v", i, got)
			}
		}
	})
}

func TestAClaimWaitsForTheTransactionThatHoldsIt(t *testing.T) {
	t.Parallel()
	eachLedger(t, func(t *testing.T, f fixture) {
		first := f.acquire()
		f.must(errors.Join(first.Begin(t.Context(), true), f.Claim(t.Context(), first, span("a", 1, 10, 0), time.Now())))
		second := make(chan error)
		go func() {
			second <- errors.Join(f.session.Begin(t.Context(), true), f.Claim(t.Context(), f.session, span("a", 10, 12, 0), time.Now()))
		}()
		f.must(first.Commit(t.Context()))
		if err := <-second; !errors.Is(err, ledger.ErrClaimed) {
			t.Errorf("the second claim gave %v", err)
		}
	})
}

func TestPrunedClaimsStayRefused(t *testing.T) {
	t.Parallel()
	eachLedger(t, func(t *testing.T, f fixture) {
		for first := uint64(1); first < 100; first += 10 {
			ids := span("a", first, first+9, 0)
			f.claims(ids, ledger.Entry{ID: ids[0], Outputs: []flow.Output{{Broker: "b"}}})
		}
		for _, floor := range []transport.Identity{{Position: 90, Stored: 500}, {Position: 40, Stored: 600}} { // it never falls
			floor.Source = "a"
			f.must(f.Prune(t.Context(), f.session, floor))
		}
		if n := f.db.Int(t, "SELECT min(last_position) FROM integrationserver_claims"); n != 90 {
			t.Errorf("the oldest claim ends at %d", n)
		}
		if n := f.db.Int(t, "SELECT count(*) FROM integrationserver_outputs"); n != 1 {
			t.Errorf("%d outputs are left", n)
		}
		found, err := f.Find(t.Context(), f.session, span("a", 89, 102, 0))
		if f.must(err); len(found) != 12 || len(found[span("a", 91, 91, 0)[0]]) != 1 {
			t.Errorf("found %v", found)
		}
		if f.claims(span("a", 70, 70, 0)) || !f.claims(span("a", 70, 70, 1000)) {
			t.Error("the floor must refuse the old message, and not a new one at its position")
		}
	})
}

func TestHeldOutputsComeBackWhole(t *testing.T) {
	t.Parallel()
	eachLedger(t, func(t *testing.T, f fixture) {
		ids := span("a", 1, 3, 0)
		large := flow.Output{Broker: "b", Outgoing: transport.Outgoing{
			Queue: "Q", ID: "id", Data: bytes.Repeat([]byte{0, 255, 7}, 6<<20),
			Headers: message.Headers{"A": {"1", ""}}, Notes: message.Headers{"Why": {"é"}},
		}}
		small := flow.Output{Broker: "c", Outgoing: transport.Outgoing{Queue: "R", Data: []byte("x")}}
		f.claims(ids, ledger.Entry{ID: ids[2], Outputs: []flow.Output{small}}, ledger.Entry{ID: ids[0], Outputs: []flow.Output{large, small}})
		found, err := f.Find(t.Context(), f.session, ids)
		want := map[transport.Identity][]flow.Output{ids[0]: {large, small}, ids[1]: nil, ids[2]: {small}}
		if f.must(err); !cmp.Equal(want, found, cmp.Comparer(bytes.Equal)) {
			t.Error("the outputs changed")
		}

		f.db.Exec(t, "DELETE FROM integrationserver_outputs WHERE part = 3")
		if _, err := f.Find(t.Context(), f.session, ids); failure.KindOf(err) != failure.Environment {
			t.Errorf("damaged outputs gave %v", err)
		}
	})
}

func TestDroppedTablesAreMadeAgain(t *testing.T) {
	t.Parallel()
	eachLedger(t, func(t *testing.T, f fixture) {
		f.db.Exec(t, "DROP TABLE integrationserver_claims")
		if err := f.Claim(t.Context(), f.session, span("a", 1, 1, 0), time.Now()); failure.KindOf(err) != failure.Environment {
			t.Fatalf("got %v", err)
		}
		if f.must(f.Ensure(t.Context(), f.session)); !f.claims(span("a", 1, 1, 0)) {
			t.Error("the claim was refused")
		}
	})
}

func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	eachLedger(t, func(t *testing.T, f fixture) {
		f.db.Exec(t, "UPDATE integrationserver_format SET version = 2")
		err := ledger.New(f.source.Product()).Ensure(t.Context(), f.session)
		if failure.KindOf(err) != failure.Environment || !strings.Contains(err.Error(), "newer release") {
			t.Errorf("got %v", err)
		}
	})
}

func TestTheCheckAtStartWaitsForNoOpenUnit(t *testing.T) {
	t.Parallel()
	eachLedger(t, func(t *testing.T, f fixture) {
		if f.source.OneWriter() {
			return
		}
		open := f.acquire()
		f.must(open.Begin(t.Context(), true))
		for _, source := range strings.Fields("a b c d e f g h") {
			ids := span(source, 1, 1, 0)
			f.must(errors.Join(f.Claim(t.Context(), open, ids, time.Now()), f.Hold(t.Context(), open, []ledger.Entry{{ID: ids[0]}}, time.Now())))
		}
		for range 10 {
			f.must(ledger.New(f.source.Product()).Ensure(t.Context(), f.session))
		}
	})
}
