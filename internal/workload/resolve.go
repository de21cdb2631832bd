package workload

import (
	"slices"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
)

// Layer is one place where workload settings can be given.
type Layer struct {
	// Origin names the place for users, as in "flow file".
	Origin string
	Values *document.Node
	// General is set on a layer that serves every flow. A flow that cannot honour
	// one of its values gets the default instead of an error.
	General bool
	// InFlowFile is set on the flow's own layer, whose threadingModel gives way to those of its subflows.
	InFlowFile bool
	// Policies, in place of Values, makes this the layer of the policy that the other layers name. With General, it may be missing.
	Policies *document.Entries[*document.Node]
	// Replaces lists the settings for which the layers beneath it do not count.
	Replaces []string
}

// Resolution is the settings that a flow runs under, and where they came from.
type Resolution struct {
	Settings
	Values []Value
	// Notes tell users where the flow does less than they might expect.
	Notes []string
	// unitNotes are those of them that concern its units of work.
	unitNotes []string
}

// Value is one setting as users see it.
type Value struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Origin string `json:"origin"`
	// Masks is what the setting would be without its origin; nil for a default.
	Masks *Value `json:"masks,omitempty"`

	pos                 document.Position
	general, inFlowFile bool
}

// Resolve takes each setting from the last layer that gives it, and fits the result to a graph.
func Resolve(graph *flow.Graph, layers ...Layer) (Resolution, document.Problems) {
	r, problems := gatherSettings(graph, layers, nil)
	if len(problems) == 0 {
		r.fit(graph, &problems, true)
		r.fitFusion(graph, &problems)
	}
	return r, problems
}

// gatherSettings leaves the omitted settings at their defaults.
func gatherSettings(graph *flow.Graph, layers []Layer, omitted []string) (Resolution, document.Problems) {
	var r Resolution
	for _, key := range document.Describe(&Settings{}) {
		r.Values = append(r.Values, Value{Key: key.Name, Value: key.Default, Origin: "default"})
	}
	r.addInputValues(graph)
	var problems document.Problems
	var merged *document.Node
	for _, layer := range layers {
		merged = r.reset(merged, layer.Replaces)
		if layer.Policies != nil {
			layer = choosePolicy(layer, layers, &problems)
		}
		if layer.Values = flatten(layer.Values, &problems); layer.Values != nil {
			layer.Values = layer.Values.Without(omitted...)
		}
		layer.Values = r.takeInputValues(graph, layer, &problems)
		if found := document.Decode(layer.Values, &Settings{}); len(found) > 0 {
			problems = append(problems, found...)
		} else if layer.Values != nil {
			merged = r.overlay(merged, layer)
		}
	}
	problems = append(problems, document.Decode(merged, &r.Settings)...)
	return r, problems
}

// fit leaves out what concerns units of work if the graph does not run as it is.
func (r *Resolution) fit(graph *flow.Graph, problems *document.Problems, runs bool) {
	r.fitInputs(graph)
	r.fitOrder(graph, problems)
	r.fitGate(graph, problems)
	r.fitReaders(graph, problems)
	r.fitRetries(graph)
	if before := len(r.Notes); runs {
		r.fitDelivery(graph, problems)
		r.fitUnits(graph)
		r.unitNotes = slices.Clone(r.Notes[before:])
	}
	model := r.value("threadingModel")
	r.modelImposed = model.Origin != "default" && !model.inFlowFile
	r.noteIdleSettings(graph)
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
	if !slot.General {
		problems.Add(name.Pos, "server.conf.yaml has no %q under WorkloadPolicies, and no policy project has it%s", name.Text, document.Suggest(name.Text, known))
	}
	return slot
}

func (r *Resolution) overlay(merged *document.Node, layer Layer) *document.Node {
	for _, field := range layer.Values.Fields {
		if field.Value == nil || field.Value.Kind == document.Null {
			continue
		}
		merged = merged.With(field)
		r.record(field, layer)
	}
	return merged
}

func (r *Resolution) record(field document.Field, layer Layer) {
	value := r.value(field.Key)
	given := Value{Key: field.Key, Value: textOf(field.Value), Origin: layer.Origin, pos: field.Value.Pos, general: layer.General, inFlowFile: layer.InFlowFile}
	given.Masks = &Value{Key: value.Key, Value: value.Value, Origin: value.Origin}
	*value = given
}

func (r *Resolution) value(key string) *Value {
	return &r.Values[slices.IndexFunc(r.Values, func(v Value) bool { return v.Key == key })]
}
