package nodes_test

import (
	"testing"

	"github.com/integrationserver/integrationserver/test/flowtest"
)

func TestSubflowsAreReusedNestedAndLeftByTheirTerminals(t *testing.T) {
	t.Parallel()
	plan := flowtest.NewRig(t).Plan(input + `- {name: small, type: subflow, subflow: check, wires: {out: double, refused: other}}
- {name: double, type: subflow, subflow: add, properties: {sum.body: body * 2}}
- {name: large, type: subflow, subflow: check, properties: {test.when: body > 10, plus.sum.body: body + 100}}` + out + other + `
=== check
terminals: [refused]
nodes:
- {name: test, type: filter, when: body < 10, wires: {out: plus, else: refused}}
- {name: plus, type: subflow, subflow: add}
=== add
nodes:
- {name: sum, type: transform, body: body + 1}`)
	expect(t, outputs(t, plan, "7", "1", "50", `"x"`), "OUT 116", "OTHER 50", "backout small.test: *")
}

func TestAnErrorIsNotSwallowedByATerminalThatTheUseLeavesUnwired(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	const subflows = `
=== fails
terminals: [bad]
nodes: [{name: stop, type: throw, wires: {failure: bad}}]
=== catches
terminals: [bad]
nodes: [{name: guard, type: tryCatch, wires: {try: stop, catch: bad}}, {name: stop, type: throw}]
=== nests
terminals: [worse]
nodes: [{name: in, type: subflow, subflow: fails, wires: {bad: worse}}]
=== ignores
nodes: [{name: stop, type: throw, wires: {failure: out}}]`
	for use, want := range map[string][]string{
		"fails}":                                {"backout use.stop: *"},
		"catches}":                              {"backout use.stop: *"},
		"nests}":                                {"backout use.in.stop: *"},
		"nests, wires: {worse: other}}" + other: {"OTHER 1"},
		"ignores}":                              nil,
	} {
		expect(t, outputs(t, rig.Plan(input+"- {name: use, type: subflow, subflow: "+use+subflows), "1"), want...)
	}
}
