package placement_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// drawNodes makes a flow with branches that part and meet. Each node adds its name to the body, or sends that out.
func drawNodes(t *rapid.T) string {
	count := rapid.IntRange(2, 9).Draw(t, "nodes")
	wires := make([][]string, count)
	for to := 1; to < count; to++ {
		for _, from := range rapid.SliceOfNDistinct(rapid.IntRange(max(0, to-3), to-1), 1, min(to, 2), rapid.ID).Draw(t, "from") {
			wires[from] = append(wires[from], fmt.Sprint("n", to))
		}
	}
	nodes := make([]string, count)
	for i := range nodes {
		kind := rapid.SampledFrom([]string{
			fmt.Sprintf(`type: transform, set: {way: 'body.way + "%d" + string(vars.n ?? 0)'}`, i), "type: transform, vars: {n: '(vars.n ?? 0) + 1'}",
			"OUT", "OUT", "SAVE", "SAVE2", "SUB", "SUB, parallel: {width: 2}", "type: split, items: '[body, body]'",
		}).Draw(t, "kind")
		if i == 0 {
			kind = "IN"
		}
		asks := rapid.SampledFrom([]string{"", "", "", "", "", "", "", "isolate: true", "colocate: c", "exlocate: e", "tag: x", "tag: y"}).Draw(t, "placement")
		nodes[i] = fmt.Sprintf("n%d %s, placement: {%s}, wires: {out: [%s]}", i, kind, asks, strings.Join(wires[i], ", "))
	}
	return strings.Join(nodes, "; ")
}

// recorder is a unit of work that only notes what is done in it.
type recorder struct {
	flow.Unit
	transit flow.Transit
	outputs []flow.Output
	// written has the data source of each row.
	written []string
}

func (*recorder) Memory() *memory.Account { return nil }

func (r *recorder) Transit() *flow.Transit { return &r.transit }

func (r *recorder) Put(_ context.Context, output flow.Output, _ bool) error {
	r.outputs = append(r.outputs, output)
	return nil
}

func (r *recorder) Insert(_ context.Context, row flow.Row) error {
	r.written = append(r.written, row.DataSource)
	return nil
}

// results takes a message through some graphs, and lists the rows and the outputs that leave them.
func results(t *rapid.T, parts []*application.Flow) (all []string) {
	waiting := []flow.Output{{}}
	waiting[0].Queue, waiting[0].Data = "Q", []byte(`{"way":""}`)
	for ; len(waiting) > 0; waiting = waiting[1:] {
		out, read := waiting[0], false
		for _, part := range parts {
			for _, input := range part.Graph.Inputs {
				if input.Source.Queue != out.Queue {
					continue
				}
				unit := &recorder{transit: flow.Transit{Input: input, Headers: out.Headers}}
				walker := part.Graph.NewWalker(&flow.Resources{}, part.Graph.NewProbe(), zerolog.Nop())
				if err := walker.Walk(context.Background(), unit, flow.Visit{Step: input.Step, Message: message.New(out.Data, out.Headers, input.Format)}); err != nil || read {
					t.Fatalf("%s: %v; read before: %v", out.Queue, err, read)
				}
				read, waiting, all = true, append(waiting, unit.outputs...), append(all, unit.written...)
			}
		}
		if !read {
			all = append(all, out.Queue+" "+string(out.Data))
		}
	}
	slices.Sort(all)
	return all
}

func TestAnyPlanMeetsTheDemandsAndGivesTheSameResults(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := drawNodes(t)
		settings := rapid.SampledFrom([]string{"fusionScheme: automatic", legacy, manual(1), manual(3), manual(5)}).Draw(t, "scheme")
		if strings.Contains(nodes, "parallel") {
			settings += ", fusionType: " + rapid.SampledFrom([]string{"noChannelInfluence", "channelExlocation", "channelIsolation"}).Draw(t, "type")
		}
		f := compile(settings, nodes)
		for _, problem := range f.Problems {
			if !strings.Contains(problem.Message, "but the flow cannot be cut there: ") || strings.HasSuffix(problem.Message, ": ") {
				t.Fatal(problem)
			}
		}
		if len(f.Problems) > 0 {
			return
		}
		if whole, cut := results(t, []*application.Flow{f}), results(t, f.Parts()); !slices.Equal(whole, cut) {
			t.Fatalf("%s\nwhole: %v\ncut:   %v", outline(f.Placement), whole, cut)
		}
		checkDemands(t, f)
	})
}

func checkDemands(t *rapid.T, f *application.Flow) {
	homes := map[string]string{} // the first element of a data source, or of the colocated nodes
	for _, part := range f.Parts() {
		home, exlocated := strings.Join(part.Element.Nodes, " "), 0
		share := func(what string) {
			if first, has := homes[what]; has && first != home {
				t.Fatalf("%s is in two elements of %s", what, outline(f.Placement))
			}
			homes[what] = home
		}
		for _, use := range part.Graph.DataSources {
			share(use.Name)
		}
		for _, step := range part.Graph.Steps() {
			asks := step.Facts().Placement
			if asks.Colocate != "" {
				share(asks.Colocate)
			}
			if asks.Exlocate != "" {
				exlocated++
			}
			shares := slices.ContainsFunc(part.Element.Nodes, func(name string) bool { return !strings.HasPrefix(name, step.Name) })
			if asks.Isolate && shares || exlocated > 1 || asks.Tag != "" && !slices.Contains(part.Element.Tags, asks.Tag) {
				t.Fatalf("%s asks for %+v, and got %s", step.Name, asks, outline(f.Placement))
			}
		}
	}
}
