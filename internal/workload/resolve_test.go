package workload_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/test/flowtest"
)

func TestEachSettingComesFromItsHighestLayer(t *testing.T) {
	t.Parallel()
	graph, _ := flowtest.Build(t, input+save)
	r, problems := workload.Resolve(graph,
		workload.Layer{Origin: "low", Values: flowtest.YAML(t, "{additionalInstances: 1, commitCount: 5, backoutThreshold: 2}")},
		workload.Layer{Origin: "absent"},
		workload.Layer{Origin: "high", Values: flowtest.YAML(t, "{additionalInstances: 7, backoutThreshold: null}")},
	)
	if len(problems) > 0 || r.Instances() != 8 || r.CommitCount != 5 || r.BackoutThreshold != 2 || r.Delivery != workload.ExactlyOnce {
		t.Errorf("%+v, %v", r.Settings, problems)
	}
	if v := r.Values[0]; v.Origin != "high" || v.Masks.Origin != "low" || v.Masks.Value != "1" {
		t.Errorf("additionalInstances is %+v", v)
	}
}

func TestSettingsMustFitTheFlow(t *testing.T) {
	t.Parallel()
	const second = "\n- {name: two, type: insert, dataSource: OTHER, table: t, columns: {id: 1}}"
	const lookup = "\n- {name: look, type: sql, dataSource: OTHER, statement: SELECT id FROM t, into: rows}"
	const immediate = "\n- {name: now, type: queueOutput, queue: OUT, immediate: true}"
	for _, c := range []struct {
		nodes, settings string
		general         bool
		want            string
	}{
		{save + lookup, "{}", false, "delivery exactlyOnce"},
		{save, "delivery: atLeastOnce", false, "delivery atLeastOnce"},
		{lookup, "{}", false, "delivery atLeastOnce"},
		{save + second, "{}", false, "delivery exactlyOnce"},
		{save + second, "delivery: exactlyOnce", false, "delivery exactlyOnce"},
		{lookup, "delivery: exactlyOnce", false, "it writes no data source"},
		{lookup, "delivery: exactlyOnce", true, "delivery atLeastOnce"},
		{save + immediate, "commitCount: 50", false, "commitCount 1, notes [commitCount is 1, not 50"},
		{save, "order: key", false, "needs orderKey"},
		{save, "orderKey: body.id", false, "no effect without order: key"},
		{save, "commitCount: 0", false, "from 1 to 10000"},
		{save, "commitCount: many", false, "commitCount must be auto, or from 1"},
		{save, "additionalInstances: 1024", false, "1023"},
		{save, "additionalInstance: 1", false, `did you mean "additionalInstances"`},
	} {
		graph, _ := flowtest.Build(t, input+c.nodes)
		r, problems := workload.Resolve(graph, workload.Layer{Origin: "test", Values: flowtest.YAML(t, c.settings), General: c.general})
		got := problems.Error()
		if len(problems) == 0 {
			got = fmt.Sprintf("delivery %s, commitCount %v, notes %v", r.Delivery, r.CommitCount, r.Notes)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s\ngot:  %s\nwant: %s", c.settings, got, c.want)
		}
	}
}
