package application

import (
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
		sources = append(sources, apps...)
	}
	return sources, problems
}
