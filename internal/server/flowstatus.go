package server

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// Standby is the state of a flow that is started in the cluster, and does not run on this member.
const Standby workload.State = "standby"

// ApplicationStatus is a deployed application, shared library or policy project.
type ApplicationStatus struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// State is started, stopped, or failed with a Cause.
	State string `json:"state"`
	Cause string `json:"cause,omitempty"`
}

// FlowStatus is a deployed flow.
type FlowStatus struct {
	Name         string            `json:"name"`
	Delivery     workload.Delivery `json:"delivery"`
	MaxInstances int               `json:"maxInstances"`
	DataSources  []string          `json:"dataSources,omitempty"`
	Inputs       []InputStatus     `json:"inputs"`
	// AtLeastOnce names what a crash can make the flow do twice. Of a flow that is cut, the first element has it.
	AtLeastOnce []string `json:"atLeastOnce,omitempty"`
	// NotRunnable is set on one of ACE's flows that was refused. It is stopped, and Problems say why.
	NotRunnable bool     `json:"notRunnable,omitempty"`
	Problems    []string `json:"problems,omitempty"`
	// Element is set if the flow is cut, of which this is then one part, or needs a member with a tag.
	Element *PlacedElement `json:"element,omitempty"`
	// Waiting lists the queues on which its messages wait for a later time.
	Waiting []WaitingStatus `json:"waiting,omitempty"`
	// CutsPostponed is set on the first element of a flow that has other cuts than it asks for, and says why.
	CutsPostponed string `json:"cutsPostponed,omitempty"`
	workload.Status
}

// Deployed describes the applications and their flows, sorted by name.
func (s *Server) Deployed() ([]ApplicationStatus, []FlowStatus) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	apps, flows := []ApplicationStatus{}, []FlowStatus{}
	secrets := s.resources.Secrets
	for _, name := range slices.Sorted(maps.Keys(s.apps)) {
		app := s.apps[name]
		state := "started"
		switch {
		case app.failure != nil:
			state = "failed"
		case s.state.Applications[name].Stopped:
			state = "stopped"
		}
		kind := [...]string{bar.App: KindApplication, bar.SharedLibrary: KindSharedLibrary, bar.PolicyProject: KindPolicyProject}[app.kind]
		cause := secrets.Text(errorText(app.failure))
		apps = append(apps, ApplicationStatus{Name: name, Kind: kind, State: state, Cause: cause})
		for _, f := range app.flows {
			status := f.status()
			if f.Name == f.whole.Name {
				status.CutsPostponed = s.postponement(f.whole)
			}
			flows = append(flows, status)
		}
		for _, f := range app.refused {
			flows = append(flows, refusedStatus(f))
		}
	}
	for i := range flows { // an input or a service can fail outside any unit
		f := &flows[i]
		f.Cause, f.LastError = secrets.Text(f.Cause), secrets.Text(f.LastError)
		f.Diagnosis.Text = secrets.Text(f.Diagnosis.Text)
	}
	return apps, flows
}

func refusedStatus(f *application.Flow) FlowStatus {
	problems := strings.Split(f.Problems.Err().Error(), "\n")
	text := "Not runnable: " + problems[0]
	if len(problems) > 1 {
		text += fmt.Sprintf(" (and %d more)", len(problems)-1)
	}
	return FlowStatus{
		Name: f.Name, Delivery: cmp.Or(f.Workload.Delivery, workload.AtLeastOnce), Inputs: []InputStatus{}, NotRunnable: true, Problems: problems,
		Status: workload.Status{State: workload.Stopped, Diagnosis: workload.Diagnosis{Condition: workload.Off, Text: text}},
	}
}

func (f *deployedFlow) status() FlowStatus {
	status := FlowStatus{Name: f.Name, Delivery: f.Workload.Delivery, MaxInstances: f.Workload.Instances(), Element: f.placed()}
	if !slices.ContainsFunc(f.Graph.DataSources, func(use flow.DataSourceUse) bool { return use.Writes }) {
		status.Delivery = f.whole.Workload.Delivery // which is decided where the flow writes
	}
	if f.Name == f.whole.Name {
		status.AtLeastOnce = f.whole.AtLeastOnce()
	}
	for _, use := range f.Graph.DataSources {
		status.DataSources = append(status.DataSources, use.Name)
	}
	for _, input := range f.Graph.Inputs {
		status.Inputs = append(status.Inputs, inputStatus(input))
	}
	if f.run != nil {
		status.Status = f.run.Status()
	}
	if status.WithoutID > 0 && status.Delivery == workload.ExactlyOnce {
		status.Delivery = workload.AtLeastOnce
		status.AtLeastOnce = append(status.AtLeastOnce, fmt.Sprintf("messages without an id (%d so far)", status.WithoutID))
	}
	if !f.started {
		status.State, status.Cause, status.Diagnosis = workload.Stopped, "", workload.StoppedDiagnosis()
	}
	if !f.started && f.standing.wanted && !f.standing.runs {
		status.State, status.Diagnosis = Standby, workload.Diagnosis{Condition: workload.Idle, Text: f.standing.whyNotHere()}
		if len(f.standing.members) == 0 {
			status.Diagnosis.Condition = workload.Stuck
		}
	}
	return status
}
