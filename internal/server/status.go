package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/workload"
)

const (
	// inspectTime bounds the part of a status that has to ask a broker.
	inspectTime = 2 * time.Second
	// backlogAge is how long a queue's oldest message must have waited for its flow to count as behind.
	backlogAge = 2 * time.Second
)

// Status is a server at one moment.
type Status struct {
	StartedAt time.Time `json:"startedAt"`
	// CPUSeconds is what the whole process has used, an embedded broker included.
	CPUSeconds     float64             `json:"cpuSeconds"`
	MaxMessageSize int                 `json:"maxMessageSize"`
	Memory         memory.BudgetStatus `json:"memory"`
	Applications   []ApplicationStatus `json:"applications"`
	Flows          []FlowStatus        `json:"flows"`
	Queues         []QueueStatus       `json:"queues"`
	Pools          []PoolStatus        `json:"pools"`
	Brokers        []BrokerStatus      `json:"brokers"`
	// Cluster has every member. All else is about this one.
	Cluster *ClusterStatus `json:"cluster,omitempty"`
}

// The kinds of [ApplicationStatus].
const (
	KindApplication   = "application"
	KindSharedLibrary = "sharedLibrary"
	KindPolicyProject = "policyProject"
)

// QueueStatus is a queue on a broker.
type QueueStatus struct {
	Name   string `json:"name"`
	Broker string `json:"broker"`
	// Depth counts the messages not yet acknowledged; Held, those of them that have been delivered.
	Depth uint64 `json:"depth"`
	Held  uint64 `json:"held"`
	// First is the position of the oldest of them, and Last the newest position used so far.
	First  uint64    `json:"first"`
	Last   uint64    `json:"last"`
	Oldest time.Time `json:"oldest,omitzero"`
	// Uncounted is set, and nothing else known, if the broker does not say how many messages wait.
	Uncounted bool `json:"uncounted,omitempty"`
}

// PoolStatus is a data source and its pool.
type PoolStatus struct {
	Name    string `json:"name"`
	URL     string `json:"url"`
	MaxSize int    `json:"maxSize"`
	// Open counts all that count against the cap, and Peak is the most that it has been.
	Open      int    `json:"open"`
	Peak      int    `json:"peak"`
	Active    int    `json:"active"`
	Idle      int    `json:"idle"`
	Abandoned int    `json:"abandoned"`
	Waiting   int    `json:"waiting"`
	Connects  int64  `json:"connects"`
	Timeouts  int64  `json:"timeouts"`
	Cause     string `json:"cause,omitempty"`
	// ClusterMaxSize is the cap over all members, if there is one, and Share what this member may open under it.
	ClusterMaxSize int `json:"clusterMaxSize,omitempty"`
	Share          int `json:"share,omitempty"`
}

// BrokerStatus is a broker, and why it cannot be used if that is so.
type BrokerStatus struct {
	Name  string `json:"name"`
	URL   string `json:"url,omitempty"`
	Cause string `json:"cause,omitempty"`
	// Damage is what an embedded broker has found wrong with its store, and what Kafka has removed unread.
	Damage []transport.Damage `json:"damage,omitempty"`
}

// Status describes the whole server, and the members of its cluster.
func (s *Server) Status(ctx context.Context) Status {
	cluster := make(chan *ClusterStatus)
	go func() { cluster <- s.Cluster(ctx) }()
	status := s.OwnStatus(ctx)
	status.Cluster = <-cluster
	return status
}

// OwnStatus asks no other member. It leaves out the queues of a broker that does not answer.
func (s *Server) OwnStatus(ctx context.Context) Status {
	status := Status{StartedAt: s.startedAt, CPUSeconds: cpuTime().Seconds(), MaxMessageSize: s.MaxMessageSize(), Queues: []QueueStatus{}, Pools: s.Pools()}
	status.Applications, status.Flows = s.Deployed()
	status.Memory = s.resources.Memory.Status()
	ctx, cancel := context.WithTimeout(ctx, inspectTime)
	defer cancel()
	// Side by side, so that a silent broker does not use up the time of the others.
	status.Brokers = make([]BrokerStatus, len(s.cfg.Brokers))
	queues := make([][]QueueStatus, len(s.cfg.Brokers))
	var group sync.WaitGroup
	for i, entry := range s.cfg.Brokers {
		group.Go(func() { status.Brokers[i], queues[i] = s.brokerStatus(ctx, entry.Key) })
	}
	group.Wait()
	status.Queues = append(status.Queues, slices.Concat(queues...)...)
	s.addWaiting(&status)
	status.diagnoseBacklogs()
	return status
}

// diagnoseBacklogs corrects flows that seem to keep up, since they see only what they have read.
func (s *Status) diagnoseBacklogs() {
	backlogs := map[[2]string]QueueStatus{}
	for _, q := range s.Queues {
		if q.Depth > 2*q.Held && !q.Oldest.IsZero() && time.Since(q.Oldest) > backlogAge {
			backlogs[[2]string{q.Broker, q.Name}] = q
		}
	}
	for i := range s.Flows {
		f := &s.Flows[i]
		for _, input := range f.Inputs {
			if q, behind := backlogs[[2]string{input.Broker, input.Queue}]; behind && f.Diagnosis.Condition == workload.Healthy {
				f.Diagnosis = workload.Diagnosis{Condition: workload.Limited, Node: input.Node, Text: fmt.Sprintf(
					"Messages wait on %s, where there are %d: instances take them as fast as broker %s delivers.", q.Name, q.Depth, q.Broker)}
			}
		}
	}
}

func (s *Server) brokerStatus(ctx context.Context, name string) (BrokerStatus, []QueueStatus) {
	var queues []QueueStatus
	broker := s.resources.Brokers[name]
	err := broker.Health()
	if inspector, ok := broker.(transport.Inspector); ok && err == nil {
		var states []transport.QueueState
		states, err = inspector.Queues(ctx)
		for _, state := range states {
			queues = append(queues, queueStatus(name, state))
		}
	}
	status := BrokerStatus{Name: name, URL: s.addresses[name], Cause: errorText(err)}
	if keeper, ok := broker.(transport.StoreKeeper); ok {
		status.Cause = cmp.Or(status.Cause, errorText(keeper.StoreFull()))
	}
	if reporter, ok := broker.(transport.DamageReporter); ok {
		status.Damage = reporter.Damage()
	}
	return status, queues
}

func queueStatus(broker string, q transport.QueueState) QueueStatus {
	return QueueStatus{Name: q.Name, Broker: broker, Depth: q.Depth, Held: q.Held, First: q.First, Last: q.Last, Oldest: q.Oldest}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// Pools describes the data sources.
func (s *Server) Pools() []PoolStatus {
	pools := []PoolStatus{}
	s.mu.RLock()
	entries, sources := s.dataSources()
	s.mu.RUnlock()
	for _, entry := range entries {
		source := sources[entry.Key]
		stats := source.Pool().Stats()
		pools = append(pools, PoolStatus{
			Name: entry.Key, URL: database.Redact(entry.Value.URL), MaxSize: stats.MaxSize, Open: stats.Open, Peak: stats.Peak,
			Active: stats.Active, Idle: stats.Idle, Abandoned: stats.Abandoned, Waiting: stats.Waiting + s.waitingFor(source),
			Connects: stats.Connects, Timeouts: stats.Timeouts, Cause: errorText(source.Health()),
		})
		if limit := entry.Value.ClusterMaxSize; limit != nil {
			pools[len(pools)-1].ClusterMaxSize, pools[len(pools)-1].Share = *limit, stats.Cap
		}
	}
	return pools
}

// waitingFor counts the instances that wait their turn to join a pool's own queue.
func (s *Server) waitingFor(source *database.Source) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	waiting := 0
	for _, app := range s.apps {
		for _, f := range app.flows {
			waiting += f.plan.WaitingTheirTurn(source)
		}
	}
	return waiting
}
