package server

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/workload"
)

type deployedApp struct {
	name  string
	kind  bar.Kind
	sort  Sort
	flows []*deployedFlow
	// refused are those of ACE's flows that cannot run.
	refused []*application.Flow
	notes   document.Problems
	// uses names its shared libraries, and policies is those that it saw.
	uses     []string
	policies kit.Policies
	// source is kept only of a shared library or a policy project.
	source bar.Application
	// abandoned are the queues of cuts that the version before it read, and it does not.
	abandoned []string
	// strandedRetries tells of messages that wait for a retry by an input that it no longer has.
	strandedRetries []string
	// failure is why a stored application no longer fits the server. It then has no flows.
	failure error
}

func newDeployedApp(source bar.Application, compiled *application.Application) *deployedApp {
	app := &deployedApp{name: source.Name, kind: source.Kind, sort: sortOf(source), notes: compiled.Notes, uses: compiled.Uses, policies: compiled.Policies}
	if source.Kind != bar.App {
		app.source = source
	}
	for _, f := range compiled.Flows {
		app.flows = append(app.flows, &deployedFlow{Flow: f, whole: f})
	}
	return app
}

// notRunnable is the answer to anything that is asked of a refused flow.
func notRunnable(f *application.Flow) error {
	return fmt.Errorf("%s is not runnable:\n%s", f.Name, f.Problems.Err().Error())
}

// deployedFlow is what runs: a whole flow, or one element of it.
type deployedFlow struct {
	*application.Flow
	whole *application.Flow
	plan  *flowinstance.Plan
	// arrivalNotes tell what became of the live changes when this version was deployed or restored.
	arrivalNotes []string
	// run is the current run, or the last one, whose counts are still of interest.
	run     *workload.Flow
	started bool
	// standing is set in a cluster, unless the flow is stopped there.
	standing standing
	// finished is set on one that stopped because its inputs were at their end.
	finished bool
}

func (f *deployedFlow) shortName() string { return shortName(f.whole.Name) }

// find resolves APP or APP/FLOW. For APP, the flow is nil. The caller holds a lock.
func (s *Server) find(target string) (*deployedApp, *deployedFlow, error) {
	appName, _, namesFlow := strings.Cut(target, "/")
	app := s.apps[appName]
	if app == nil {
		return nil, nil, notFound("no application %q is deployed%s", appName, document.Suggest(appName, slices.Sorted(maps.Keys(s.apps))))
	}
	if !namesFlow {
		return app, nil, nil
	}
	var names []string
	for _, f := range app.flows {
		if f.Name == target {
			return app, f, nil
		}
		names = append(names, f.Name)
	}
	for _, f := range app.refused {
		if f.Name == target {
			return nil, nil, notRunnable(f)
		}
	}
	return nil, nil, notFound("no flow %q is deployed%s", target, document.Suggest(target, names))
}

// Has returns a *NotFoundError unless APP or APP/FLOW is deployed.
func (s *Server) Has(target string) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, _, err := s.find(target)
	if missing, ok := errors.AsType[*NotFoundError](err); ok {
		return missing
	}
	return nil
}
