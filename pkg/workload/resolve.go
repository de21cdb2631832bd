package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/pkg/document"
	"github.com/integrationserver/integrationserver/pkg/flow"
)

// Layer is one place where workload settings can be given.
type Layer struct {
	// Origin names the place for users, as in "flow file".
	Origin string
	Values *document.Node
	// General is set on a layer that serves every flow. A flow that cannot honour
	// one of its values gets the default instead of an error.
	General bool
	// Policies, in place of Values, makes this the layer of the policy that the other layers name.
	Policies *document.Entries[*document.Node]
}

// Resolution is the settings that a flow runs under, and where they came from.
type Resolution struct {
	Settings
	Values []Value
	// Notes tell users where the flow does less than they might expect.
	Notes []string
}

// Value is one setting as users see it.
type Value struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Origin string `json:"origin"`
	// Masks is what the setting would be without its origin; nil for a default.
	Masks *Value `json:"masks,omitempty"`

	pos     document.Position
	general bool
}

// Resolve takes each setting from the last layer that gives it, and fits the result to a graph.
func Resolve(graph *flow.Graph, layers ...Layer) (Resolution, document.Problems) {
	var r Resolution
	for _, key := range document.Describe(&Settings{}) {
		r.Values = append(r.Values, Value{Key: key.Name, Value: key.Default, Origin: "default"})
	}
	var problems document.Problems
	var merged *document.Node
	for _, layer := range layers {
		if layer.Policies != nil {
			layer = choosePolicy(layer, layers, &problems)
		}
		if found := document.Decode(layer.Values, &Settings{}); len(found) > 0 {
			problems = append(problems, found...)
		} else if layer.Values != nil {
			merged = r.overlay(merged, layer)
		}
	}
	if problems = append(problems, document.Decode(merged, &r.Settings)...); len(problems) > 0 {
		return r, problems
	}
	r.fitOrder(graph, &problems)
	r.fitDelivery(graph, &problems)
	r.fitUnits(graph)
	r.noteIdleSettings()
	return r, problems
}

func choosePolicy(slot Layer, layers []Layer, problems *document.Problems) Layer {
	var name *document.Node
	for _, layer := range layers {
		if given := layer.Values.Get("wlmPolicy"); given != nil && given.Kind == document.Scalar {
			name = given
		}
	}
	if name == nil || name.Text == "" {
		return slot
	}
	var known []string
	for _, policy := range *slot.Policies {
		if policy.Key == name.Text {
			return Layer{Origin: slot.Origin + " " + policy.Key, Values: policy.Value}
		}
		known = append(known, policy.Key)
	}
	problems.Add(name.Pos, "server.conf.yaml has no %q under WorkloadPolicies%s", name.Text, document.Suggest(name.Text, known))
	return slot
}

func (r *Resolution) overlay(merged *document.Node, layer Layer) *document.Node {
	for _, field := range layer.Values.Fields {
		if field.Value == nil || field.Value.Kind == document.Null {
			continue
		}
		merged = merged.With(field)
		value := r.value(field.Key)
		given := Value{Key: field.Key, Value: field.Value.Text, Origin: layer.Origin, pos: field.Value.Pos, general: layer.General}
		given.Masks = &Value{Key: value.Key, Value: value.Value, Origin: value.Origin}
		*value = given
	}
	return merged
}

func (r *Resolution) value(key string) *Value {
	return &r.Values[slices.IndexFunc(r.Values, func(v Value) bool { return v.Key == key })]
}

func (r *Resolution) fitOrder(graph *flow.Graph, problems *document.Problems) {
	order, key := r.value("order"), r.value("orderKey")
	switch {
	case r.Order == KeyOrder && r.OrderKey == nil:
		problems.Add(order.pos, "flow %s: order: key needs orderKey, an expression such as body.account", graph.Name)
	case r.Order != KeyOrder && r.OrderKey != nil && (order.Origin == "default" || order.Origin == key.Origin):
		problems.Add(key.pos, "flow %s: orderKey has no effect without order: key", graph.Name)
	case r.Order == QueueOrder && r.Instances() > 1:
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
	switch {
	case len(written) == 0:
		obstacle = "it writes no data source; its outputs carry ids that let the broker drop repeats"
	case len(written) > 1:
		obstacle = fmt.Sprintf("it writes %s, which cannot commit as one; use a flow for each, with a queue between them",
			strings.Join(written, " and "))
	}

	delivery := r.value("delivery")
	switch {
	case r.Delivery == AtLeastOnce:
	case obstacle == "":
		r.Delivery = ExactlyOnce
	case r.Delivery == ExactlyOnce && !delivery.general:
		problems.Add(delivery.pos, "flow %s cannot have delivery: exactlyOnce: %s", graph.Name, obstacle)
	default:
		r.Delivery, delivery.Origin = AtLeastOnce, "default"
		if len(written) > 1 {
			r.Notes = append(r.Notes, "delivery is at least once: "+obstacle)
		}
	}
	delivery.Value = string(r.Delivery)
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
func (r *Resolution) noteIdleSettings() {
	note := func(key string, idle bool, unless string) {
		if value := r.value(key); idle && value.Origin != "default" && !value.general {
			r.Notes = append(r.Notes, key+" has no effect "+unless)
		}
	}
	auto := r.AdditionalInstances == Auto
	note("maxInstances", !auto, "without additionalInstances: auto")
	note("startInstancesWhenFlowStarts", auto && r.StartInstancesWhenFlowStarts, "with additionalInstances: auto, which starts from one")
	note("instanceIdleTimeout", r.precreates(), "with startInstancesWhenFlowStarts")
	note("targetDuration", r.CommitCount != Auto, "without commitCount: auto")
	note("commitInterval", r.CommitCount == 1 && r.CommitInterval > 0, "on units of one")
	note("processingTimeoutAction", r.ProcessingTimeout == 0 && r.ProcessingTimeoutAction != Notify, "without processingTimeoutSec")
}
