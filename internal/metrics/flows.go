package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// latencyBounds reach to an hour, since latency includes the wait on the queue.
func latencyBounds() []float64 {
	return []float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600}
}

type flowFigures struct {
	server.FlowStatus
	latency workload.LatencyHistogram
}

func (c *collector) collectFlow(out chan<- prometheus.Metric, f server.FlowStatus) {
	// Either call fails only for a flow that was refused, or has just been undeployed.
	latency, err := c.server.LatencyHistogram(f.Name, latencyBounds())
	if err != nil && !f.NotRunnable {
		return
	}
	c.flows.collect(out, flowFigures{f, latency}, f.Name)
	if graph, err := c.server.Graph(f.Name); err == nil && graph.Measured {
		for _, node := range graph.Nodes {
			c.nodes.collect(out, node, f.Name, node.Name, node.Type)
		}
	}
}

func applicationMetrics() group[server.ApplicationStatus] {
	g := newGroup[server.ApplicationStatus]("application", "application")
	g.gauge("failed", "1 if a stored application no longer fits the server, and so has no flows",
		func(a server.ApplicationStatus) float64 { return truth(a.Cause != "") })
	return g
}

func flowMetrics() group[flowFigures] {
	g := newGroup[flowFigures]("flow", "flow")
	g.series(prometheus.GaugeValue, "state", "1 for the present one of starting, running, paused, stopped and standby", []string{"state"},
		func(f flowFigures, emit emit) {
			oneOf(emit, f.State, workload.Starting, workload.Running, workload.Paused, workload.Stopped, server.Standby)
		})
	g.series(prometheus.GaugeValue, "condition", "1 for the present one of idle, healthy, limited, failing, stuck and off", []string{"condition"},
		func(f flowFigures, emit emit) {
			oneOf(emit, f.Diagnosis.Condition, workload.Idle, workload.Healthy, workload.Limited, workload.Failing, workload.Stuck, workload.Off)
		})
	g.gauge("runnable", "0 for one of ACE's flows that was refused", func(f flowFigures) float64 { return truth(!f.NotRunnable) })
	g.series(prometheus.GaugeValue, "input_info", "1 for each queue that the flow reads, to join flows with queues", []string{"broker", "queue"}, inputQueues)

	g.counter("processed_total", "Messages applied", func(f flowFigures) float64 { return float64(f.Processed) })
	g.counter("backed_out_total", "Messages backed out", func(f flowFigures) float64 { return float64(f.BackedOut) })
	g.counter("repeats_total", "Redelivered messages that the ledger kept from running twice", func(f flowFigures) float64 { return float64(f.Repeats) })
	g.counter("deferred_total", "Times that a message left to wait on the broker, for a retry or behind one",
		func(f flowFigures) float64 { return float64(f.Deferred) })
	g.series(prometheus.GaugeValue, "waiting_messages",
		"Messages that wait on a broker for a retry, for order or for a delay", []string{"for"}, waitingMessages)
	g.counter("quarantined_total", "Files that an input could not read to their end", func(f flowFigures) float64 { return float64(f.Quarantined) })
	g.counter("records_total", "Rows written and outputs made", func(f flowFigures) float64 { return float64(f.Records) })
	g.counter("units_total", "Units of work finished", func(f flowFigures) float64 { return float64(f.Units) })
	g.counter("retries_total", "Units that failed through no fault of their messages", func(f flowFigures) float64 { return float64(f.Retries) })
	g.histogram("latency_seconds", "Time from sending to commit of the messages applied", flowLatency)

	g.series(prometheus.GaugeValue, "instances", "Instances that are busy, waiting (for a connection or memory) or idle", []string{"state"},
		func(f flowFigures, emit emit) {
			// The two counts are not taken at the same instant.
			waiting := min(f.WaitingForConnection+f.WaitingForMemory, f.Busy)
			emit(float64(f.Busy-waiting), "busy")
			emit(float64(waiting), "waiting")
			emit(float64(f.Instances-f.Busy), "idle")
		})
	g.gauge("max_instances", "The most instances that the flow may have", func(f flowFigures) float64 { return float64(f.MaxInstances) })
	g.counter("busy_seconds_total", "Time that instances spent on units, without waits for connections", func(f flowFigures) float64 { return f.BusySeconds })
	g.counter("pool_wait_seconds_total", "Time that instances waited for connections", func(f flowFigures) float64 { return f.PoolWaitSeconds })
	return g
}

// flowLatency has every bucket, even for a flow that has not run.
func flowLatency(f flowFigures) (count uint64, sum float64, atMost map[float64]uint64) {
	atMost = map[float64]uint64{}
	for _, bound := range latencyBounds() {
		atMost[bound] = f.latency.AtMost[bound]
	}
	return f.latency.Count, f.latency.Seconds, atMost
}

func waitingMessages(f flowFigures, emit emit) {
	counts := map[string]uint64{server.ForRetry: 0, server.ForOrder: 0, server.ForDelay: 0}
	for _, w := range f.Waiting {
		counts[w.For] += w.Messages
	}
	for reason, count := range counts {
		emit(float64(count), reason)
	}
}

// inputQueues names a queue once, however many of the flow's inputs read it.
func inputQueues(f flowFigures, emit emit) {
	seen := map[queueName]bool{}
	for _, input := range f.Inputs {
		if name := (queueName{input.Broker, input.Queue}); input.Queue != "" && !seen[name] {
			seen[name] = true
			emit(1, input.Broker, input.Queue)
		}
	}
}

func nodeMetrics() group[server.GraphNode] {
	g := newGroup[server.GraphNode]("node", "flow", "node", "type")
	g.counter("messages_total", "Messages that reached the node, again if their unit was run again", func(n server.GraphNode) float64 { return float64(n.Messages) })
	g.counter("errors_total", "Messages that the node failed on", func(n server.GraphNode) float64 { return float64(n.Errors) })
	g.counter("seconds_total", "Time in the node itself, without those that it sends to", func(n server.GraphNode) float64 { return n.Seconds })
	return g
}
