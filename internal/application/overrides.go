package application

import (
	"strings"

	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/pkg/document"
	"github.com/integrationserver/integrationserver/pkg/flow"
)

// applyArchiveOverrides takes FLOW#node.property and FLOW#workloadSetting from META-INF/broker.xml.
func (a *Application) applyArchiveOverrides(source bar.Application) {
	overrides, problems := source.Overrides()
	a.Problems = append(a.Problems, problems...)
	for _, o := range overrides {
		name, target, namesFlow := strings.Cut(o.URI, "#")
		value := document.Text(o.Value, o.Pos)
		if !namesFlow { // a setting of the application, such as startMode, is one of each flow that lacks its own
			for _, f := range a.Flows {
				if f.archiveOverrides.Get(name) == nil {
					f.archiveOverrides = f.archiveOverrides.With(document.Field{Key: name, Pos: o.Pos, Value: value})
				}
			}
			continue
		}
		f := a.find(name, o.Pos)
		switch {
		case f == nil:
		case strings.Contains(target, "."):
			f.override(target, o.Pos, value)
		default:
			f.archiveOverrides = f.archiveOverrides.With(document.Field{Key: target, Pos: o.Pos, Value: value})
		}
	}
}

// applyServerOverrides takes the application's entries under Overrides, and checks those under Workload.
func (a *Application) applyServerOverrides(cfg *config.Config) {
	for _, entry := range cfg.Overrides {
		if rest, ours := strings.CutPrefix(entry.Key, a.Name+"/"); ours {
			name, target, _ := strings.Cut(rest, "#")
			if f := a.find(name, entry.Pos); f != nil {
				f.override(target, entry.Pos, entry.Value)
			}
		}
	}
	for _, entry := range cfg.Workload {
		if name, ours := strings.CutPrefix(entry.Key, a.Name+"/"); ours {
			a.find(name, entry.Pos)
		}
	}
}

// find returns the flow that an override names, or reports that there is none.
func (a *Application) find(name string, pos document.Position) *Flow {
	f := a.flow(name)
	if f == nil {
		names := make([]string, len(a.Flows))
		for i, f := range a.Flows {
			names[i] = strings.TrimPrefix(f.Name, a.Name+"/")
		}
		a.Problems.Add(pos, "application %s has no flow %q%s", a.Name, name, document.Suggest(name, names))
	}
	return f
}

// override sets node.property, or one entry of a map as node.property.key. Building
// the flow then checks the value like any other, and reports it at pos.
func (f *Flow) override(target string, pos document.Position, value *document.Node) {
	// Node names can hold dots, so the longest that fits wins.
	var node *flow.NodeDefinition
	var names []string
	for i := range f.definition.Nodes {
		candidate := &f.definition.Nodes[i]
		names = append(names, candidate.Name)
		if strings.HasPrefix(target, candidate.Name+".") && (node == nil || len(candidate.Name) > len(node.Name)) {
			node = candidate
		}
	}
	if node == nil {
		if len(names) > 0 { // otherwise the file could not be read, which is reported
			name, _, _ := strings.Cut(target, ".")
			f.Problems.Add(pos, "flow %s has no node %q%s", f.Name, name, document.Suggest(name, names))
		}
		return
	}
	property, key, nested := strings.Cut(target[len(node.Name)+1:], ".")
	if nested {
		entries := node.Properties.Get(property)
		if entries.Get(key) == nil {
			f.Problems.Add(pos, "node %s of flow %s has no %q under %s", node.Name, f.Name, key, property)
			return
		}
		value = entries.With(document.Field{Key: key, Pos: pos, Value: value})
	}
	node.Properties = node.Properties.With(document.Field{Key: property, Pos: pos, Value: value})
}
