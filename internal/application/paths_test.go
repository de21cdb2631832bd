package application_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/test/acetest"
)

const (
	fromQueue = "{name: in, type: queueInput, queue: IN}"
	fromHTTP  = "{name: web, type: httpInput, path: /x}"
	fromTimer = "{name: in, type: timer, interval: 1s}"
	fromFiles = "{name: in, type: fileInput, directory: files}"
	fromTable = "{name: in, type: databaseInput, dataSource: DB, tables: [s, t], delete: true}"
	logging   = "{name: note, type: log, message: seen}"
	choosing  = "{name: pick, type: filter, when: headers.Kind == 'web'}"
	toCaller  = "{name: reply, type: httpReply}"
	toReplyTo = "{name: reply, type: queueReply}"
)

// wired gives a node wires.
func wired(node, wires string) string {
	return strings.TrimSuffix(node, "}") + ", wires: {" + wires + "}}"
}

func yamlFlow(nodes ...string) []string {
	return []string{"f.flow.yaml", "nodes: [" + strings.Join(nodes, ", ") + "]"}
}

func withSubflow(files []string, nodes ...string) []string {
	return append(files, "s.subflow.yaml", "nodes: ["+strings.Join(nodes, ", ")+"]")
}

func aceFlow(lines ...string) []string {
	const code = "CREATE COMPUTE MODULE m CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN RETURN TRUE; END; END MODULE;"
	return []string{"f.msgflow", acetest.Flow(lines...), "f.esql", code}
}

func TestAPathOnWhichEveryMessageMustFailIsRefused(t *testing.T) {
	const noCaller, noReplyTo = "HTTP caller", "header Reply-To"
	const use, mqInput = "{name: use, type: subflow, subflow: s}", "in: MQInput queueName=IN"
	const setReplyTo = `{name: set, type: transform, headers: {Reply-To: '"R"'}}`
	for name, c := range map[string]struct {
		files []string
		lacks string
	}{
		"a queue":             {yamlFlow(fromQueue, logging, toCaller), noCaller},
		"a timer":             {yamlFlow(fromTimer, toCaller), noCaller},
		"a folder":            {yamlFlow(fromFiles, toCaller), noCaller},
		"two tables":          {yamlFlow(fromTable, toCaller), noCaller},
		"behind a filter":     {yamlFlow(fromQueue, choosing, toCaller), noCaller},
		"an error path":       {yamlFlow(wired(fromQueue, "catch: reply"), toCaller), noCaller},
		"in a subflow":        {withSubflow(yamlFlow(fromQueue, use), logging, toCaller), noCaller},
		"after a subflow":     {withSubflow(yamlFlow(fromQueue, use, toCaller), logging), noCaller},
		"two inputs joined":   {yamlFlow(wired(fromQueue, "out: note"), fromHTTP, logging, toCaller), noCaller},
		"a filter on one":     {yamlFlow(wired(fromHTTP, "out: reply"), fromQueue, choosing, toCaller), noCaller},
		"no reply queue":      {yamlFlow(fromTimer, logging, toReplyTo), noReplyTo},
		"another header":      {yamlFlow(fromFiles, "{name: set, type: transform, headers: {A: 1}}", toReplyTo), noReplyTo},
		"set too late":        {yamlFlow(fromTable, toReplyTo, setReplyTo), noReplyTo},
		"nothing to wait for": {yamlFlow(fromTimer, "{name: reply, type: queueGet, queue: R}"), "header Correlation-Id"},

		"HTTP":                       {yamlFlow(fromHTTP, logging, toCaller), ""},
		"two inputs kept apart":      {yamlFlow(wired(fromQueue, "out: pick"), fromHTTP, choosing, toCaller), ""},
		"two inputs, two paths":      {yamlFlow(fromQueue, logging, fromHTTP, toCaller), ""},
		"a subflow for either input": {withSubflow(yamlFlow(fromQueue, use), choosing, toCaller), ""},
		"the failure is handled":     {yamlFlow(fromQueue, wired(toCaller, "failure: note"), logging), ""},
		"a throw":                    {yamlFlow(fromQueue, "{name: no, type: throw}"), ""},
		"a request on a queue":       {yamlFlow(fromQueue, toReplyTo), ""},
		"a reply queue that is set":  {yamlFlow(fromTimer, setReplyTo, toReplyTo), ""},
		"an id of the flow's own":    {yamlFlow(fromTimer, "{name: get, type: queueGet, queue: R, correlationId: body.id}"), ""},
		"a cut":                      {yamlFlow(fromQueue, "{name: reply, type: queueReply, placement: {isolate: true}}"), ""},

		"HTTPReply":         {aceFlow(mqInput, "reply: WSReply", "in -> reply"), "Destination.HTTP.RequestIdentifier"},
		"RouteToLabel":      {aceFlow(mqInput, "reply: RouteToLabel", "in -> reply"), "Destination.RouterList"},
		"a list of queues":  {aceFlow(mqInput, "reply: MQOutput destinationMode=list", "in -> reply"), "Destination.MQ"},
		"MQReply to a file": {aceFlow("in: FileInput inputDirectory=/in", "reply: MQReply", "in -> reply"), noReplyTo},

		"MQReply":                {aceFlow(mqInput, "reply: MQReply", "in -> reply"), ""},
		"HTTPReply to a request": {aceFlow("in: WSInput URLSpecifier=/x", "reply: WSReply", "in -> reply"), ""},
		"a restored identifier":  {aceFlow(mqInput, "c: Compute computeExpression=m", "reply: WSReply", "in -> c", "c -> reply"), ""},
		"restored on a branch":   {aceFlow(mqInput, "c: Compute computeExpression=m", "reply: WSReply", "in -> c", "in -> reply"), ""},
	} {
		problems := compile(t, withSource(""), nil, c.files...).AllProblems()
		want := "reply: every message that comes here from in would fail, since it has no " + c.lacks
		if c.lacks == "" && len(problems) > 0 || c.lacks != "" && (len(problems) != 1 || !strings.Contains(problems[0].Message, want)) {
			t.Errorf("%s: got %v", name, problems)
		}
	}
}

func TestAFlowThatFeedsItsOwnInputDrawsAWarning(t *testing.T) {
	const mqInput = "in: MQInput queueName=IN"
	to := func(queue string) string { return fmt.Sprintf("{name: put, type: queueOutput, queue: %s}", queue) }
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"an output":    {yamlFlow(fromQueue, choosing, to("IN")), "node put feeds queue IN of broker default, which node in reads"},
		"in a subflow": {withSubflow(yamlFlow(fromQueue, "{name: use, type: subflow, subflow: s}"), to("IN")), "node use.put feeds queue IN"},
		"across a cut": {yamlFlow(fromQueue, to("IN, placement: {isolate: true}")), "node put feeds queue IN"},
		"a reply":      {yamlFlow(fromQueue, `{name: ask, type: transform, headers: {Reply-To: '"IN"'}}`, to("OUT")), "node ask feeds queue IN"},
		"a folder":     {yamlFlow(fromFiles, "{name: put, type: fileOutput, directory: files/, fileName: body.name}"), "feeds the folder files"},
		"a table":      {yamlFlow(fromTable, writingNode), "node save feeds table t of data source DB"},
		"backout queues": {
			yamlFlow(fromQueue, "{name: again, type: queueInput, queue: IN.BACKOUT, backoutQueue: IN}"),
			"node in feeds queue IN.BACKOUT of broker default, then node again feeds queue IN",
		},
		"MQOutput": {aceFlow(mqInput, "put: MQOutput queueName=IN", "in -> put"), "node put feeds queue IN"},
		"replyToQ": {aceFlow(mqInput, "put: MQOutput queueName=OUT replyToQ=IN", "in -> put"), "node put feeds queue IN"},

		"another queue":   {yamlFlow(fromQueue, to("OUT")), ""},
		"another broker":  {yamlFlow(fromQueue, to("IN, broker: far")), ""},
		"a second stage":  {yamlFlow(fromHTTP, to("IN"), fromQueue, logging), ""},
		"a getter":        {aceFlow(mqInput, "get: MQGet queueName=IN", "in -> get"), ""},
		"its own answers": {yamlFlow(fromQueue, toReplyTo), ""},
	} {
		app := compile(t, withSource("")+"Brokers: {default: {}, far: {url: 'nats://127.0.0.1:1'}}", nil, c.files...)
		if err := app.AllProblems().Err(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		got := strings.Join(application.Warnings(nil, nil, app.Flows), "\n")
		if strings.Contains(got, "feeds its own input") != (c.want != "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestALoopThroughADeployedFlowDrawsAWarning(t *testing.T) {
	relay := "nodes: [{name: in, type: queueInput, queue: %s}, {name: put, type: queueOutput, queue: %s}]"
	flows := compile(t, "", nil, "f.flow.yaml", fmt.Sprintf(relay, "A", "B"), "g.flow.yaml", fmt.Sprintf(relay, "B", "A")).Flows
	expectAdvice(t, application.Advise(nil, nil, flows[1:]), "app/g", "")
	expectAdvice(t, application.Advise(nil, flows[:1], flows[1:]), "app/g", "node put feeds queue A of broker default, then node app/f#put feeds queue B")
}
