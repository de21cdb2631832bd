//go:build unix

package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

const (
	// badEvery is how many messages hold one that the table refuses.
	badEvery = 25
	// backlog is how far a feed keeps ahead of the table.
	backlog = 40
	// lanes is how many values of the order key there are.
	lanes = 4
)

func isBad(id int) bool { return id%badEvery == 0 }

func (r *rig) prepareDatabase() {
	serial := map[string]string{"postgres": "BIGSERIAL", "mysql": "BIGINT AUTO_INCREMENT"}[r.db.Product]
	r.db.Exec(r.t, "CREATE TABLE entries (arrival "+serial+" PRIMARY KEY, id INTEGER, qty INTEGER CHECK (qty > 0))")
	r.allowConnections(r.limit)
}

// allowConnections has the database itself refuse any more, however briefly they would be open.
func (r *rig) allowConnections(most int) {
	statement := map[string]string{"postgres": "ALTER ROLE %s CONNECTION LIMIT %d", "mysql": "ALTER USER %s WITH MAX_USER_CONNECTIONS %d"}[r.db.Product]
	r.db.Exec(r.t, fmt.Sprintf(statement, r.db.User, most))
}

// refusal returns a line of a member's log that tells of a connection beyond the cap, or "".
func (r *rig) refusal() string {
	for _, m := range r.members {
		for line := range strings.Lines(m.Log()) {
			if strings.Contains(line, "too many connections") || strings.Contains(line, "max_user_connections") {
				return m.name + ": " + line
			}
		}
	}
	return ""
}

func (r *rig) rows() int { return int(r.db.Int(r.t, "SELECT count(*) FROM entries")) }

// send returns once the next message is stored.
func (r *rig) send(ctx context.Context) error {
	r.sent++
	return r.publish(ctx, r.sent)
}

// sendWhile returns once all that it sent is stored. Only a single sender keeps the ids in order.
func (r *rig) sendWhile(ctx context.Context, senders int, more func() bool) error {
	sending, ctx := errgroup.WithContext(ctx)
	sending.SetLimit(senders)
	for ctx.Err() == nil && more() {
		r.sent++
		id := r.sent
		sending.Go(func() error { return r.publish(ctx, id) })
	}
	return sending.Wait()
}

func (r *rig) publish(ctx context.Context, id int) error {
	qty := 1
	if isBad(id) {
		qty = -1
	}
	return insist(ctx, func(ctx context.Context) error {
		_, err := r.js.Publish(ctx, inputQueue, fmt.Appendf(nil, `{"id":%d,"lane":%d,"qty":%d}`, id, id%lanes, qty), jetstream.WithMsgID(strconv.Itoa(id)))
		return err
	})
}

// A feed keeps a backlog on the input queue, and counts the sessions of the members all the while.
type feed struct {
	*rig
	// peak is the most sessions that the database has listed.
	peak    atomic.Int64
	running errgroup.Group
	ending  atomic.Bool
}

// feed sends messages in the order of their ids. On a busy machine the members can keep up with that.
func (r *rig) feed() *feed { return r.feedBy(1) }

// flood gives up the order, so that the members always want all the connections there are.
func (r *rig) flood() *feed { return r.feedBy(backlog) }

func (r *rig) feedBy(senders int) *feed {
	f, ctx := &feed{rig: r}, r.t.Context()
	repeat := func(pause time.Duration, step func() error) {
		f.running.Go(func() (err error) {
			for ; err == nil && !f.ending.Load(); time.Sleep(pause) {
				err = step()
			}
			return err
		})
	}
	repeat(100*time.Millisecond, func() error {
		var rows int
		if err := r.db.Admin.GetContext(ctx, &rows, "SELECT count(*) FROM entries"); err != nil {
			return err
		}
		return r.sendWhile(ctx, senders, func() bool { return r.sent-r.sent/badEvery < rows+backlog })
	})
	repeat(50*time.Millisecond, func() error {
		sessions, err := r.db.CountSessions(ctx)
		f.peak.Store(max(f.peak.Load(), sessions))
		return err
	})
	r.t.Cleanup(func() { _ = f.running.Wait() }) // balance reports its error
	return f
}

func (f *feed) awaitProgress() {
	f.t.Helper()
	before := f.rows()
	f.await("more rows are stored", func() bool { return f.rows() > before+backlog/4 })
}

// balance ends the feed, and fails unless each message is in exactly one place and the cap has held.
// It returns the ids in the table and on the output queue, in their order there.
func (f *feed) balance() (rows, outputs []int) {
	f.t.Helper()
	f.ending.Store(true)
	must(f.t, f.running.Wait())
	for _, queue := range f.withCuts(inputQueue) {
		f.await(queue+" is empty", func() bool { return f.depth(queue) == 0 })
	}
	if f.retryDelay != "" {
		f.await("nothing waits", f.nothingWaits)
	}
	must(f.t, f.db.Admin.Select(&rows, "SELECT id FROM entries ORDER BY arrival"))
	outputs = f.ids(outputQueue)

	type places struct{ rows, outputs, backouts int }
	found := make([]places, f.sent+1)
	for _, id := range rows {
		found[id].rows++
	}
	for _, id := range outputs {
		found[id].outputs++
	}
	for _, id := range f.ids(backoutQueue) {
		found[id].backouts++
	}
	var faults []string
	for id := 1; id <= f.sent; id++ {
		want := places{rows: 1, outputs: 1}
		if isBad(id) {
			want = places{backouts: 1}
		}
		if found[id] != want {
			faults = append(faults, fmt.Sprintf("%d has %+v", id, found[id]))
		}
	}
	if len(faults) > 0 {
		f.t.Errorf("%d of %d messages do not balance: %s", len(faults), f.sent, strings.Join(faults[:min(len(faults), 10)], ", "))
	}
	if refusal := f.refusal(); refusal != "" || f.peak.Load() > int64(f.limit) {
		f.t.Errorf("the cap of %d did not hold: at most %d sessions were seen. %s", f.limit, f.peak.Load(), refusal)
	}
	f.t.Logf("%d messages, %d rows, at most %d of %d sessions", f.sent, len(rows), f.peak.Load(), f.limit)
	return rows, outputs
}

func (r *rig) ids(queue string) (ids []int) {
	r.t.Helper()
	for _, each := range r.withCuts(queue) {
		for _, message := range r.read(each) {
			var body struct{ ID int }
			must(r.t, json.Unmarshal(withoutCutLine(message), &body))
			ids = append(ids, body.ID)
		}
	}
	return ids
}

// balanceInOrder is balance for a flow that keeps order within each of so many lanes.
func (f *feed) balanceInOrder(lanes int) {
	f.t.Helper()
	rows, outputs := f.balance()
	for what, ids := range map[string][]int{"stored": rows, "confirmed": outputs} {
		last := make([]int, lanes)
		for _, id := range ids {
			if last[id%lanes] > id {
				f.t.Errorf("message %d was %s before message %d", last[id%lanes], what, id)
				break
			}
			last[id%lanes] = id
		}
	}
}
