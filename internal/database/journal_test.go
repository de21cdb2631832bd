package database

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestAJournalAnswersAsTheDatabaseDid(t *testing.T) {
	each(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, price DECIMAL(9,2), day DATE, note TEXT)")
		s := acquire(t, openSource(t, Config{URL: db.URL}))
		var err error
		type outcome struct {
			Table   Table
			Changed int64
			State   string
			Kind    failure.Kind
		}
		run := func(journal *Journal, text string) (o outcome) {
			statement, _ := ParsePositional(text)
			s.Journal = journal.At(text)
			o.Table, o.Changed, err = s.Run(t.Context(), statement, nil, Options{})
			if err != nil {
				o.State, _ = s.ErrorCode(err)
				o.Kind = failure.KindOf(err)
			}
			return o
		}
		const insert, query = "INSERT INTO t VALUES (1, 2.50, '2026-01-31', NULL)", "SELECT * FROM t"
		runAll := func(j *Journal) []outcome {
			return []outcome{run(j, query), run(j, insert), run(j, insert), run(j, query)}
		}

		recording := NewJournal()
		first := runAll(recording)
		encoded, _ := recording.Encode()
		db.Exec(t, "DELETE FROM t")
		replay, _ := ReplayJournal(encoded)
		if replay.Finish() == nil {
			t.Error("a run that leaves a write out passes for the first")
		}
		if diff := cmp.Diff(first, runAll(replay), cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(Table{})); diff != "" {
			t.Errorf("(-recorded +replayed):\n%s", diff)
		}
		if replay.Finish() != nil || first[2].State == "" || len(first[3].Table.Rows) != 1 {
			t.Errorf("the run gave %+v, and ended with %v", first, replay.Finish())
		}
		if run(replay, insert); err == nil || db.Int(t, "SELECT count(*) FROM t") > 0 {
			t.Error("the replay has written, or has let a further write pass")
		}
	})
}
