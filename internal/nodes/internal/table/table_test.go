package table_test

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/nodes/internal/table"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

// An outbox is a table with one row, for key 1, at most. A reader that is left behind stands for a crash.
type outbox struct {
	*testing.T
	db     *testserver.Database
	source *database.Source
	cfg    table.Config
}

func eachOutbox(t *testing.T, test func(o *outbox)) {
	t.Parallel()
	for name, doneColumn := range map[string]string{"delete": "", "mark": "done"} {
		t.Run(name, func(t *testing.T) {
			testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
				test(newOutbox(t, db, db.URL, doneColumn))
			})
		})
	}
}

func newOutbox(t *testing.T, db *testserver.Database, url, doneColumn string) *outbox {
	db.Exec(t, "CREATE TABLE src (id INTEGER, v TEXT, done TIMESTAMP NULL)")
	cfg := table.Config{Table: "src", Key: "id", DoneColumn: doneColumn, PollInterval: time.Millisecond, MaxSize: 1000}
	return &outbox{t, db, flowtest.OpenSource(t, "DB", url), cfg}
}

func (o *outbox) must(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func (o *outbox) open() transport.Receiver {
	o.Helper()
	r, err := table.Open(o.Context(), o.source, o.cfg)
	o.must(err)
	return r
}

func (o *outbox) put(value string) {
	o.db.Exec(o, "DELETE FROM src")
	o.db.Exec(o, "INSERT INTO src (id, v) VALUES (1, ?)", value)
}

var window = transport.Window{Count: 100, Bytes: 1 << 20}

func (o *outbox) receive(r transport.Receiver, want string) transport.Delivery {
	o.Helper()
	ctx, cancel := context.WithTimeout(o.Context(), time.Minute)
	defer cancel()
	batch, err := r.Receive(ctx, window)
	o.must(err)
	if len(batch) != 1 || !strings.Contains(string(batch[0].Data), want) {
		o.Fatalf("got %v, want one message with %q", batch, want)
	}
	return batch[0]
}

// finish acknowledges a message, and checks how many rows wait then.
func (o *outbox) finish(r transport.Receiver, d transport.Delivery, waiting int64) {
	o.Helper()
	o.must(r.Ack(o.Context(), []transport.Identity{d.ID}))
	if got := o.db.Int(o, "SELECT count(*) FROM src WHERE done IS NULL"); got != waiting {
		o.Fatalf("%d rows wait, want %d", got, waiting)
	}
}

func (o *outbox) wantDone(r transport.Receiver) {
	o.Helper()
	if batch, err := r.Receive(o.Context(), window); !errors.Is(err, transport.ErrDone) {
		o.Fatalf("got %v and %v, want the end", batch, err)
	}
}

func (o *outbox) wantDistinct(deliveries ...transport.Delivery) {
	o.Helper()
	for i, d := range deliveries {
		if slices.ContainsFunc(deliveries[:i], func(other transport.Delivery) bool { return other.ID == d.ID }) {
			o.Fatalf("message %d has the identity of an earlier one", i)
		}
	}
}

func TestARowThatChangesInProgressIsReadAgain(t *testing.T) {
	eachOutbox(t, func(o *outbox) {
		r := o.open()
		o.put("tea")
		first := o.receive(r, "tea")
		o.db.Exec(o, "UPDATE src SET v = 'TEA'") // equal by MySQL's collation
		o.finish(r, first, 1)
		second := o.receive(r, "TEA")
		o.db.Exec(o, "UPDATE src SET v = 'tea'")
		o.finish(r, second, 1)
		third := o.receive(r, "tea")
		o.wantDistinct(first, second, third)
		o.db.Exec(o, "ALTER TABLE src ADD COLUMN note TEXT")
		testserver.Eventually(o, "the row is finished", func() bool {
			return r.Ack(o.Context(), []transport.Identity{third.ID}) == nil // PostgreSQL refuses a stale statement once
		})
		o.finish(r, third, 0)
	})
}

func TestAnUpdateThatCommitsDuringTheFinishIsKept(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	o := newOutbox(t, db, db.URL, "")
	r := o.open()
	o.put("tea")
	d := o.receive(r, "tea")
	update, err := db.Admin.Begin()
	o.must(err)
	_, err = update.Exec("UPDATE src SET v = 'milk'")
	o.must(err)
	acked := make(chan error)
	go func() { acked <- r.Ack(t.Context(), []transport.Identity{d.ID}) }()
	testserver.Eventually(t, "the finish waits", func() bool {
		return db.Int(t, "SELECT count(*) FROM pg_stat_activity WHERE usename = ? AND wait_event_type = 'Lock'", db.User) > 0
	})
	o.must(errors.Join(update.Commit(), <-acked))
	o.receive(r, "milk")
}

func TestARowKeepsItsIdentityThroughCrashesAndAnEqualOneGetsAnother(t *testing.T) {
	eachOutbox(t, func(o *outbox) {
		var all []transport.Delivery
		for range 3 {
			o.put("tea")
			before, r := o.receive(o.open(), "tea"), o.open()
			if after := o.receive(r, "tea"); after.ID != before.ID {
				o.Fatalf("%v became %v", before.ID, after.ID)
			}
			o.finish(r, before, 0)
			all = append(all, before)
		}
		o.wantDistinct(all...)
		if rows := o.db.Int(o, "SELECT count(*) FROM integrationserver_rows"); rows != 1 {
			o.Errorf("the register keeps %d rows", rows)
		}
	})
}

func TestAReaderThatWakesLeavesALaterEqualRowAlone(t *testing.T) {
	eachOutbox(t, func(o *outbox) {
		frozen, successor := o.open(), o.open()
		o.put("tea")
		first := o.receive(frozen, "tea")
		o.finish(successor, o.receive(successor, "tea"), 0)
		o.put("tea")
		o.finish(frozen, first, 1)
		second := o.receive(frozen, "tea")
		o.wantDistinct(first, second)
		if other := o.receive(successor, "tea"); other.ID != second.ID {
			o.Errorf("two readers know one row as %v and %v", second.ID, other.ID)
		}
	})
}

func TestARowThatWasRemovedDuringAStopIsForgotten(t *testing.T) {
	eachOutbox(t, func(o *outbox) {
		o.cfg.StopWhenDone = true
		o.put("tea")
		first := o.receive(o.open(), "tea")
		o.db.Exec(o, "DELETE FROM src")
		r := o.open()
		o.wantDone(r)
		o.put("tea")
		o.wantDistinct(first, o.receive(r, "tea"))
	})
}

func TestALostReplyToTheFinishCostsNoLaterRow(t *testing.T) {
	t.Parallel()
	for commit, db := range map[string]*testserver.Database{"COMMIT\x00": testserver.Postgres(t), "COMMIT": testserver.MariaDB(t)} {
		proxy, url := db.Proxy(t)
		o := newOutbox(t, db, url, "")
		r := o.open()
		o.put("tea")
		first := o.receive(r, "tea")
		proxy.LoseReply([]byte(commit))
		if r.Ack(t.Context(), []transport.Identity{first.ID}) == nil {
			t.Fatal("the reply was not lost")
		}
		o.put("tea")
		o.finish(r, first, 1)
		o.wantDistinct(first, o.receive(r, "tea"))
	}
}

func TestRowsThatWaitAtAnUpgradeKeepTheKeysOfTheFirstRelease(t *testing.T) {
	eachOutbox(t, func(o *outbox) {
		o.put("tea")
		sum := sha256.Sum256([]byte(`1{"id":1,"v":"tea","done":null}`))
		want := transport.Identity{Source: "table DB src", Key: hex.EncodeToString(sum[:16])}
		if got := o.receive(o.open(), "tea").ID; got != want {
			o.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestARowThatIsTooLargeIsReportedOnceAndReadWhenItFits(t *testing.T) {
	eachOutbox(t, func(o *outbox) {
		o.cfg.StopWhenDone = true
		r := o.open()
		o.put(strings.Repeat("x", 2000))
		notice := o.receive(r, "more than maxMessageSize")
		o.finish(r, notice, 1)
		o.wantDone(r)
		if again := o.receive(o.open(), "more than"); notice.Fault == nil || again.ID != notice.ID {
			o.Errorf("the notices are %v and %v", notice, again)
		}
		o.cfg.MaxSize = 3000
		r = o.open()
		whole := o.receive(r, "xxx")
		o.wantDistinct(notice, whole)
		o.finish(r, whole, 0)
	})
}

func TestARowThatSharesAKeyIsNotFinishedUnseen(t *testing.T) {
	eachOutbox(t, func(o *outbox) {
		r := o.open()
		o.put("tea")
		d := o.receive(r, "tea")
		o.db.Exec(o, "INSERT INTO src (id, v) VALUES (1, 'milk')")
		if err := r.Ack(o.Context(), []transport.Identity{d.ID}); err == nil || !strings.Contains(err.Error(), "unique") {
			o.Fatalf("got %v", err)
		}
		o.db.Exec(o, "UPDATE src SET id = 2 WHERE v = 'milk'")
		o.finish(r, d, 1)
	})
}

func TestTablesThatCannotBeFinished(t *testing.T) {
	t.Parallel()
	for setup, want := range map[string]string{
		"CREATE TRIGGER keep BEFORE DELETE ON src BEGIN SELECT RAISE(IGNORE); END; INSERT INTO src (id) VALUES (1)": "keeps a row",
		"DROP TABLE src; CREATE TABLE src (id TIMESTAMP); INSERT INTO src VALUES ('2030-01-02T03:04:05Z')":          "found again",
	} {
		db := testserver.SQLite(t)
		o := newOutbox(t, db, db.URL, "")
		db.Exec(t, setup)
		r := o.open()
		batch, err := r.Receive(t.Context(), window)
		if err == nil {
			err = r.Ack(t.Context(), []transport.Identity{batch[0].ID})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	db := testserver.MariaDB(t)
	o := newOutbox(t, db, db.URL, "")
	db.Exec(t, "ALTER TABLE src ENGINE = MyISAM")
	if _, err := table.Open(t.Context(), o.source, o.cfg); err == nil || !strings.Contains(err.Error(), "MyISAM") {
		t.Errorf("got %v", err)
	}
}
