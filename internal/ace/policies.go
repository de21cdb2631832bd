package ace

import (
	"path"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/xmlfile"
)

// ReadPolicies returns the policies of a policy project, or those in the folders of an application.
func ReadPolicies(source bar.Application) (policies []*kit.Policy, problems document.Problems) {
	for _, f := range newRoot(source, false).sorted {
		if !strings.EqualFold(path.Ext(f.path), ".policyxml") {
			continue
		}
		project := source.Name
		if folder := path.Dir(f.path); source.Kind != bar.PolicyProject && folder != "." {
			project = path.Base(folder)
		}
		content, found := xmlfile.Parse(f.pos.File, f.data)
		if problems = append(problems, found...); content == nil {
			continue
		}
		for _, e := range content.Find("policy") {
			policy := &kit.Policy{Project: project, Name: e.Get("policyName"), Type: e.Get("policyType"), Pos: e.Pos}
			if policy.Name == "" || policy.Type == "" {
				problems.Add(e.Pos, "a policy needs a policyName and a policyType")
			}
			for _, child := range e.All("") {
				if text := strings.TrimSpace(child.Text()); text != "" {
					policy.Values = policy.Values.With(document.Field{Key: child.Local(), Pos: child.Pos, Value: document.Text(text, child.Pos)})
				}
			}
			policies = append(policies, policy)
		}
	}
	return policies, problems
}

// CheckShared finds the mistakes in a shared library or a policy project that show without an application.
func CheckShared(source bar.Application) (problems, notes document.Problems) {
	policies, problems := ReadPolicies(source)
	for _, p := range policies {
		switch p.Type {
		case WorkloadPolicy:
			problems = append(problems, checkSettings(settingsOf(p.Values))...)
		case "MQEndpoint", "Kafka", "JDBCProviders", "UserDefined":
		default:
			notes.Add(p.Pos, "policy %s: %s policies are not supported, so it has no effect, and a flow that names it does not run", p.Reference(), p.Type)
		}
	}
	return problems, notes
}

func (a *Application) readPolicies(shared []bar.Application) {
	var defaults config.Defaults
	if _ = document.Decode(nil, &defaults); a.config != nil {
		defaults = a.config.Defaults
	}
	a.Policies.DefaultProject = defaults.PolicyProject
	a.Policies.All, _ = ReadPolicies(a.source)
	problems, notes := CheckShared(a.source)
	a.Problems, a.Notes = append(a.Problems, problems...), append(a.Notes, notes...)
	for _, project := range shared {
		if project.Kind == bar.PolicyProject {
			policies, _ := ReadPolicies(project) // whose mistakes are its own
			a.Policies.All = append(a.Policies.All, policies...)
		}
	}
}

// WorkloadPolicies gives the WorkloadManagement policies as settings, under each name that refers to them.
func (a *Application) WorkloadPolicies() (entries document.Entries[*document.Node]) {
	for _, p := range a.Policies.All {
		for _, name := range slices.Compact([]string{p.Reference(), p.Name}) {
			if a.Policies.Find(WorkloadPolicy, name) == p {
				entries = append(entries, document.Entry[*document.Node]{Key: name, Pos: p.Pos, Value: settingsOf(p.Values)})
			}
		}
	}
	return entries
}
