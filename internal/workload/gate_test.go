package workload_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// doorway is a node that holds each message until one with its body is let through.
type doorway struct {
	gauges map[string]*flowtest.Gauge
	passes map[string]chan error
}

const sales, finance = `"sales"`, `"finance"`

func newDoorway() *doorway {
	return &doorway{
		gauges: map[string]*flowtest.Gauge{sales: {}, finance: {}},
		passes: map[string]chan error{sales: make(chan error), finance: make(chan error)},
	}
}

func (s *doorway) node() flow.Type {
	return flowtest.Relay("hold", flow.Traits{}, func(c *flow.Context, m *message.Message) error {
		data, _ := m.Bytes()
		defer s.gauges[string(data)].Enter()()
		select {
		case err := <-s.passes[string(data)]:
			return err
		case <-c.Context().Done():
			return c.Context().Err()
		}
	})
}

// await waits until so many are inside, and fails if there have ever been more than most.
func (s *doorway) await(t *testing.T, key string, inside, most int) {
	t.Helper()
	testserver.Eventually(t, fmt.Sprint(inside, " of ", key, " are inside"), func() bool { now, _ := s.gauges[key].Read(); return now == inside })
	if _, peak := s.gauges[key].Read(); peak > most {
		t.Fatalf("%d of %s were inside at once", peak, key)
	}
}

// drain lets them through one by one, and sees each place refilled before the next.
func (s *doorway) drain(t *testing.T, key string, count, limit int) {
	t.Helper()
	for left := count; left > 0; left-- {
		s.await(t, key, min(left, limit), limit)
		s.passes[key] <- nil
	}
	s.await(t, key, 0, limit)
}

func times(n int, body string) []string { return slices.Repeat([]string{body}, n) }

func awaitStatus(t *testing.T, f *workload.Flow, what string, cond func(workload.Status) bool) {
	t.Helper()
	testserver.Eventually(t, what, func() bool { return cond(f.Status()) })
}

func TestFortyJobsPassAGateOfFiveAndSoDoesASecondWave(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"{gate: {limit: 5}}", "{gate: {limit: 5}, additionalInstances: 19, startInstancesWhenFlowStarts: true}"} {
		rig, s := flowtest.NewRig(t), newDoorway()
		f := start(t, rig, settings, input+hold, s.node())
		for range 2 {
			rig.Put("IN", times(40, sales)...)
			s.drain(t, sales, 40, 5)
			awaitEmpty(t, rig, "IN")
			awaitStatus(t, f, "no permit is out", func(s workload.Status) bool { return s.Gate.InProgress == 0 })
		}
	}
}

func TestSalesAndFinanceGetFiveEachAndAFullKeyHoldsNoInstance(t *testing.T) {
	t.Parallel()
	rig, s := flowtest.NewRig(t), newDoorway()
	f := start(t, rig, "{gate: {limit: 5, key: body}, additionalInstances: 15}", input+hold, s.node())
	rig.Put("IN", append(times(900, sales), times(20, finance)...)...)
	s.await(t, sales, 5, 5)
	s.await(t, finance, 5, 5)
	awaitStatus(t, f, "the rest wait at the gate", func(s workload.Status) bool {
		return s.Busy == 10 && *s.Gate == workload.GateStatus{Name: "app/test", Limit: 5, InProgress: 10, FullKeys: 2, Waiting: 910}
	})
	s.drain(t, finance, 20, 5)
	s.await(t, sales, 5, 5)
	f.Stop(cancelled())
}

func TestFlowsShareAGateAtTheLowestLimitAndTakeTurns(t *testing.T) {
	t.Parallel()
	rig, s, host := flowtest.NewRig(t), newDoorway(), &workload.Host{}
	first := startOn(t, host, rig, "{gate: {name: tables, limit: 2}}", input+hold, s.node())
	second := startOn(t, host, rig, "{gate: {name: tables, limit: 9}}", strings.Replace(input, "IN", "OTHER", 1)+hold, s.node())
	rig.Put("IN", times(100, sales)...)
	s.await(t, sales, 2, 2)
	rig.Put("OTHER", times(10, finance)...)
	awaitStatus(t, second, "the second flow waits", func(s workload.Status) bool { return s.Gate.Waiting == 10 && s.Gate.Limit == 2 })

	s.passes[sales] <- nil
	s.passes[sales] <- nil
	s.await(t, finance, 1, 1)

	first.Stop(cancelled()) // with a permit out, and messages waiting
	s.drain(t, finance, 10, 9)
}

func TestNoPermitIsLostToAFailureATimeOutOrARestart(t *testing.T) {
	t.Parallel()
	rig, s, host := flowtest.NewRig(t), newDoorway(), &workload.Host{}
	// This one only keeps the gate in being.
	startOn(t, host, rig, "{gate: {name: g, limit: 2}}", strings.Replace(input, "IN", "OTHER", 1))
	f := startOn(t, host, rig, "{gate: {name: g, limit: 2}, processingTimeoutSec: 20ms, processingTimeoutAction: restart}", input+hold, s.node())
	rig.Put("IN", times(12, sales)...)
	awaitStatus(t, f, "units time out", func(s workload.Status) bool { return s.Retries >= 2 })
	f.Stop(cancelled())
	left := int(rig.Queue("IN").Depth)

	startOn(t, host, rig, "{gate: {name: g, limit: 2}}", input+hold, s.node())
	for range 4 {
		s.await(t, sales, 2, 2)
		s.passes[sales] <- errors.New("refused")
	}
	s.drain(t, sales, left-4, 2)
}

func TestTheLimitChangesLive(t *testing.T) {
	t.Parallel()
	rig, s := flowtest.NewRig(t), newDoorway()
	f := start(t, rig, "{gate: {limit: 1}}", input+hold, s.node())
	rig.Put("IN", times(9, sales)...)
	s.await(t, sales, 1, 1)
	graph, _ := flowtest.Build(t, input)
	if f.Apply(settingsOf(t, graph, "{gate: {limit: 4, key: body}}")) || !f.Apply(settingsOf(t, graph, "{gate.limit: 4}")) {
		t.Fatal("a new key takes a restart, and a new limit none")
	}
	s.drain(t, sales, 9, 4)
}

func TestAMessageThatWaitsTooLongExpires(t *testing.T) {
	t.Parallel()
	const wired = `nodes:
- {name: read, type: queueInput, queue: IN, wires: {out: hold, expired: late}}
- {name: late, type: queueOutput, queue: LATE, wires: {}}`
	for _, c := range []struct{ flow, settings, queue string }{
		{input, "", "IN.BACKOUT"}, {wired, "", "LATE"}, {wired, "threadingModel: dedicated", "LATE"},
		{wired, "order: key, orderKey: body", "LATE"},
	} {
		rig, s := flowtest.NewRig(t), newDoorway()
		start(t, rig, "{gate: {limit: 1, expiration: 30ms}, "+c.settings+"}", c.flow+hold, s.node())
		rig.Put("IN", sales)
		s.await(t, sales, 1, 1)
		rig.Put("IN", times(3, finance)...)
		testserver.Eventually(t, "they expire while the gate is still full", func() bool { return rig.Queue(c.queue).Depth == 3 })
		s.drain(t, sales, 1, 1)
		s.await(t, finance, 0, 0)
		awaitEmpty(t, rig, "IN")

		expired, err := rig.Broker.Browse(t.Context(), c.queue, 0, everything)
		if reason := expired[0].Headers.Get(transport.BackoutError); err != nil || c.queue != "LATE" && reason != "expired after 30ms at gate app/test" {
			t.Errorf("the reason is %q, %v", reason, err)
		}
	}
}

func TestAMessageThatIsToBeTriedAgainKeepsNoOtherFromExpiring(t *testing.T) {
	t.Parallel()
	rig, s, host := flowtest.NewRig(t), newDoorway(), &workload.Host{}
	f := startOn(t, host, rig, "{gate: {name: g, limit: 1, expiration: 30ms}, backoutThreshold: 2}", input+hold, s.node())
	other := startOn(t, host, rig, "{gate: {name: g, limit: 1}}", strings.Replace(input, "IN", "OTHER", 1)+hold, s.node())
	rig.Put("IN", finance)
	s.await(t, finance, 1, 1)
	rig.Put("OTHER", sales)
	awaitStatus(t, other, "the other flow is next", func(s workload.Status) bool { return s.Gate.Waiting == 1 })
	s.passes[finance] <- errors.New("refused")
	awaitStatus(t, f, "it is back at the gate", func(s workload.Status) bool { return s.Gate.Waiting == 1 })

	rig.Put("IN", finance)
	awaitStatus(t, f, "the one behind it expires", func(s workload.Status) bool { return s.BackedOut == 1 })
	s.drain(t, sales, 1, 1)
	s.drain(t, finance, 1, 1)
}

func TestAnOutageIsNoWaitAtTheGate(t *testing.T) {
	t.Parallel()
	rig, db := flowtest.NewRig(t), testserver.SQLite(t)
	rig.AddSource("DB", db.URL)
	f := start(t, rig, "{gate: {limit: 1, expiration: 1s}}", input+save)
	rig.Put("IN", numbers(4)...)
	awaitStatus(t, f, "it has been paused for longer than the expiration", func(s workload.Status) bool { return s.Retries >= 9 })
	db.Exec(t, "CREATE TABLE t (id INTEGER)")
	awaitEmpty(t, rig, "IN")
	if rows := db.Int(t, "SELECT count(*) FROM t"); rows != 4 {
		t.Errorf("%d rows; %+v", rows, f.Status())
	}
}

func TestAMessageWithoutAGateKeyIsBackedOut(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	f := start(t, rig, "{gate: {limit: 1, key: body.app}}", input)
	rig.Put("IN", "{", `{"app":1}`)
	awaitStatus(t, f, "one is backed out", func(s workload.Status) bool { return s.BackedOut == 1 && s.Processed == 1 })
}
