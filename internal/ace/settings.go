package ace

import (
	"maps"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/workload"
)

const (
	// WorkloadPolicy is the type of the policies that wlmPolicy can name.
	WorkloadPolicy = "WorkloadManagement"
	coordinated    = "coordinatedTransaction"
)

// flowAttributes are ACE's properties of a whole flow that are no workload settings, each with the values that are supported.
// One with none changes no result.
var flowAttributes = map[string][]string{
	"monitoringProfile": nil, "javaIsolation": nil, "runtimeLibrary": nil, "appDomainName": nil,
	"consumerPolicySet": nil, "consumerPolicySetBindings": nil, "providerPolicySet": nil, "providerPolicySetBindings": nil, // for SOAP nodes alone
	"securityProfileName": {"", "No Security"},
}

// settingsOf spells ACE's values as ours.
func settingsOf(values *document.Node) (settings *document.Node) {
	for _, field := range values.Without().Fields {
		if field.Key == "startMode" {
			field.Value = document.Text(strings.ToLower(field.Value.Text), field.Value.Pos)
		}
		if field.Value.Text != "" {
			settings = settings.With(field)
		}
	}
	return settings
}

func checkSettings(settings *document.Node) document.Problems {
	return new(workload.Settings).Decode(settings)
}

// Settings returns the flow's workload settings: ACE's defaults with what its nodes ask for, and what its archive sets.
func (f *Flow) Settings(graph *flow.Graph) (defaults, overridden *document.Node, problems document.Problems) {
	values := map[string]string{"commitCount": "1", "threadingModel": "manual"}
	maps.Copy(values, f.Companion.Settings)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		defaults = defaults.With(document.Field{Key: key, Pos: f.Definition.Pos, Value: document.Text(values[key], f.Definition.Pos)})
	}
	overridden = settingsOf(f.overridden)
	var isCoordinated bool
	if given := overridden.Get(coordinated); given != nil {
		problems = document.Decode(given, &isCoordinated)
		// With no database to write, there is nothing to coordinate.
		if isCoordinated && overridden.Get("delivery") == nil && slices.ContainsFunc(graph.DataSources, func(use flow.DataSourceUse) bool { return use.Writes }) {
			overridden = overridden.With(document.Field{Key: "delivery", Pos: given.Pos, Value: document.Text(string(workload.ExactlyOnce), given.Pos)})
		}
	}
	return defaults, overridden.Without(coordinated), problems
}
