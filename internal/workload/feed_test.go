package workload_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

const twoInputs = `nodes:
- {name: a, type: a, queue: A, wires: {out: holdA}}
- {name: b, type: b, queue: B, wires: {out: holdB}}
- {name: holdA, type: holdA, wires: {}}
- {name: holdB, type: holdB}`

func named(name string, t flow.Type) flow.Type {
	t.Name = name
	return t
}

func twoInputTypes(a, b flow.OwnInstances, holdA, holdB *barrier) []flow.Type {
	return []flow.Type{flowtest.OwnInput("a", &a, nil), flowtest.OwnInput("b", &b, nil), named("holdA", holdA.node()), named("holdB", holdB.node())}
}

func TestABacklogNeverTakesAnotherInputsInstance(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		settings string
		held     int32
	}{{"{}", 1}, {"{additionalInstances: 2}", 3}, {"{additionalInstances: auto, maxInstances: 1}", 1}, {"{order: queue}", 1}, {"{gate: {limit: 3}, additionalInstances: 1}", 2}} {
		t.Run(c.settings, func(t *testing.T) {
			rig, a, b := flowtest.NewRig(t), newBarrier(), newBarrier()
			f := start(t, rig, c.settings, twoInputs, twoInputTypes(flow.OwnInstances{}, flow.OwnInstances{}, a, b)...)
			defer a.open()
			rig.Put("A", numbers(1200)...)
			a.await(t, c.held)
			rig.Put("B", numbers(50)...)
			b.await(t, 1)
			b.open()
			awaitEmpty(t, rig, "B")
			if status := f.Status(); status.PeakInstances != int(c.held)+1 || status.Shares[0].Busy != int(c.held) {
				t.Errorf("%+v", status)
			}
			a.open()
			awaitEmpty(t, rig, "A")
		})
	}
}

func TestASeparateInputHasItsOwnInstancesAndNoOthers(t *testing.T) {
	t.Parallel()
	rig, a, b := flowtest.NewRig(t), newBarrier(), newBarrier()
	plan := rig.Plan(twoInputs, twoInputTypes(flow.OwnInstances{Separate: true, Additional: 1}, flow.OwnInstances{}, a, b)...)
	settings := settingsOf(t, plan.Graph, "{additionalInstances: 2, instanceIdleTimeout: 20ms}")
	if n := settings.Instances(); n != 5 {
		t.Errorf("the flow may have %d instances", n)
	}
	f := new(workload.Host).NewFlow(plan, settings)
	defer f.Stop(cancelled())
	f.Start(t.Context())
	rig.Put("A", numbers(100)...)
	a.await(t, 2)
	rig.Put("B", numbers(100)...)
	b.await(t, 3)
	if n := a.inside.Load(); n != 2 {
		t.Errorf("the separate input has %d instances", n)
	}

	if !f.Apply(settingsOf(t, plan.Graph, "{additionalInstances: 2, instanceIdleTimeout: 20ms, a.additionalInstances: 3}")) {
		t.Fatal("the change needs a restart")
	}
	a.await(t, 4)
	a.open()
	b.open()
	awaitEmpty(t, rig, "A")
	awaitEmpty(t, rig, "B")
	testserver.Eventually(t, "one instance is left for each input", func() bool { return f.Status().Instances == 2 })
	if status := f.Status(); status.PeakInstances != 7 || status.Processed != 200 {
		t.Errorf("%+v", status)
	}
}

func TestOneInputKeepsOrderWhileAnotherDoesNot(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var seen []string
	failed := false
	record := flowtest.Func("holdA", nil, func(_ *flow.Context, m *message.Message) error {
		mu.Lock()
		defer mu.Unlock()
		body := bodyOf(m)
		if body == "0" && !failed {
			failed = true
			return errors.New("not yet")
		}
		seen = append(seen, body)
		return nil
	})
	key := func(m *message.Message) (string, error) {
		if bodyOf(m) == "keyless" {
			return "", errors.New("it has no key")
		}
		return "", nil
	}
	rig, b := flowtest.NewRig(t), newBarrier()
	f := start(t, rig, "{additionalInstances: 3, backoutThreshold: 2, commitCount: 1, startInstancesWhenFlowStarts: true}", twoInputs,
		flowtest.OwnInput("a", &flow.OwnInstances{}, key), flowtest.OwnInput("b", &flow.OwnInstances{}, nil), record, named("holdB", b.node()))
	defer b.open()
	rig.Put("A", append(numbers(30), "keyless")...)
	awaitEmpty(t, rig, "A")
	rig.Put("B", numbers(4)...)
	b.await(t, 4)
	mu.Lock()
	defer mu.Unlock()
	if !slices.Equal(seen, numbers(30)) {
		t.Errorf("the order was %v", seen)
	}
	if status := f.Status(); status.BackedOut != 1 || !status.Shares[0].Ordered || status.Shares[1].Ordered {
		t.Errorf("%+v", status)
	}
}

func TestSettingsOfInputs(t *testing.T) {
	t.Parallel()
	separate, constant := &flow.OwnInstances{Separate: true, Additional: 2}, func(*message.Message) (string, error) { return "", nil }
	graph, problems := flowtest.Build(t, twoInputs,
		flowtest.OwnInput("a", separate, constant), flowtest.OwnInput("b", separate, nil), named("holdA", newBarrier().node()), named("holdB", newBarrier().node()))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	for settings, want := range map[string]string{
		"{}":                          "6 instances, ordered true false []",
		"{additionalInstances: 9}":    "6 instances, ordered true false [additionalInstances has no effect",
		"{b.additionalInstances: 0}":  "4 instances",
		"{order: none}":               "ordered false false [order: none takes the place of the order that node a asks for]",
		"{order: queue}":              "ordered true true",
		"{b.additionalInstances: -1}": `b.additionalInstances must be from 0 to 1023, not "-1"`,
		"{additionalInstances: -1}":   `additionalInstances must be auto, or from 0 to 1023, not "-1"`,
		"{commitCount: many}":         `commitCount must be auto, or from 1 to 10000, not "many"`,
	} {
		r, problems := workload.Resolve(graph, workload.Layer{Values: flowtest.YAML(t, settings)})
		got := fmt.Sprint(r.Instances(), " instances, ordered ", r.Ordered(graph.Inputs[0]), r.Ordered(graph.Inputs[1]), r.Notes, problems.Error())
		if !strings.Contains(got, want) {
			t.Errorf("%s: %s", settings, got)
		}
	}
}

func bodyOf(m *message.Message) string {
	data, _ := m.Bytes() // it was read as bytes
	return string(data)
}

func TestAutoFindsInstancesForOneInputOfSeveral(t *testing.T) {
	t.Parallel()
	slow := flowtest.Func("holdA", nil, func(*flow.Context, *message.Message) error {
		time.Sleep(5 * time.Millisecond) // stands for a distant service
		return nil
	})
	rig, b := flowtest.NewRig(t), newBarrier()
	f := start(t, rig, "{additionalInstances: auto, maxInstances: 2, commitCount: 1}", twoInputs, flowtest.OwnInput("a", &flow.OwnInstances{}, nil),
		flowtest.OwnInput("b", &flow.OwnInstances{Separate: true, Additional: 2}, nil), slow, named("holdB", b.node()))
	defer b.open()
	rig.Put("B", numbers(10)...)
	b.await(t, 3)
	rig.Put("A", numbers(2000)...)
	testserver.Eventually(t, "input a has a second instance", func() bool { return f.Status().Shares[0].Busy == 2 })
}
