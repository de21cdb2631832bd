package ace_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/ace"
	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/test/acetest"
)

type files map[string]string

func (f files) as(name string, kind bar.Kind) bar.Application {
	app := bar.Application{Name: name, Origin: name, Kind: kind, Files: map[string][]byte{}}
	for path, text := range f {
		app.Files[path] = []byte(text)
	}
	return app
}

// overrides makes a broker.xml of URI=VALUE.
func overrides(settings ...string) string {
	text := "<Broker>"
	for _, setting := range settings {
		uri, value, _ := strings.Cut(setting, "=")
		text += fmt.Sprintf("\n<ConfigurableProperty uri=%q override=%q/>", uri, value)
	}
	return text + "</Broker>"
}

// translated returns the only flow of an application, which must have no problems.
func translated(t *testing.T, f files, given map[string]document.Entries[*document.Node]) *ace.Flow {
	t.Helper()
	project := ace.Open(f.as("shop", bar.App), nil, nil)
	flows := project.Flows(given)
	if len(flows) != 1 || len(flows[0].Problems)+len(project.Problems) > 0 {
		t.Fatalf("%d flows; problems: %v %v", len(flows), project.Problems, flows[0].Problems)
	}
	return flows[0]
}

func compiled(f files, shared ...bar.Application) *application.Application {
	return application.Compiler{Shared: shared}.Compile(f.as("shop", bar.App))
}

func wires(f *ace.Flow) (lines []string) {
	for _, node := range f.Definition.Nodes {
		for _, wire := range node.Wires {
			lines = append(lines, node.Name+"."+wire.Terminal+" -> "+wire.To)
		}
	}
	slices.Sort(lines)
	return lines
}

func queueOf(t *testing.T, f *ace.Flow, node string) string {
	t.Helper()
	for _, n := range f.Definition.Nodes {
		if value := n.Properties.Get("queueName"); n.Name == node && value != nil {
			return value.Text
		}
	}
	t.Fatalf("no node %s has a queue", node)
	return ""
}

var sender = acetest.Flow("Input: source", "send: MQOutput queueName=DRAWN", "Output: sink", "Trouble: sink",
	"property target=DEFAULT -> send.queueName", "Input -> send", "send -> Output", "send.failure -> Trouble")

func TestSubflowsAreInlinedOnceForEachUse(t *testing.T) {
	f := translated(t, files{
		"util/Send.subflow": sender,
		"util/Twice.subflow": acetest.Flow("Input: source", "a: util/Send.subflow", "b: util/Send.subflow target=B", "Output: sink",
			"Input -> a", "a -> b", "b -> Output"),
		"sales/Main.msgflow": acetest.Flow("in: MQInput queueName=IN", "'v1.2 twice': util/Twice.subflow", "last: util/Send.subflow target=LAST", "sorry: MQOutput queueName=SORRY",
			"in -> 'v1.2 twice'", "'v1.2 twice' -> last", "last.Trouble -> sorry"),
	}, nil)
	want := []string{"in.out -> v1.2 twice.a.send", "last.send.failure -> sorry", "v1.2 twice.a.send.out -> v1.2 twice.b.send", "v1.2 twice.b.send.out -> last.send"}
	if got := wires(f); f.Name != "sales.Main" || !slices.Equal(got, want) {
		t.Errorf("flow %s has the wires %q", f.Name, got)
	}
	for node, want := range map[string]string{"v1.2 twice.a.send": "DEFAULT", "v1.2 twice.b.send": "B", "last.send": "LAST"} {
		if got := queueOf(t, f, node); got != want {
			t.Errorf("%s sends to %s, want %s", node, got, want)
		}
	}
}

func TestTheStrongestOverrideWins(t *testing.T) {
	main := acetest.Flow("in: MQInput queueName=IN", "'the v1.0 way': Send.subflow target=USE", "in -> 'the v1.0 way'")
	for want, test := range map[string]struct {
		archive []string
		server  string
	}{
		"USE":      {},
		"SUBFLOW":  {archive: []string{"Send#target=SUBFLOW"}},
		"NODE":     {archive: []string{"Send#send.queueName=NODE", "Send#target=SUBFLOW"}},
		"THIS.USE": {archive: []string{"Main#the v1.0 way.target=THIS.USE", "Send#target=SUBFLOW"}},
		"SERVER":   {archive: []string{"Main#the v1.0 way.send.queueName=ARCHIVE"}, server: "the v1.0 way.send.queueName"},
	} {
		given := map[string]document.Entries[*document.Node]{}
		if test.server != "" {
			given["Main"] = document.Entries[*document.Node]{{Key: test.server, Value: document.Text("SERVER", document.Position{})}}
		}
		f := translated(t, files{"Main.msgflow": main, "Send.subflow": sender, "META-INF/broker.xml": overrides(test.archive...)}, given)
		if got := queueOf(t, f, "the v1.0 way.send"); got != want {
			t.Errorf("%v: the queue is %s, want %s", test, got, want)
		}
	}
}

func TestUserDefinedPropertiesComeFromTheFlowOrElseTheNearestSubflow(t *testing.T) {
	f := translated(t, files{
		"m.esql":       "DECLARE Rate, Region, Mode EXTERNAL CHARACTER ''; CREATE COMPUTE MODULE M CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN RETURN TRUE; END; END MODULE;",
		"Tax.subflow":  acetest.Flow("Input: source", "c: Compute computeExpression=M", "Input -> c", "property Rate=1", "property Region=inner"),
		"Main.msgflow": acetest.Flow("in: MQInput queueName=IN", "a: Tax.subflow", "b: Tax.subflow Rate=2", "in -> a", "in -> b", "property Region=outer", "property Mode=drawn"),

		"META-INF/broker.xml": overrides("Main#Mode=overridden"),
	}, nil)
	for _, test := range [][3]string{{"a.c", "Rate", "1"}, {"b.c", "Rate", "2"}, {"a.c", "Region", "outer"}, {"b.c", "Mode", "overridden"}} {
		if got, _ := f.Companion.External(test[0], test[1]); got != test[2] {
			t.Errorf("%s of %s is %q, want %q", test[1], test[0], got, test[2])
		}
	}
}

func TestSubflowsAndModulesComeFromLibraries(t *testing.T) {
	app := files{
		"application.descriptor": "<d><references><sharedLibraryReference><libraryName>Common</libraryName></sharedLibraryReference></references></d>",
		"Main.msgflow":           acetest.Flow("in: MQInput queueName=IN", "c: Compute computeExpression=lib.M", "s: send.SUBFLOW.subflow", "in -> c", "c -> s"),

		"Static" + bar.LibrarySuffix + "/Send.subflow.subflow": sender,
	}
	common := files{"lib/m.esql": "BROKER SCHEMA lib CREATE COMPUTE MODULE M CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN RETURN TRUE; END; END MODULE;"}
	if problems := compiled(app, common.as("Common", bar.SharedLibrary)).AllProblems(); len(problems) > 0 {
		t.Errorf("with the library: %v", problems)
	}
	if got := fmt.Sprint(compiled(app).AllProblems()); !strings.Contains(got, "the shared library Common is missing") {
		t.Errorf("without it: %s", got)
	}
}

const compiledFlow = `<MessageFlow><ConfigurablePropertyTable>
<ConfigurableProperty uri="Main#read.queueName" defaultValue="IN"><TargetProperty name="queueName" uuid="Main#1"/></ConfigurableProperty>
<ConfigurableProperty uri="Send#send.queueName" defaultValue="DRAWN"><TargetProperty name="queueName" uuid="Main#3.Send#1"/></ConfigurableProperty>
<ConfigurableProperty uri="Main#Rate" userDefined="true" brokerDefault="7"/>
</ConfigurablePropertyTable>
<ComIbmMQInputNode uuid="Main#1" label="read" messageDomainProperty="JSON"/>
<ComIbmComputeNode uuid="Main#2" label="tax"><computeExpressionProperty><![CDATA[CREATE SCHEMA "" PATH "tools"
CREATE COMPUTE MODULE Tax CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN RETURN Twice(2) = 4; END; END MODULE;
CREATE SCHEMA tools PATH ""
CREATE FUNCTION Twice(n INTEGER) RETURNS INTEGER RETURN 2 * n;]]></computeExpressionProperty></ComIbmComputeNode>
<ComIbmMQOutputNode uuid="Main#3.Send#1" label="way.send"/>
<Connection sourceNode="Main#1" sourceTerminal="out" targetNode="Main#2" targetTerminal="in"/>
<Connection sourceNode="Main#2" sourceTerminal="out" targetNode="Main#3.Send#1" targetTerminal="in"/>
</MessageFlow>`

func TestACompiledFlowHasItsESQLInsideAndItsValuesInTheOverrides(t *testing.T) {
	app := files{"Main.cmf": compiledFlow, "META-INF/broker.xml": overrides("Send#send.queueName=OUT")}
	f := translated(t, app, nil)
	rate, _ := f.Companion.External("tax", "Rate")
	got := []string{queueOf(t, f, "read"), queueOf(t, f, "way.send"), rate, f.Companion.Placed["tax"].Name}
	if !slices.Equal(got, []string{"IN", "OUT", "7", "Tax"}) || !slices.Equal(wires(f), []string{"read.out -> tax", "tax.out -> way.send"}) {
		t.Errorf("got %q and the wires %q", got, wires(f))
	}
	if problems := compiled(app).AllProblems(); len(problems) > 0 {
		t.Error(problems)
	}
}

func TestEveryObstacleIsNamedWithItsPlace(t *testing.T) {
	const in = "in: MQInput queueName=IN"
	for name, test := range map[string]struct {
		files files
		want  []string
	}{
		"nodes behind an unsupported one": {
			files{"Main.msgflow": acetest.Flow("soap: SOAPInput", "java: JavaCompute", "map: MSLMapping", "soap -> java", "java.alternate -> map")},
			[]string{"Main.msgflow:5", "node soap: the SOAPInput node is not supported", "node java: the JavaCompute node", "node map: the MSLMapping node"},
		},
		"a domain":     {files{"Main.msgflow": acetest.Flow(in + " messageDomainProperty=DFDL")}, []string{"the DFDL domain is not supported"}},
		"validation":   {files{"Main.msgflow": acetest.Flow(in + " validateMaster=contentAndValue")}, []string{"validation against a schema"}},
		"a property":   {files{"Main.msgflow": acetest.Flow(in + " turbo=true")}, []string{"the property turbo is not supported on MQInput"}},
		"a terminal":   {files{"Main.msgflow": acetest.Flow(in, "o: MQOutput queueName=O", "in -> o.side")}, []string{"MQOutput has no input terminal side"}},
		"a subflow":    {files{"Main.msgflow": acetest.Flow(in, "s: Gone.subflow", "in -> s")}, []string{"the subflow Gone.subflow is missing"}},
		"a module":     {files{"Main.msgflow": acetest.Flow(in, "c: Compute computeExpression=Gone", "in -> c")}, []string{"node c: ", "Gone"}},
		"no input":     {files{"Main.msgflow": acetest.Flow("o: MQOutput queueName=O")}, []string{"the flow has no input node"}},
		"an empty one": {files{"Main.msgflow": " \n"}, []string{"the file is empty"}},
		"other XML":    {files{"Main.msgflow": "<html/>"}, []string{"no flow of ACE"}},
		"an override": {
			files{"Main.msgflow": acetest.Flow(in), "META-INF/broker.xml": overrides("Main#inn.queueName=X")},
			[]string{"broker.xml:2", `no node or property for the override "inn.queueName"`, "in.queueName"},
		},
		"a security profile": {
			files{"Main.msgflow": acetest.Flow(in), "META-INF/broker.xml": overrides("Main#securityProfileName=LDAP")}, []string{"securityProfileName is not supported"},
		},
		"a subflow in itself": {
			files{"Main.msgflow": acetest.Flow(in, "s: S.subflow", "in -> s"), "S.subflow": acetest.Flow("Input: source", "again: S.subflow", "Input -> again")},
			[]string{"the subflow S.subflow uses itself"},
		},
		"a loop of nothing but wires": {
			files{"Main.msgflow": acetest.Flow(in, "s: S.subflow", "in -> s", "s -> s"), "S.subflow": acetest.Flow("Input: source", "Output: sink", "Input -> Output")},
			[]string{"the wires between subflows loop"},
		},
		"a Java routine": {
			files{
				"Main.msgflow": acetest.Flow(in, "c: Compute computeExpression=M", "in -> c"),
				"m.esql": "CREATE FUNCTION J() RETURNS BOOLEAN LANGUAGE JAVA EXTERNAL NAME \"a.B.c\";\n" +
					"CREATE COMPUTE MODULE M CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN RETURN J(); END; END MODULE;",
			},
			[]string{"m.esql:", "Java"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := fmt.Sprint(compiled(test.files).Flows[0].Problems.Err())
			for _, want := range test.want {
				if !strings.Contains(got, want) {
					t.Errorf("want %q in:\n%s", want, got)
				}
			}
		})
	}
}

func TestSubflowsThatMultiplyAreRefused(t *testing.T) {
	app := files{"Main.msgflow": acetest.Flow("in: MQInput queueName=IN", "s: S0.subflow", "in -> s"), "S40.subflow": sender}
	for depth := range 40 {
		next := fmt.Sprintf("S%d.subflow", depth+1)
		app[fmt.Sprintf("S%d.subflow", depth)] = acetest.Flow("Input: source", "a: "+next, "b: "+next, "Input -> a", "Input -> b")
	}
	if got := fmt.Sprint(compiled(app).AllProblems().Err()); !strings.Contains(got, "too many nodes") {
		t.Errorf("got %.300s", got)
	}
}

func TestWhatStopsNothingIsNoted(t *testing.T) {
	app := compiled(files{
		"Main.msgflow":        acetest.Flow("in: MQInput queueName=IN", "old: JavaCompute", "c: Compute computeExpression=tax.M", "in -> c"),
		"tax/m.esql":          "BROKER SCHEMA Tax DECLARE Live EXTERNAL BOOLEAN; CREATE COMPUTE MODULE M CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN RETURN Live; END; END MODULE;",
		"META-INF/broker.xml": overrides("Main#monitoringProfile=All", "Gone#in.queueName=X"),
	})
	notes := fmt.Sprint(app.Notes, app.Flows[0].Notes)
	for _, want := range []string{"monitoringProfile", "node old, which no message can reach", `no flow or subflow "Gone"`, "Live has no value"} {
		if problems := app.AllProblems(); len(problems) > 0 || !strings.Contains(notes, want) {
			t.Errorf("want the note %q, and no problems; got %s and %v", want, notes, problems)
		}
	}
}

func TestWorkloadComesFromDefaultsOverridesAndPolicies(t *testing.T) {
	writer := files{
		"Main.msgflow": acetest.Flow("in: MQInput queueName=IN", "db: Database statement=M dataSource=DB", "in -> db"),
		"m.esql":       "CREATE DATABASE MODULE M CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN INSERT INTO Database.t (a) VALUES (1); RETURN TRUE; END; END MODULE;",
	}
	policies := files{"Busy.policyxml": `<policies><policy policyType="WorkloadManagement" policyName="Busy"><additionalInstances>5</additionalInstances>
		<commitCount/><startMode>Manual</startMode></policy></policies>`}.as("Tuning", bar.PolicyProject)
	for want, given := range map[string][]string{
		"additionalInstances=0 commitCount=1 delivery=exactlyOnce startMode=maintained":    nil,
		"additionalInstances=auto commitCount=1 delivery=exactlyOnce startMode=maintained": {"Main#coordinatedTransaction=yes", "Main#additionalInstances=auto"},
		"additionalInstances=5 commitCount=9 delivery=exactlyOnce startMode=manual":        {"Main#wlmPolicy={Tuning}:Busy", "Main#additionalInstances=2", "Main#commitCount=9"},
	} {
		writer["META-INF/broker.xml"] = overrides(given...)
		f := compiled(writer, policies).Flows[0]
		var got []string
		for _, v := range f.Workload.Values {
			if strings.Contains(want, v.Key+"=") {
				got = append(got, v.Key+"="+v.Value)
			}
		}
		if slices.Sort(got); strings.Join(got, " ") != want || len(f.Problems) > 0 {
			t.Errorf("%v gives %v, want %s; problems: %v", given, got, want, f.Problems)
		}
	}
}
