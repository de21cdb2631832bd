//go:build unix

package cluster

import (
	"testing"

	"github.com/integrationserver/integrationserver/test/testserver"
)

// Each fault lasts until the others have taken over and got on, and is then mended.

func (f *feed) kill(m *member) {
	m.Kill()
	f.goOnWithout(m)
	m.Start()
}

func (f *feed) freeze(m *member) {
	thaw := m.freeze()
	f.goOnWithout(m)
	thaw()
}

func (f *feed) restart(m *member) {
	m.Stop()
	f.goOnWithout(m)
	m.Start()
}

func (f *feed) goOnWithout(m *member) {
	f.t.Helper()
	f.awaitMembers(f.others(m)...)
	f.awaitProgress()
}

func (f *feed) killAll() {
	for _, m := range f.members {
		m.Kill()
	}
	f.launch(f.members...)
}

func (f *feed) killNATS(node *testserver.NATSNode) {
	node.Kill()
	f.outlastBacklog()
	node.Start(f.t)
}

func (f *feed) freezeNATS(node *testserver.NATSNode) {
	defer node.Freeze()()
	f.outlastBacklog()
}

func (f *feed) restartNATS(node *testserver.NATSNode) {
	node.Stop(f.t)
	f.outlastBacklog()
	node.Start(f.t)
}

// outlastBacklog waits for more rows than the members can have read ahead, which proves that the broker works.
func (f *feed) outlastBacklog() {
	f.t.Helper()
	before := f.rows()
	f.await("messages get through the broker", func() bool { return f.rows() > before+backlog })
}

func TestBooksBalanceThroughFaultsOfMembers(t *testing.T) {
	t.Parallel()
	f := start(t, setup{}).feed()
	strike := func(fault func(*member), m *member) {
		f.awaitWork(f.members...)
		fault(m)
		f.awaitMembers(f.members...)
	}
	strike(f.kill, f.members[0])
	strike(f.freeze, f.members[1])
	for _, m := range f.members {
		strike(f.restart, m)
	}
	f.awaitWork(f.members...)
	f.balance()
}

// The server that is struck leads the bucket, the queues and the consumer.
func TestBooksBalanceThroughAFreezeOfNATS(t *testing.T) {
	t.Parallel()
	f := start(t, setup{}).feed()
	f.awaitWork(f.members...)
	f.freezeNATS(f.leadAll(f.nats.Nodes[0]))
	f.awaitMembers(f.members...)
	f.awaitWork(f.members...)
	f.balance()
}

func TestBooksBalanceAndChangesAreMadeWithoutANATSServer(t *testing.T) {
	t.Parallel()
	f := start(t, setup{}).feed()
	f.awaitWork(f.members...)
	f.leadAll(f.nats.Nodes[0]).Kill()
	f.members[0].Run("", "deploy", "books")
	f.add().Start()
	f.outlastBacklog()
	f.awaitWork(f.members...)
	f.balance()
}

func TestOrderHoldsAcrossFailovers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		workload string
		lanes    int
	}{"queue": {"order: queue", 1}, "key": {"order: key, orderKey: body.lane, additionalInstances: 3", lanes}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Only a rewind can bring back what a lost member held.
			f := start(t, setup{workload: c.workload, ackWait: endless}).feed()
			for _, strike := range []func(*member){f.kill, f.freeze, f.restart} {
				strike(f.worker(flowName, f.members...))
				f.awaitMembers(f.members...)
			}
			f.balanceInOrder(c.lanes)
		})
	}
}

func TestOrderHoldsAcrossTheLossOfANATSServer(t *testing.T) {
	t.Parallel()
	f := start(t, setup{workload: "order: queue", ackWait: endless}).feed()
	f.awaitProgress()
	f.killNATS(f.leadAll(f.nats.Nodes[0]))
	f.balanceInOrder(1)
}

// An idle member has a pull open, which the broker would still serve after that member is replaced.
func TestAFrozenMemberSwallowsNothingOfAnOrderedFlow(t *testing.T) {
	t.Parallel()
	r := start(t, setup{workload: "order: queue", ackWait: endless})
	frozen := r.holder(flowName, r.members...)
	must(t, r.send(t.Context()))
	r.await("the first message is done", func() bool { return r.depth(inputQueue) == 0 })
	frozen.freeze()
	r.holder(flowName, r.others(frozen)...)
	must(t, r.send(t.Context()))
	r.await("the second message is done", func() bool { return r.rows() == 2 })
}
