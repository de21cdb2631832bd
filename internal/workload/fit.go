package workload

import (
	"fmt"
	"slices"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
)

func (r *Resolution) fitOrder(graph *flow.Graph, problems *document.Problems) {
	order, key := r.value("order"), r.value("orderKey")
	switch {
	case r.Order == KeyOrder && r.OrderKey == nil:
		problems.Add(order.pos, "flow %s: order: key needs orderKey, an expression such as body.account", graph.Name)
	case r.Order != KeyOrder && r.OrderKey != nil && (order.Origin == "default" || order.Origin == key.Origin):
		problems.Add(key.pos, "flow %s: orderKey has no effect without order: key", graph.Name)
	case r.Order == QueueOrder && r.level() > 1:
		r.Notes = append(r.Notes, "order: queue lets one instance work at a time; order: key runs different keys in parallel")
	}
}

func (r *Resolution) fitDelivery(graph *flow.Graph, problems *document.Problems) {
	var written []string
	for _, use := range graph.DataSources {
		if use.Writes && !slices.Contains(written, use.Name) {
			written = append(written, use.Name)
		}
	}
	obstacle := ""
	unstable := slices.IndexFunc(graph.Inputs, func(in *flow.Input) bool { return in.Guarantees != nil && !in.Guarantees.StableIdentities })
	switch {
	case len(written) == 0:
		obstacle = "it writes no data source; its outputs carry ids by which repeats can be dropped"
	case unstable >= 0:
		obstacle = fmt.Sprintf("broker %s cannot tell a message that comes again from a new one; it has messageIds: false",
			graph.Inputs[unstable].Broker)
	}

	delivery := r.value("delivery")
	switch {
	case r.Delivery == AtLeastOnce:
	case obstacle == "":
		r.Delivery = ExactlyOnce
		if slices.ContainsFunc(graph.Inputs, mayLackIDs) {
			r.Notes = append(r.Notes,
				"delivery is at least once for an AMQP message that has no id; messageIds: true on the broker backs those out")
		}
	case r.Delivery == ExactlyOnce && !delivery.general:
		problems.Add(delivery.pos, "flow %s cannot have delivery: exactlyOnce: %s", graph.Name, obstacle)
	default:
		r.Delivery, delivery.Origin = AtLeastOnce, "default"
		if len(written) > 0 {
			r.Notes = append(r.Notes, "delivery is at least once: "+obstacle)
		}
	}
	delivery.Value = string(r.Delivery)
}

func mayLackIDs(in *flow.Input) bool { return in.Guarantees != nil && in.Guarantees.SomeUnidentified }

func (r *Resolution) fitGate(graph *flow.Graph, problems *document.Problems) {
	if r.GateLimit == 0 {
		for _, key := range []string{"gate.name", "gate.key", "gate.expiration"} {
			if value := r.value(key); value.Origin != "default" && r.value("gate.limit").Origin == "default" {
				problems.Add(value.pos, "flow %s: the gate needs a limit, as in gate: {limit: 5}", graph.Name)
				return
			}
		}
		return
	}
	if r.imply("commitCount", 1, "gate") {
		r.CommitCount = 1
	}
	instances := r.GateLimit
	if r.GateExpiration > 0 {
		instances++ // to take expired messages away while the gate is full
	}
	r.implyInstances(min(instances, maxInstances), "gate")
}

func (r *Resolution) fitReaders(graph *flow.Graph, problems *document.Problems) {
	for _, input := range graph.Inputs {
		if input.Readers > 1 && r.Ordered(input) {
			problems.Add(input.Pos, "node %s: order holds only with readers: 1", input.Step.Name)
		}
		r.implyInstances(input.Readers, "readers of node "+input.Step.Name)
	}
}

func (r *Resolution) implyInstances(instances int, cause string) {
	if r.Order != QueueOrder && instances > r.level() && r.imply("additionalInstances", instances-1, cause) {
		r.AdditionalInstances = Count(instances - 1)
	}
}

// imply changes a setting's default, and reports whether that is what the flow has.
func (r *Resolution) imply(key string, number int, cause string) bool {
	value := r.value(key)
	if value.Masks == nil {
		value.Value, value.Origin = fmt.Sprint(number), "default, from "+cause
	}
	return value.Masks == nil
}

func (r *Resolution) fitUnits(graph *flow.Graph) {
	if len(graph.Irreversible) == 0 {
		return
	}
	if r.CommitCount > 1 {
		r.Notes = append(r.Notes, fmt.Sprintf("commitCount is 1, not %d: no rollback undoes node %s", r.CommitCount, graph.Irreversible[0]))
	}
	r.CommitCount = 1
	*r.value("commitCount") = Value{Key: "commitCount", Value: "1", Origin: "irreversible node " + graph.Irreversible[0]}
}

// noteIdleSettings names the settings that others leave with nothing to do. They
// are no mistake, since the two may come from different places.
func (r *Resolution) noteIdleSettings(graph *flow.Graph) {
	note := func(key string, idle bool, unless string) {
		if value := r.value(key); idle && value.Masks != nil && !value.general {
			r.Notes = append(r.Notes, key+" has no effect "+unless)
		}
	}
	auto := r.AdditionalInstances == Auto
	note("additionalInstances", r.allotment.unshared && r.level() > 1, "where every input has additional instances of its own")
	note("maxInstances", !auto, "without additionalInstances: auto")
	note("startInstancesWhenFlowStarts", auto && r.StartInstancesWhenFlowStarts, "with additionalInstances: auto, which starts from one")
	note("instanceIdleTimeout", r.precreates(), "with startInstancesWhenFlowStarts")
	note("targetDuration", r.CommitCount != Auto, "without commitCount: auto")
	note("commitInterval", r.CommitCount == 1 && r.CommitInterval > 0, "on units of one")
	note("processingTimeoutAction", r.ProcessingTimeout == 0 && r.ProcessingTimeoutAction != Notify, "without processingTimeoutSec")
	note("tickInterval", r.TickInterval > 0 && !graph.Ticks, "without a node whose state depends on time")

	const pinned = "here: all nodes from the first that uses a database or catches errors stay in one stage"
	layout := layOut(graph, r.Settings)
	shared, spread := countStages(layout, isShared), countStages(layout, func(s flow.Stage) bool { return s.Spread })
	note("threadingModel", depth(layout) == 1 && (r.ThreadingModel == flow.Dedicated || r.ThreadingModel == flow.Dynamic), pinned)
	note("parallelism", r.Parallelism > 1 && spread == 0, "without a stateless node ahead of those that use a database or catch errors")
	note("parallelThreshold", r.Parallelism == 1, "without parallelism")
	note("threads", shared == 0, "without dynamic stages")
	note("elastic", shared == 0, "without dynamic stages")

	if graph.HasPorts() && depth(layout) == 1 {
		r.Notes = append(r.Notes, "threadedPort has no effect without a node ahead of it that can have a stage")
	}
	if r.GateLimit > 0 && r.GateKey != nil && r.value("additionalInstances").Masks == nil && r.Order != QueueOrder {
		r.Notes = append(r.Notes, fmt.Sprintf("all keys of the gate share %d instances; set additionalInstances for several keys to reach the limit at once", r.Instances()))
	}
	for _, input := range graph.Inputs {
		if input.Step.Wired(flow.Expired) && (r.GateLimit == 0 || r.GateExpiration == 0) {
			r.Notes = append(r.Notes, "no message reaches the expired terminal of node "+input.Step.Name+" without gate.expiration")
		}
	}
}
