// Package metrics shows a server's status to Prometheus. It counts nothing
// itself: a scrape reads the figures that the server keeps anyway.
package metrics

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/server"
)

// Handler serves the metrics of one server.
func Handler(s *server.Server) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		newCollector(s),
		collectors.NewBuildInfoCollector(),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	// One series that cannot be made must not hide the rest. Registry counts such failures.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, Registry: registry})
}

type collector struct {
	server       *server.Server
	applications group[server.ApplicationStatus]
	flows        group[flowFigures]
	nodes        group[server.GraphNode]
	queues       group[server.QueueStatus]
	pools        group[poolFigures]
	brokers      group[server.BrokerStatus]
	cluster      group[server.Membership]
	memory       group[memory.BudgetStatus]
}

func newCollector(s *server.Server) *collector {
	return &collector{
		s, applicationMetrics(), flowMetrics(), nodeMetrics(), queueMetrics(), poolMetrics(), brokerMetrics(),
		clusterMetrics(), memoryMetrics(),
	}
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	c.applications.describe(out)
	c.flows.describe(out)
	c.nodes.describe(out)
	c.queues.describe(out)
	c.pools.describe(out)
	c.brokers.describe(out)
	c.cluster.describe(out)
	c.memory.describe(out)
}

// Collect asks no database and no other member, and OwnStatus bounds its own wait for the brokers.
func (c *collector) Collect(out chan<- prometheus.Metric) {
	status := c.server.OwnStatus(context.Background())
	for _, app := range status.Applications {
		c.applications.collect(out, app, app.Name)
	}
	for _, f := range status.Flows {
		c.collectFlow(out, f)
	}
	c.collectQueues(out, status)
	c.memory.collect(out, status.Memory)
	for _, p := range status.Pools {
		if source := c.server.DataSource(p.Name); source != nil { // a policy's may just have been closed
			c.pools.collect(out, poolFigures{p, source.Pool().Stats()}, p.Name)
		}
	}
	for _, b := range status.Brokers {
		c.brokers.collect(out, b, b.Name)
	}
	if m, joined := c.server.Membership(); joined {
		c.cluster.collect(out, m, m.Cluster, m.Member)
	}
}
