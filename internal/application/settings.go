package application

import (
	"maps"
	"slices"

	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// LiveOrigin is the origin of a setting that was changed on a running server.
const LiveOrigin = "live change"

// LiveDocument makes a document of live changes, so that they are checked like settings in a file.
func LiveDocument(values map[string]string) *document.Node {
	pos := document.Position{File: LiveOrigin}
	node := &document.Node{Kind: document.Map, Pos: pos}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		node.Fields = append(node.Fields, document.Field{Key: key, Pos: pos, Value: document.Text(values[key], pos)})
	}
	return node
}

// layers lists the sources of a flow's workload settings below live changes, the weakest first.
func (c Compiler) layers(f *Flow) []workload.Layer {
	file := workload.Layer{Origin: "flow file", Values: f.definition.Workload, InFlowFile: true}
	if f.FromACE {
		file.Origin, file.Values = "ACE's default", f.defaults
	}
	archive := workload.Layer{Origin: "archive override", Values: f.archiveOverrides}
	if c.Config == nil {
		return []workload.Layer{file, archive, {Origin: "policy", Policies: &f.policies, General: true}}
	}
	everyFlow := workload.Layer{Origin: `Workload "*"`, General: true}
	thisFlow := workload.Layer{Origin: "Workload " + f.Name}
	for _, entry := range c.Config.Workload {
		switch entry.Key {
		case "*":
			everyFlow.Values = entry.Value
		case f.Name:
			thisFlow.Values = entry.Value
		}
	}
	return []workload.Layer{file, everyFlow, archive, {Origin: "policy", Policies: new(slices.Concat(c.Config.WorkloadPolicies, f.policies))}, thisFlow}
}

// Warnings is what users should know about the incoming flows, though they can run.
func Warnings(cfg *config.Config, present, incoming []*Flow) []string {
	warnings := []string{}
	for _, f := range incoming {
		for _, note := range f.Notes {
			warnings = append(warnings, note.String())
		}
		for _, note := range f.Workload.Notes {
			warnings = append(warnings, f.Name+": "+note)
		}
	}
	return append(warnings, Advise(cfg, present, incoming)...)
}

// AtLeastOnce names what a crash can make the flow do twice.
func (f *Flow) AtLeastOnce() []string {
	if f.Graph == nil {
		return nil
	}
	return f.Graph.AtLeastOnce(f.Workload.Delivery == workload.ExactlyOnce)
}
