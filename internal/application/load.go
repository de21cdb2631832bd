package application

import (
	"fmt"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/pkg/document"
)

// LoadConfigured reads the applications under a configuration's Deploy section.
func LoadConfigured(cfg *config.Config) ([]bar.Application, document.Problems) {
	var sources []bar.Application
	var problems document.Problems
	for _, path := range cfg.Deploy {
		apps, err := bar.Load(cfg.Locate(path))
		if err != nil {
			problems.Add(path.Pos, "%v", err)
		}
		for _, app := range apps {
			if slices.ContainsFunc(sources, func(other bar.Application) bool { return strings.EqualFold(other.Name, app.Name) }) {
				problems.Add(path.Pos, "application %s is under Deploy twice", app.Name)
			} else {
				sources = append(sources, app)
			}
		}
	}
	return sources, problems
}

// MisspeltEntries warns of entries under Workload and Overrides whose application
// is not one of apps but nearly so. Any other may be for one that is yet to come.
func MisspeltEntries(cfg *config.Config, apps []string) []string {
	var warnings []string
	for _, entry := range slices.Concat(cfg.Workload, cfg.Overrides) {
		name, _, _ := strings.Cut(entry.Key, "/")
		if hint := document.Suggest(name, apps); entry.Key != "*" && !slices.Contains(apps, name) && hint != "" {
			warnings = append(warnings, fmt.Sprintf("%s: this has no effect without an application %q%s", entry.Pos, name, hint))
		}
	}
	return warnings
}
