//go:build unix

package cluster

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// visit deploys a flow that notes when each message begins and ends, by the database's clock.
// It sends messages until each member has had some, and returns how many once all are done.
func (r *rig) visit(workload string) (sent int) {
	r.t.Helper()
	r.db.Exec(r.t, "DELETE FROM visits")
	r.members[0].Write(flowName+".flow.yaml", fmt.Sprintf(`workload: {additionalInstances: 3, %s}
nodes:
  - {name: read, type: queueInput, queue: IN}
  - name: visit
    type: sql
    dataSource: DB
    statement: INSERT INTO visits SELECT :lane, statement_timestamp(), clock_timestamp() FROM pg_sleep(0.03)
    params: {lane: body.lane}
`, workload))
	r.members[0].Run("", "deploy", "books")
	visits := func() int { return int(r.db.Int(r.t, "SELECT count(*) FROM visits")) }
	before := r.sent
	r.await("each member has had its turn", func() bool {
		done := visits()
		must(r.t, r.sendWhile(r.t.Context(), backlog, func() bool { return r.sent-before < done+backlog }))
		sent = r.sent - before
		return sent > 2*backlog && !slices.ContainsFunc(r.members, func(m *member) bool { return m.Flow(flowName).Processed < 5 })
	})
	r.await("all are done", func() bool { return visits() == sent })
	return sent
}

func TestGatesAndRatesHoldAcrossMembers(t *testing.T) {
	t.Parallel()
	// A member that loses its lease on a busy machine would finish its units while another begins.
	r := start(t, setup{undeployed: true, limit: 13, lease: 15 * time.Second})
	r.db.Exec(t, "CREATE TABLE visits (lane INTEGER, began TIMESTAMPTZ, ended TIMESTAMPTZ)")
	mostAtOnce := func(which string) int64 {
		return r.db.Int(t, "SELECT max((SELECT count(*) FROM visits b WHERE "+which+" AND b.began <= a.began AND a.began < b.ended)) FROM visits a")
	}
	if r.visit("gate: {limit: 2}"); mostAtOnce("true") != 2 {
		t.Errorf("%d were in a gate for two", mostAtOnce("true"))
	}
	r.visit("gate: {limit: 1, key: body.lane}")
	if ofOneKey, inAll := mostAtOnce("a.lane = b.lane"), mostAtOnce("true"); ofOneKey != 1 || inAll < 2 {
		t.Errorf("with a gate for one of each key, there were %d of one key at once and %d in all", ofOneKey, inAll)
	}

	const rate, instances = 30, 12 // any one member could exceed the rate, and each instance may be a unit ahead
	sent := r.visit(fmt.Sprint("maximumRateMsgsPerSec: ", rate))
	if allowed := instances + r.db.Int(t, "SELECT ceil(? * extract(epoch FROM max(ended) - min(began))) FROM visits", rate); int64(sent) > allowed {
		t.Errorf("%d messages were done in the time for %d", sent, allowed)
	}
}
