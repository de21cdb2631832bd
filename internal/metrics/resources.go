package metrics

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/pkg/pool"
)

type queueName struct{ broker, queue string }

func (c *collector) collectQueues(out chan<- prometheus.Metric, status server.Status) {
	backout := map[queueName]bool{}
	for _, f := range status.Flows {
		for _, input := range f.Inputs {
			backout[queueName{input.Broker, input.BackoutQueue}] = true
		}
	}
	for _, q := range status.Queues {
		if !q.Uncounted {
			c.queues.collect(out, q, q.Broker, q.Name, strconv.FormatBool(backout[queueName{q.Broker, q.Name}]))
		}
	}
}

func queueMetrics() group[server.QueueStatus] {
	g := newGroup[server.QueueStatus]("queue", "broker", "queue", "backout")
	g.gauge("messages", "The depth: messages not yet acknowledged", func(q server.QueueStatus) float64 { return float64(q.Depth) })
	g.gauge("held_messages", "Messages delivered and not yet acknowledged", func(q server.QueueStatus) float64 { return float64(q.Held) })
	g.series(prometheus.GaugeValue, "oldest_age_seconds", "Age of the oldest message, or 0 if there is none", nil,
		func(q server.QueueStatus, emit emit) {
			// A broker that does not tell the age gets no series: zero would say that nothing is late.
			switch {
			case q.Depth == 0:
				emit(0)
			case !q.Oldest.IsZero():
				emit(max(0, time.Since(q.Oldest).Seconds()))
			}
		})
	return g
}

type poolFigures struct {
	server.PoolStatus
	totals pool.Stats
}

func poolMetrics() group[poolFigures] {
	g := newGroup[poolFigures]("pool", "pool")
	g.gauge("up", "0 if the pool has no connection and its last attempt at one failed", func(p poolFigures) float64 { return truth(p.Cause == "") })
	g.gauge("max_connections", "The cap", func(p poolFigures) float64 { return float64(p.MaxSize) })
	shared := func(name, help string, read func(poolFigures) int) {
		g.series(prometheus.GaugeValue, name, help, nil, func(p poolFigures, emit emit) {
			if p.ClusterMaxSize > 0 {
				emit(float64(read(p)))
			}
		})
	}
	shared("cluster_max_connections", "The cap over all members, if there is one", func(p poolFigures) int { return p.ClusterMaxSize })
	shared("share_connections", "What this member may open now under the cap over all members", func(p poolFigures) int { return p.Share })
	g.gauge("open_connections", "All that count against the cap", func(p poolFigures) float64 { return float64(p.Open) })
	g.gauge("active_connections", "Connections that are borrowed", func(p poolFigures) float64 { return float64(p.Active) })
	g.gauge("idle_connections", "Connections that are open and not borrowed", func(p poolFigures) float64 { return float64(p.Idle) })
	g.gauge("waiting_borrowers", "Borrowers that wait for a connection", func(p poolFigures) float64 { return float64(p.Waiting) })
	g.counter("acquires_total", "Connections lent", func(p poolFigures) float64 { return float64(p.totals.Acquires) })
	g.counter("wait_seconds_total", "Time in the pool's own queue, which a flow's instances join in turn",
		func(p poolFigures) float64 { return p.totals.WaitTime.Seconds() })
	g.counter("timeouts_total", "Waits that ended at acquireTimeout", func(p poolFigures) float64 { return float64(p.Timeouts) })
	g.counter("connects_total", "Connections opened", func(p poolFigures) float64 { return float64(p.Connects) })
	g.counter("connect_failures_total", "Attempts to connect that failed", func(p poolFigures) float64 { return float64(p.totals.ConnectFailures) })
	return g
}

func brokerMetrics() group[server.BrokerStatus] {
	g := newGroup[server.BrokerStatus]("broker", "broker")
	g.gauge("up", "0 if the broker is away or full, or did not describe its queues in time",
		func(b server.BrokerStatus) float64 { return truth(b.Cause == "") })
	g.gauge("damage_reports", "Reports of a damaged store, or of messages removed unread, that nobody has deleted",
		func(b server.BrokerStatus) float64 { return float64(len(b.Damage)) })
	return g
}

func memoryMetrics() group[memory.BudgetStatus] {
	g := newGroup[memory.BudgetStatus]("memory")
	g.gauge("limit_bytes", "The budget for messages in progress, maxMessageMemory",
		func(m memory.BudgetStatus) float64 { return float64(m.Limit) })
	g.series(prometheus.GaugeValue, "used_bytes", "What units, inputs and caches hold of the budget", []string{"by"},
		func(m memory.BudgetStatus, emit emit) {
			emit(float64(m.Units), "units")
			emit(float64(m.Inputs), "inputs")
			emit(float64(m.Caches), "caches")
		})
	g.gauge("waiting_units", "Units that wait for room in the budget",
		func(m memory.BudgetStatus) float64 { return float64(m.Waiting) })
	g.counter("waits_total", "Waits for room in the budget",
		func(m memory.BudgetStatus) float64 { return float64(m.Waits) })
	return g
}

// clusterMetrics avoids the label cluster, which Prometheus is often set to add by itself.
func clusterMetrics() group[server.Membership] {
	g := newGroup[server.Membership]("cluster", "cluster_name", "member")
	g.gauge("members", "Members that have a lease, as this one last heard", func(m server.Membership) float64 { return float64(m.Members) })
	g.gauge("lease_held", "1 while this member holds its lease", func(m server.Membership) float64 { return truth(m.HoldsLease) })
	return g
}
