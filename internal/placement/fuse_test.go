package placement_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/placement"
	"github.com/integrationserver/integrationserver/internal/transport"
)

// kinds are the short forms of nodes in these tests.
var kinds = strings.NewReplacer(
	"IN", "type: queueInput, queue: Q",
	"HTTP", "type: httpInput, path: /a",
	"PASS", "type: filter, when: 'true'",
	"SET", "type: transform, vars: {a: 1}",
	"OUT", "type: queueOutput, queue: R",
	"SAVE2", "type: insert, dataSource: OTHER, table: t, columns: {a: 1}",
	"SAVE", "type: insert, dataSource: DB, table: t, columns: {a: 1}",
	"READ", "type: sql, dataSource: DB, statement: SELECT 1 FROM t",
	"ESQL", "type: compute, module: M",
	"SUB", "type: subflow, subflow: sub",
	"ALONE", "placement: {isolate: true}",
)

// nodeList writes out nodes that are given as "NAME KIND, properties; NAME KIND".
func nodeList(nodes string) string {
	var text strings.Builder
	for node := range strings.SplitSeq(nodes, "; ") {
		name, rest, _ := strings.Cut(node, " ")
		fmt.Fprintf(&text, "  - {name: %s, %s}\n", name, kinds.Replace(rest))
	}
	return "nodes:\n" + text.String()
}

var compiler = application.Compiler{Types: application.NodeTypes()}

// compile makes the flow app/f. The nodes of the subflow sub may follow its own, after " | ".
func compile(workload, nodes string) *application.Flow {
	nodes, sub, has := strings.Cut(nodes, " | ")
	if !has {
		sub = "x PASS; y PASS"
	}
	return compiler.Compile(bar.Application{Name: "app", Files: map[string][]byte{
		"f.flow.yaml":        []byte("workload: {" + workload + "}\n" + nodeList(nodes)),
		"sub.subflow.yaml":   []byte("terminals: [side]\n" + nodeList(sub)),
		"inner.subflow.yaml": []byte(nodeList("z PASS")),
		"m.esql":             []byte("CREATE COMPUTE MODULE M CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN RETURN TRUE; END; END MODULE;"),
	}}).Flows[0]
}

// outline gives the nodes of each element, with its number of queues if that is several, and its tags.
func outline(plan *placement.Plan) string {
	var elements []string
	for _, e := range plan.Elements {
		text := strings.Join(e.Nodes, " ")
		if len(e.Queues) > 1 {
			text += fmt.Sprint(" x", len(e.Queues))
		}
		for _, tag := range e.Tags {
			text += " #" + tag
		}
		elements = append(elements, text)
	}
	return strings.Join(elements, " | ")
}

const (
	legacy = "fusionScheme: legacy"
	region = "i IN; a PASS; s SUB, parallel: {width: 3}; o OUT"
)

func manual(count int) string {
	return fmt.Sprint("fusionScheme: manual, fusionTargetPeCount: ", count)
}

func TestWhereFlowsAreCut(t *testing.T) {
	for _, c := range []struct{ name, workload, nodes, want, uncut string }{
		{"nothing asks", "", "i IN; a PASS; o OUT", "i a o", ""},
		{"isolate", "", "i IN; a PASS; b PASS, ALONE; c PASS; o OUT", "i a | b | c o", ""},
		{"isolate a subflow", "", "i IN; s SUB, ALONE; o OUT", "i | s.x s.y | o", ""},
		{"isolate in a subflow", "", "i IN; s SUB; o OUT | x PASS, ALONE; y PASS", "i | s.x | s.y o", ""},
		{"exlocate", "", "i IN, placement: {exlocate: e}; a PASS; b PASS, placement: {exlocate: e}; o OUT", "i a | b o", ""},
		{"one tag needs no cut", "", "i IN; a SAVE, placement: {tag: db}", "i a #db", ""},
		{"two tags", "", "i IN, placement: {tag: dmz}; a PASS; b SAVE, placement: {tag: db}", "i a #dmz | b #db", ""},
		{"two tags in a transaction", "", "i IN; a SAVE, placement: {tag: x}; b SAVE, placement: {tag: y}", "i a b #x #y", ""},
		{"the tag of a subflow", legacy, "i IN; s SUB, placement: {tag: t}; o OUT", "i | s.x #t | s.y #t | o", ""},
		{"legacy", legacy, "i IN; a PASS; o OUT", "i | a | o", ""},
		{"colocate takes what is between", legacy, "i IN; a PASS, placement: {colocate: c}; b PASS; c PASS, placement: {colocate: c}; o OUT", "i | a b c | o", "colocated as c"},
		{"manual", manual(2), "i IN; a PASS; b PASS; o OUT", "i a | b o", ""},
		{"manual, too many", manual(9), "i IN; a SAVE; b SAVE", "i | a b", "share a transaction"},
		{"manual, too few", manual(1), "i IN; a PASS, ALONE", "i | a", ""},
		{"a transaction", legacy, "i IN; a READ; b PASS; c SAVE; o OUT", "i | a b c | o", "nodes a and c share a transaction on data source DB"},
		{"a transaction on branches", legacy, "i IN; f PASS, wires: {out: [a, b]}; a SAVE, wires: {}; b SAVE", "i | f a b", "share a transaction"},
		{"only reading", legacy, "i IN; a READ; b READ", "i | a | b", ""},
		{"two data sources", legacy, "i IN; a SAVE; b SAVE2", "i | a | b", ""},
		{"catch", legacy, "i IN; t type: tryCatch, wires: {try: a, catch: c}; a PASS; o OUT, wires: {}; c OUT", "i | t a o | c", "node t catches errors"},
		{"failure", legacy, "i IN; a PASS, wires: {out: o, failure: e}; o OUT, wires: {}; e OUT", "i | a | o | e", ""},
		{"failure to code", legacy, "i IN; a PASS, wires: {failure: e}; e ESQL", "i | a e", "may look into the errors"},
		{"a reply", legacy, "i HTTP; a PASS; r type: httpReply", "i a r", "answers"},
		{"a request without one", legacy, "i HTTP; a SAVE", "i a", "answers with the outcome"},
		{"a request, cut on purpose", "", "i HTTP; r type: httpReply; a SAVE, ALONE", "i r | a", ""},
		{"split", legacy, "i IN; s type: split; o OUT", "i | s | o", ""},
		{"split before a write", legacy, "i IN; s type: split; a SAVE", "i | s a", "in one transaction"},
		{"split, cut on purpose", "", "i IN; s type: split; a SAVE, ALONE", "i s | a", ""},
		{"split with done", legacy, "i IN; s type: split, wires: {out: a, done: b}; a OUT, wires: {}; b OUT", "i | s a b", "is done"},
		{"shared variables", legacy, "i IN; s type: split; a SET; o OUT", "i | s a | o", "share the variables"},
		{"ESQL", legacy, "i IN; a PASS; e ESQL; o OUT", "i | a | e o", "may wait for the outcome"},
		{"a capped subflow", legacy, "i IN; s SUB, concurrentTasks: 2; o OUT", "i | s.x s.y | o", "concurrentTasks"},
		{"branches that meet", legacy, "i IN; f PASS, wires: {out: [a, b]}; a PASS, wires: {out: o}; b PASS; o OUT", "i | f | a | b | o", ""},
		{"branches in order", legacy + ", order: queue", "i IN; f PASS, wires: {out: [a, b]}; a PASS, wires: {out: o}; b PASS; o OUT", "i | f a b o", "keeps an order"},
		{"a side exit", legacy, "i IN; s SUB, wires: {side: e, out: o}; o OUT, wires: {}; e OUT | x PASS, wires: {out: y, failure: side}; y PASS", "i | s.x | s.y | o | e", ""},
		{"an open side exit", legacy, "i IN; s SUB; o OUT | x PASS; y PASS, wires: {out: out, failure: side}", "i | s.x | s.y | o", ""},
		{"two inputs", legacy, "i IN, wires: {out: o}; j IN; o OUT", "j i | o", ""},
		{"a region", "", region, "i a | s.x s.y o x3", ""},
		{"channelExlocation", "fusionType: channelExlocation", region, "i a | s.x s.y o | s.x s.y o | s.x s.y o", ""},
		{"channelIsolation", "fusionType: channelIsolation", region, "i a | s.x s.y | s.x s.y | s.x s.y | o", ""},
		{"a region under legacy", legacy, region, "i | a | s.x s.y | s.x s.y | s.x s.y | o", "runs whole on one member"},
		{"a region under manual", manual(3), region, "i a | s.x s.y o | s.x s.y o x2", ""},
		{"a memory behind channels", "fusionType: channelExlocation", "i IN; s SUB, parallel: {width: 2}; d type: deduplicate, key: body", "i | s.x s.y | s.x s.y | d", ""},
		{"a subflow that starts with a region", legacy, "i IN; s SUB | r type: subflow, subflow: inner, parallel: {width: 2}", "i | s.r.z | s.r.z", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := compile(c.workload, c.nodes)
			if len(f.Problems) > 0 {
				t.Fatal(f.Problems)
			}
			if got := outline(f.Placement); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if uncut := fmt.Sprint(f.Placement.Uncut); !strings.Contains(uncut, c.uncut) || c.uncut == "" && uncut != "[]" {
				t.Errorf("left uncut: %s; want %q", uncut, c.uncut)
			}
		})
	}
}

func TestWhatCannotBeMetIsRefused(t *testing.T) {
	for _, c := range []struct{ workload, nodes, want string }{
		{"", "i IN; a SAVE; b SAVE, ALONE", "f.flow.yaml:5:83: node b is isolated, but the flow cannot be cut there: nodes a and b share a transaction on data source DB"},
		{"", "i IN, wires: {out: a, catch: c}; a PASS, ALONE, wires: {}; c OUT", "node i catches errors there"},
		{"", "i HTTP; a PASS, ALONE; r type: httpReply", "node r answers the input"},
		{"", "i IN; a PASS, placement: {colocate: c, exlocate: e}; b PASS, placement: {colocate: c, exlocate: e}", "nodes a and b are exlocated as e, but the flow cannot be cut there: nodes a and b are colocated as c"},
		{"", "i IN, ALONE, wires: {out: o}; j IN; o OUT", "the inputs of a flow share an element"},
		{"", "i IN; a READ; s SUB, parallel: {width: 2} | x SAVE", "node s is parallel, and is entered through queues, but the flow cannot be cut there: nodes a and s.x share"},
		{"", "i IN; s SUB, parallel: {width: 2} | x PASS; y PASS, ALONE", "a channel of s runs whole on one member"},
		{"", "i IN; s SUB, parallel: {width: 2} | x PASS; r type: subflow, subflow: inner, parallel: {width: 2}", "node s.r is parallel"},
		{"fusionType: channelIsolation", "i IN; s SUB, parallel: {width: 2}; b SAVE | x SAVE", "fusionType: channelIsolation isolates the channels of s, but"},
		{"fusionType: channelExlocation", "i IN; s SUB, parallel: {width: 2} | x type: queueGet, queue: G", "node s.x cannot be copied"},
		{"order: queue", region, "its channels would overtake each other"},
		{"order: key, orderKey: body.a", "i IN; s SUB, parallel: {width: 2, key: body.b}", "the order key chooses the channel"},
		{"", "i IN; a PASS, parallel: {width: 2}", "only the use of a subflow can be parallel"},
		{"", "i IN; s SUB, parallel: {width: 0}", "width"},
		{"", "i IN; a PASS, placement: {isolated: true}", `did you mean "isolate"`},
		{"fusionScheme: manual", "i IN", "needs fusionTargetPeCount"},
		{"fusionTargetPeCount: 2", "i IN", "has no effect without fusionScheme: manual"},
		{"fusionType: channelIsolation", "i IN", "has no effect without a subflow that is parallel"},
		{legacy, "i IN; a SUB, parallel: {width: 128}; b SUB, parallel: {width: 128}", "the limit of 256 processing elements"},
	} {
		if f := compile(c.workload, c.nodes); !strings.Contains(f.Problems.Error(), c.want) {
			t.Errorf("%s:\ngot  %s\nwant %s", c.nodes, f.Problems, c.want)
		}
	}
}

func TestSettingsGoToTheElementsThatTheyConcern(t *testing.T) {
	f := compile(legacy+", delivery: exactlyOnce, maximumRateMsgsPerSec: 5, gate: {limit: 2}, backoutThreshold: 3, order: key, orderKey: body.k", "i IN; a SAVE; b SAVE2; o OUT")
	if len(f.Problems) > 0 {
		t.Fatal(f.Problems)
	}
	var got []string
	for _, part := range f.Parts() {
		w := part.Workload
		got = append(got, fmt.Sprint(part.Name, " ", w.Delivery, " ", w.MaximumRate, w.GateLimit, w.BackoutThreshold, w.Ordered(part.Graph.Inputs[0])))
	}
	const want = "[app/f atLeastOnce 5 2 3 true app/f@a exactlyOnce 0 0 3 true app/f@b exactlyOnce 0 0 3 true app/f@o atLeastOnce 0 0 3 true]"
	if fmt.Sprint(got) != want || f.Workload.Delivery != "exactlyOnce" {
		t.Errorf("got %v, and %s for the whole", got, f.Workload.Delivery)
	}
}

func TestEarlierCutsGetElementsWhileTheirNodesExist(t *testing.T) {
	earlier := []placement.Cut{{Node: "a"}, {Node: "s", Width: 2}, {Node: "s", Width: 3}, {Node: "gone"}}
	f, problems := compiler.Under(compile("", region), application.Conditions{Earlier: earlier})
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	if got := outline(f.Placement); got != "i a | s.x s.y o x3 | a | s.x s.y o x2" {
		t.Error(got)
	}
	if got := fmt.Sprint(f.Placement.Cuts()); got != "[{s 3} {a 0} {s 2}]" {
		t.Error(got)
	}
}

func TestAnyNameMakesADistinctQueue(t *testing.T) {
	seen := map[string]string{}
	for _, flow := range []string{"a.b/c", "a/b.c", "_INBOX/x", "ü/ü", "ö/ü"} {
		for _, node := range []string{"n", "a b", "a_b", "a*b", ".", "a..b", "$", strings.Repeat("x", 300), strings.Repeat("x", 301)} {
			queue := placement.Cut{Node: node, Width: 128}.Queues(flow)[127]
			if err := transport.CheckQueueName(placement.BackoutQueue(queue)); err != nil || seen[queue] != "" {
				t.Errorf("%s %s: %v; also %s", flow, node, err, seen[queue])
			}
			seen[queue] = flow + " " + node
		}
	}
}

func TestEarlierCutsAreAwaitedInTheOrderOfTheFlow(t *testing.T) {
	earlier := application.Conditions{Earlier: []placement.Cut{{Node: "b"}, {Node: "a"}}}
	f, problems := compiler.Under(compile("order: queue", "in IN; a PASS; b SAVE"), earlier)
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(f.Placement.Elements[0].Leftovers()); got != "[app.f.CUT.a app.f.CUT.b]" {
		t.Errorf("it waits for %s", got)
	}
}

func TestANameThatOnlyOneNodeGivesIsPointedOut(t *testing.T) {
	f := compile("", "in IN, placement: {exlocate: x}; a PASS, placement: {colocate: in}; b OUT, placement: {exlocate: x}")
	if notes := f.Placement.Notes; len(notes) != 1 || !strings.Contains(notes[0], "only node a has colocate: in") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestANodeThatDropsWhatHasNotChangedRunsOnOneMember(t *testing.T) {
	for keep, single := range map[string]bool{"changed": true, "first": false} {
		f := compile("", "i IN; d type: deduplicate, key: body.id, keep: "+keep+"; o OUT")
		if len(f.Problems) > 0 || (f.Placement.Elements[0].Single != "") != single {
			t.Errorf("keep: %s: %v, %+v", keep, f.Problems, f.Placement)
		}
	}
}
