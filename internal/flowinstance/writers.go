package flowinstance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/evidence"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance/internal/ledger"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// A flow may write several data sources, which cannot commit as one. A unit claims its messages in each, and they
// commit one after another, upstream first, since a key that one generates is used downstream. The last decides: a
// message is done when that has it, and its outputs are stored there. Each earlier one stores a journal of the
// message's statements. If it has committed and the last has not, the message is run again with that journal in its place.

// journalBroker marks the stored output that is a journal. No broker can have this name.
const journalBroker = "\x00journal"

// findWriters lists the written data sources in the order of their commits.
func (p *Plan) findWriters() {
	for _, use := range p.Graph.DataSourcesUpstreamFirst() {
		i, _ := p.sourceIndex(use.Name) // the plan was made from these names
		if s := p.sources[i]; use.Writes && !slices.Contains(p.writers, s) {
			s.later = len(p.writers) > 0
			p.writers = append(p.writers, s)
		}
	}
}

// lastWriter is the data source whose ledger decides whether a message is done. The flow must write one.
func (p *Plan) lastWriter() *source { return p.writers[len(p.writers)-1] }

// sourceOf is what a source of messages is called in this data source's ledger.
// Two data sources can be one database, where a unit would otherwise wait for its own claim.
func (s *source) sourceOf(name string) string {
	if s.later {
		return name + " into " + s.Name()
	}
	return name
}

// identityOf is what a message is claimed under in this data source's ledger.
func (s *source) identityOf(id transport.Identity) transport.Identity {
	id.Source = s.sourceOf(id.Source)
	return id
}

// toClaim lists the jobs that are not set aside, and that the data source does not have yet.
func (s *source) toClaim(jobs []*Job) []transport.Identity {
	ids := make([]transport.Identity, 0, len(jobs))
	for _, job := range jobs {
		if !job.setAside && job.Outcome == Pending && !job.isWrittenTo(s) {
			ids = append(ids, s.identityOf(job.claim()))
		}
	}
	return ids
}

func (j *Job) isWrittenTo(s *source) bool {
	_, written := j.writtenTo[s]
	return written
}

// partlyWritten adds to a job's failure the data sources that have it already, since those cannot be undone.
func (j *Job) partlyWritten(err error) error {
	if len(j.writtenTo) == 0 {
		return err
	}
	var names []string
	for s := range maps.Keys(j.writtenTo) {
		names = append(names, s.Name())
	}
	slices.Sort(names)
	node, reason := j.placeOf(err)
	return &flow.Error{Node: node, Err: fmt.Errorf("the message is written to %s already, but %w", strings.Join(names, " and "), reason)}
}

// openJournals gives the current job a journal for each data source that commits before the last.
func (u *unit) openJournals() error {
	job := u.current
	if !u.exactlyOnce || len(u.plan.writers) < 2 {
		return nil
	}
	job.journals = map[string]*database.Journal{}
	for _, s := range u.plan.writers[:len(u.plan.writers)-1] {
		journal := database.NewJournal()
		if encoded, written := job.writtenTo[s]; written {
			var err error
			if journal, err = database.ReplayJournal(encoded); err != nil {
				return err
			}
		}
		job.journals[s.Name()] = journal
	}
	return nil
}

// journal is nil unless the current job's statements on a data source are recorded or replayed.
func (u *unit) journal(dataSource string, by *flow.Step, statement string) *database.Journal {
	if u.current.journals == nil {
		return nil
	}
	return u.current.journals[dataSource].At(by.Name + " " + statement)
}

func (j *Job) finishJournals() error {
	for _, journal := range j.journals {
		if err := journal.Finish(); err != nil {
			return err
		}
	}
	return nil
}

// storeOutputs puts in a ledger what it takes to finish the unit's jobs after a crash.
func (u *unit) storeOutputs(ctx context.Context, s *source) error {
	session := u.connections.sessions[s.index]
	var entries []ledger.Entry
	for _, job := range u.jobs {
		if job.setAside || job.isWrittenTo(s) {
			continue
		}
		id, outputs := s.identityOf(job.claim()), job.Outputs
		if job.unclaimed {
			if err := s.ledger.Unclaim(ctx, session, id); err != nil {
				return err
			}
			continue
		}
		// A job that leaves has written nothing, so any ledger can finish it.
		if s != u.plan.lastWriter() && job.runs() {
			encoded, err := job.journals[s.Name()].Encode()
			if err != nil {
				return err
			}
			outputs = []flow.Output{{Broker: journalBroker, Outgoing: transport.Outgoing{Data: encoded}}}
		}
		if len(outputs) > 0 {
			entries = append(entries, ledger.Entry{ID: id, Outputs: outputs})
		}
	}
	return s.ledger.Hold(ctx, session, entries, u.claimedAt)
}

// deferredSite is the constraints that wait for the commit. Unlike the commit itself, they can be rehearsed.
var deferredSite = evidence.Site{Operation: "deferred constraints"}

type deferredError struct{ error }

func (e deferredError) Unwrap() error { return e.error }

func (u *unit) checkDeferred(ctx context.Context) error {
	for _, s := range u.plan.writers {
		if err := u.connections.sessions[s.index].CheckDeferred(ctx); err != nil {
			return deferredError{err}
		}
	}
	if u.wroteAny {
		u.notePassed(deferredSite)
	}
	return nil
}

// commitWriters commits the written data sources in turn.
func (u *unit) commitWriters(ctx context.Context) error {
	writers := u.plan.writers
	// Once the first has committed, a refusal by another comes too late.
	if len(writers) > 1 || u.plan.Evidence.Watching() {
		if err := u.checkDeferred(ctx); err != nil {
			return err
		}
	}
	for i, s := range writers {
		err := u.connections.sessions[s.index].Commit(ctx)
		if err == nil {
			continue
		}
		u.doubt(err)
		if len(writers) > 1 && (i > 0 || failure.KindOf(err) != failure.Own) {
			for _, job := range u.jobs {
				job.halfCommitted = true
			}
			u.plan.ReportDoubt()
		}
		return err
	}
	return nil
}

// finishRepeats gives the jobs that are done their stored outputs, and notes which of the others are partly
// written. It counts both.
func (r *run) finishRepeats(ctx context.Context, jobs []*Job) (found int, err error) {
	for _, s := range slices.Backward(r.plan.writers) {
		session, err := r.unit.connections.get(ctx, s.index)
		if err != nil {
			return 0, err
		}
		stored, err := s.ledger.Find(ctx, session, s.toClaim(jobs))
		r.unit.connections.release(ctx) // units borrow in another order
		if err != nil {
			return 0, err
		}
		found += len(stored)
		for _, job := range jobs {
			if outputs, claimed := stored[s.identityOf(job.claim())]; claimed {
				r.takeStored(job, s, outputs)
			}
		}
	}
	return found, nil
}

// takeStored acts on what a ledger has of a job. A claim without a journal is that of a job that is done.
func (r *run) takeStored(job *Job, s *source, outputs []flow.Output) {
	if job.reusesID() {
		r.backOutReused(job)
		return
	}
	if len(outputs) == 1 && outputs[0].Broker == journalBroker {
		if s != r.plan.lastWriter() {
			if job.writtenTo == nil {
				job.writtenTo = map[*source][]byte{}
			}
			job.writtenTo[s], job.halfCommitted = outputs[0].Data, true
			if !job.follows() {
				job.deferral = nil // it would come back as a new message
			}
			return
		}
		outputs = nil // the flow has since stopped writing the others
	}
	job.Outcome, job.Outputs = Repeated, outputs
	if job.BlocksKey() {
		r.setAsideBehind(job)
	}
}
