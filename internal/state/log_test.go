package state_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/state"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/natsjs"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/test/flowtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, logs transport.Logs, count int) *state.Table {
	table := state.NewTable(state.Spec{Name: "table", Count: count})
	must(t, table.Open(t.Context(), state.Homes{Logs: logs}, ""))
	return table
}

// write is one unit that gives keys a value, from its first use to its confirmation.
func write(t *testing.T, table *state.Table, value string, keys ...int) error {
	var work state.Work
	var uses []*state.Use
	overwrite := func(state.Entry) (string, bool) { return value, true }
	for _, key := range keys {
		use, err := table.Update(t, keyOf(table, key), transport.Identity{}, overwrite)
		must(t, err)
		work.Add(use)
		uses = append(uses, use)
	}
	err := work.Save(t.Context(), nil)
	if err == nil {
		work.Commit()
	} else {
		work.Withdraw(t.Context())
	}
	for _, use := range uses {
		use.End(err == nil)
	}
	return errors.Join(err, state.Confirm(t.Context(), uses))
}

func keyOf(table *state.Table, key int) state.Key { return table.Key(fmt.Append(nil, key)) }

func peek(table *state.Table, key int) state.Entry {
	entry := table.Peek(keyOf(table, key), transport.Identity{Source: "another"})
	entry.Time = 0
	return entry
}

// Some keys change all the time and others hardly ever, so compaction has to carry those forward.
func TestALogStaysSmallAndKeepsTheNewestKeys(t *testing.T) {
	t.Parallel()
	const count, hot = 500, 200
	broker, random := flowtest.NewRig(t).Broker, rand.New(rand.NewPCG(1, 2))
	writers, lagging := []*state.Table{open(t, broker, count), open(t, broker, count)}, open(t, broker, count)
	values, order := map[int]string{}, []int{}
	for round := range 200 {
		keys := random.Perm(hot)[:150]
		keys = append(keys, hot+2*round, hot+2*round+1)
		table, value := writers[random.IntN(2)], fmt.Sprint(round)
		err := write(t, table, value, keys...)
		if errors.Is(err, state.ErrStale) {
			err = write(t, table, value, keys...)
		}
		must(t, err)
		for _, key := range keys {
			values[key] = value
			order = append(slices.DeleteFunc(order, func(k int) bool { return k == key }), key)
		}
	}

	for _, table := range slices.Concat(writers, []*state.Table{lagging, open(t, broker, count)}) {
		must(t, table.Refresh(t.Context()))
		for i, key := range order {
			var want state.Entry
			if i >= len(order)-count {
				want = state.Entry{Value: values[key], Status: state.Present}
			}
			if got := peek(table, key); got != want {
				t.Fatalf("key %d has %+v, want %+v", key, got, want)
			}
		}
	}
	size := 0
	for after := uint64(0); ; {
		entries, err := broker.ReadLog(t.Context(), "table", after)
		must(t, err)
		if len(entries) == 0 {
			break
		}
		size, after = size+len(entries[0].Data), entries[0].Position
	}
	if size > 1<<20 {
		t.Errorf("the log has %d bytes, of the 4 MB that were written", size)
	}
}

// losingAnswers stores every entry, and says that it could not.
type losingAnswers struct {
	transport.Logs
	on bool
}

func (l *losingAnswers) AppendLog(ctx context.Context, log string, last uint64, data []byte) (uint64, error) {
	position, err := l.Logs.AppendLog(ctx, log, last, data)
	if l.on && err == nil {
		l.on = false
		return 0, failure.Errorf(failure.Transient, "no answer")
	}
	return position, err
}

func TestAWriteWhoseAnswerWasLostIsWithdrawn(t *testing.T) {
	t.Parallel()
	logs := &losingAnswers{Logs: flowtest.NewRig(t).Broker}
	table := open(t, logs, 10)
	must(t, write(t, table, "old", 1))
	logs.on = true
	if write(t, table, "new", 1, 2) == nil {
		t.Fatal("no answer was lost")
	}
	table = open(t, logs, 10)
	one, two := peek(table, 1), peek(table, 2)
	if one.Value != "old" || one.Status != state.Present || two.Status != state.Absent {
		t.Errorf("the keys have %+v and %+v", one, two)
	}
}

func TestALogThatWasPurgedStartsAgain(t *testing.T) {
	t.Parallel()
	broker := flowtest.NewRig(t).Broker
	table := open(t, broker, 10)
	must(t, write(t, table, "old", 1))
	must(t, broker.TrimLog(t.Context(), "table", 1000))
	must(t, write(t, table, "new", 2))
	if got := peek(open(t, broker, 10), 2); got.Value != "new" {
		t.Errorf("got %+v", got)
	}
}

func TestABrokerThatMayNotCreateTheStreamSaysWhatItNeeds(t *testing.T) {
	t.Parallel()
	broker, err := natsjs.Open(natsjs.Config{Name: "default", StoreDir: t.TempDir(), MaxMessageSize: 1 << 20})
	must(t, err)
	defer broker.Close()
	err = state.NewTable(state.Spec{Name: "table", Count: 1}).Open(t.Context(), state.Homes{Logs: broker}, "")
	if failure.KindOf(err) != failure.Environment || !strings.Contains(fmt.Sprint(err), "$integrationserver.state.*") {
		t.Errorf("got %v", err)
	}
}

// What is stored must stay readable, so these bytes never change.
func TestTheStoredFormOfARecord(t *testing.T) {
	t.Parallel()
	stored, err := hex.DecodeString("02" + "0000000000000007" + "0000000000000009" +
		strings.Repeat("00", 16) + "02" + "6869")
	must(t, err)
	record, rest, err := state.ParseRecord(stored)
	must(t, err)
	want := state.Record{Value: "hi", Stamp: 7, Time: 9, Pending: true}
	if record != want || len(rest) > 0 || !slices.Equal(record.Append(nil), stored) {
		t.Errorf("got %+v", record)
	}
	for length := range stored {
		if _, _, err := state.ParseRecord(stored[:length]); err == nil {
			t.Errorf("%d bytes pass for a record", length)
		}
	}
}
