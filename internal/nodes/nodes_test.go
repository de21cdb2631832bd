package nodes_test

import (
	"bytes"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

const (
	input = "nodes:\n- {name: read, type: queueInput, queue: IN}\n"
	out   = "\n- {name: out, type: queueOutput, queue: OUT, wires: {}}"
	other = "\n- {name: other, type: queueOutput, queue: OTHER, wires: {}}"
	// report sends on the name of the node that failed.
	report = "\n- {name: report, type: transform, body: vars.error.node}" + other
)

// outputs runs the bodies as one unit, and lists what leaves as "QUEUE body", or "backout node: error".
func outputs(t *testing.T, plan *flowinstance.Plan, bodies ...string) []string {
	t.Helper()
	return outputsOn(t, flowinstance.New(plan), plan, bodies...)
}

func outputsOn(t *testing.T, instance *flowinstance.Instance, plan *flowinstance.Plan, bodies ...string) []string {
	t.Helper()
	jobs := flowtest.Jobs(plan, rand.Text(), bodies...)
	if result := instance.Run(t.Context(), jobs, flowinstance.Policy{BackoutThreshold: 1}); result.Err != nil {
		t.Fatal(result.Err)
	}
	settle(t, jobs)
	return linesOf(jobs)
}

// settle does for the state of nodes what a flow's settler would.
func settle(t *testing.T, jobs []*flowinstance.Job) {
	t.Helper()
	if err := flowinstance.ConfirmState(t.Context(), jobs); err != nil {
		t.Error(err)
	}
}

func linesOf(jobs []*flowinstance.Job) (lines []string) {
	for _, job := range jobs {
		for _, o := range job.Outputs {
			if o.Notes != nil {
				lines = append(lines, "backout "+o.Notes.Get(transport.BackoutNode)+": "+o.Notes.Get(transport.BackoutError))
			} else {
				lines = append(lines, o.Queue+" "+string(o.Data))
			}
		}
	}
	return lines
}

// expect compares lines; one that is wanted with a trailing * need only start so.
func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if prefix, open := strings.CutSuffix(want[i], "*"); open && strings.HasPrefix(got[i], prefix) {
			got[i] = want[i]
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("outputs (-want +got):\n%s", diff)
	}
}

func TestNodes(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	for name, c := range map[string]struct {
		flow     string
		in, want []string
	}{
		"an untouched body keeps its bytes, parsed or not": {
			input + "- {name: f, type: filter, when: body.a > 0}" + out,
			[]string{`{ "a" : 1.50 }`}, []string{`OUT { "a" : 1.50 }`},
		},
		"filter sends false and null to else": {
			input + "- {name: f, type: filter, when: body.ok, wires: {out: out, else: other}}" + out + other,
			[]string{`{"ok":true}`, `{"ok":false}`, `{}`, `{`},
			[]string{`OUT {"ok":true}`, `OTHER {"ok":false}`, `OTHER {}`, "backout f: *"},
		},
		"route takes the first match": {
			input + "- {name: r, type: route, routes: {big: body > 9, some: body > 0}, wires: {big: out, some: other}}" + out + other,
			[]string{"10", "1", "0"}, []string{"OUT 10", "OTHER 1"},
		},
		"route takes all matches, or the default": {
			input + "- {name: r, type: route, mode: all, routes: {a: body > 9, b: body > 0}, wires: {a: out, b: out, default: other}}" + out + other,
			[]string{"10", "0"}, []string{"OUT 10", "OUT 10", "OTHER 0"},
		},
		"transform sets and removes nested fields without touching the original": {
			input + `- {name: fan, type: log, level: debug, wires: {out: [t, other]}}
- {name: t, type: transform, vars: {n: body.a.b + 1, m: vars.n * 2}, set: {a.c: vars.m, x.y: body.a.b}, remove: [a.b, no.such]}` + out +
				"\n- {name: other, type: transform, set: {z: 0}}\n- {name: o2, type: queueOutput, queue: OTHER}",
			[]string{`{"a":{"b":1}}`, `{"a":{"b":1},"x":3}`},
			[]string{`OUT {"a":{"c":4},"x":{"y":1}}`, `OTHER {"a":{"b":1},"z":0}`, "backout t: field x.y: cannot set y inside a number"},
		},
		"transform turns XML into JSON and back": {
			`nodes:
- {name: read, type: queueInput, queue: IN, format: xml, wires: {out: [json, xml]}}
- {name: json, type: transform, format: json, body: {id: 'int(body.order["@id"])', skus: list(body.order.sku)}}` + out + `
- {name: xml, type: transform, body: {receipt: {sku: body.order.sku}}}` + other,
			[]string{`<order id="7"><sku>a&amp;b</sku></order>`},
			[]string{`OUT {"id":7,"skus":["a&b"]}`, "OTHER <receipt><sku>a&amp;b</sku></receipt>"},
		},
		"a raw body passes as it is": {
			"nodes:\n- {name: read, type: queueInput, queue: IN, format: blob}\n- {name: f, type: filter, when: len(body) > 1}" + out,
			[]string{"\x00\xff", "x"}, []string{"OUT \x00\xff"},
		},
		"nested splits keep their own index and parent": {
			input + `- {name: outer, type: split, wires: {out: inner, done: other}}
- {name: inner, type: split, items: body.xs, wires: {out: item, done: after}}
- {name: after, type: transform, body: vars.index, wires: {out: other}}
- {name: item, type: transform, body: [vars.parent.n, vars.index, body]}` + out + other,
			[]string{`[{"n":"a","xs":[5,6]},{"n":"b"}]`, `{"xs":1}`},
			[]string{`OUT ["a",0,5]`, `OUT ["a",1,6]`, "OTHER 0", "OTHER 1", `OTHER [{"n":"a","xs":[5,6]},{"n":"b"}]`, "backout outer: body is an object, not a list*"},
		},
		"a catch undoes the outputs and variables beneath it": {
			input + `- {name: guard, type: tryCatch, wires: {try: set, catch: caught}}
- {name: set, type: transform, vars: {v: 1}}
- {name: early, type: queueOutput, queue: OUT}
- {name: bad, type: filter, when: body > 1}
- {name: stop, type: throw, message: too big, detail: body}
- {name: caught, type: transform, body: [vars.v, vars.error]}` + other,
			[]string{"1", "2"}, []string{"OUT 1", `OTHER [null,{"node":"stop","message":"too big: 2"}]`},
		},
		"failure gets the node's own errors and not those downstream": {
			input + "- {name: t, type: transform, body: 6 / body, wires: {out: stop, failure: report}}\n- {name: stop, type: throw}" + report,
			[]string{"0", "1"}, []string{`OTHER "t"`, "backout stop: rejected"},
		},
		"an input's failure gets malformed bodies, and its catch the rest": {
			"nodes:\n- {name: read, type: queueInput, queue: IN, wires: {out: stop, failure: out, catch: report}}\n- {name: stop, type: throw}" + report + out,
			[]string{"{", "{}"}, []string{"OUT {", `OTHER "stop"`},
		},
		"an error in the catch path fails the message": {
			input + "- {name: g, type: tryCatch, wires: {try: a, catch: b}}\n- {name: a, type: throw}\n- {name: b, type: throw, message: again}",
			[]string{"1"}, []string{"backout b: again"},
		},
		"a header that could break out of its line fails the message": {
			input + "- {name: t, type: transform, headers: {Who: body}}" + out,
			[]string{`"a\r\nEvil: 1"`, `"a"`}, []string{"backout out: *", `OUT "a"`},
		},
	} {
		t.Run(name, func(t *testing.T) { expect(t, outputs(t, rig.Plan(c.flow), c.in...), c.want...) })
	}
}

func TestTransformSetsAndRemovesHeaders(t *testing.T) {
	t.Parallel()
	plan := flowtest.NewRig(t).Plan(input + `
- {name: a, type: transform, headers: {One: body, Two: body + 1}}
- {name: b, type: transform, headers: {One: null, Three: headers.One}}` + out)
	jobs := flowtest.Jobs(plan, "s", "1")
	flowinstance.New(plan).Run(t.Context(), jobs, flowinstance.Policy{})
	if diff := cmp.Diff(map[string][]string{"Two": {"2"}, "Three": {"1"}}, map[string][]string(jobs[0].Outputs[0].Headers)); diff != "" {
		t.Error(diff)
	}
}

func TestLogKeepsMessageTextAsText(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	plan := flowtest.NewRig(t).Plan(input + "- {name: note, type: log, level: warn, message: seen, fields: {level: body.text}}" + out)
	plan.Log = zerolog.New(&log)
	expect(t, outputs(t, plan, `{"text":"a\nb"}`, "{"), `OUT {"text":"a\nb"}`, "OUT {")
	if first, _, _ := strings.Cut(log.String(), "\n"); first != `{"level":"warn","node":"note","fields":{"level":"a\nb"},"message":"seen"}` {
		t.Errorf("logged %s", first)
	}
}

func TestPropertyMistakes(t *testing.T) {
	t.Parallel()
	const insert, sql = "type: insert, dataSource: DB, table: t, columns: {a: 1}", "type: sql, dataSource: DB"
	for node, want := range map[string]string{
		"type: queueOutput, queue: 'A B'":                     "A B",
		"type: transform":                                     "nothing to do",
		"type: transform, set: {a..b: 1}":                     "not a path",
		"type: route, routes: {big: 'true'}":                  "route big is not wired",
		"type: route, routes: {failure: 'true'}":              "is a terminal already",
		"type: tryCatch":                                      "wire both terminals",
		"type: queueInput, queue: Q, backoutQueue: Q":         "circle for ever",
		insert + ", into: x":                                  "into needs returning",
		insert + ", returning: id":                            "returning needs into",
		insert + ", onConflict: update":                       "key",
		sql + ", statement: 'SELECT :sku', params: {skus: 1}": `no value for :sku (did you mean "skus"?)`,
		sql + ", statement: 'DELETE FROM a', result: row":     "returns no rows",
		sql + ", statement: 'SELECT a FROM b', result: count": "select count(*) instead",
		sql + ", statement: 'SELECT 1', params: {a: 1}":       "no parameter :a",
		sql + ", statement: 'DELETE FROM a; DELETE FROM b'":   "statement",
	} {
		if _, problems := flowtest.Build(t, input+"- {name: n, "+node+"}"); !strings.Contains(problems.Error(), want) {
			t.Errorf("%s\ngot:  %v\nwant: %s", node, problems, want)
		}
	}
}
