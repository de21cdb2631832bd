package flowinstance

import (
	"context"
	"slices"

	"github.com/integrationserver/integrationserver/internal/database"
)

// CheckWrites refuses an exactly-once flow whose writes are known not to share the fate of their transactions.
func (p *Plan) CheckWrites(ctx context.Context) error {
	for _, s := range p.sources {
		if !s.writes {
			continue
		}
		if err := s.checkWrites(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) checkWrites(ctx context.Context) error {
	// An older version's instances may hold every connection until they stop. Each transaction is guarded anyway.
	stats := s.Pool().Stats()
	if s.PerInstance() && stats.Active >= stats.MaxSize {
		return nil
	}
	session, err := s.Acquire(ctx)
	if err != nil {
		return err
	}
	defer session.Release()
	return s.guard.Check(ctx, session)
}

// Risks says how the settings of the databases that the flow writes or polls can lose what they have committed.
func (p *Plan) Risks() (risks []string) {
	add := func(s *database.Source) {
		if risk := s.Risk(); risk != "" && !slices.Contains(risks, risk) {
			risks = append(risks, risk)
		}
	}
	for _, s := range p.sources {
		if s.writes {
			add(s.Source)
		}
	}
	for _, input := range p.Graph.Inputs {
		if input.DataSource != "" {
			add(p.Resources.DataSources[input.DataSource])
		}
	}
	return risks
}
