package logic

import (
	"fmt"
	"strings"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/compute"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// label is wired to those that jump to it by the translator.
type label struct {
	passthrough
	Name string `key:"labelName" help:"The name that messages are sent to"`
}

// ACE's numbers for the failures of RouteToLabel.
const noSuchLabel, noLabelName = 4240, 4256

type routeToLabel struct {
	Mode string `key:"mode" default:"routeToLast" oneOf:"routeToLast,routeToFirst" help:"Which entry it takes"`

	entry kit.Location
}

func (n *routeToLabel) Prepare(s *flow.Setup) {
	n.entry = kit.MustLocation("LocalEnvironment.Destination.RouterList.DestinationData[<]")
	if n.Mode == "routeToFirst" {
		n.entry = kit.MustLocation("LocalEnvironment.Destination.RouterList.DestinationData[1]")
	}
	for _, terminal := range s.WiredTerminals() {
		if strings.HasPrefix(terminal, compute.LabelPrefix) {
			s.AddTerminal(terminal)
		}
	}
	s.Needs(kit.Direction("Destination.RouterList"))
	s.Supplies()
}

func (n *routeToLabel) NewNode() flow.Node { return n }

func (n *routeToLabel) Process(c *flow.Context, m *message.Message) error {
	trees := kit.TreesOf(c, m)
	entry, err := n.entry.Make(trees)
	if err != nil {
		return err
	}
	name := labelName(entry)
	if name.IsNull() {
		return numbered(noLabelName, "there is no labelName in %s", n.entry)
	}
	terminal := compute.LabelPrefix + name.String()
	if !c.Wired(terminal) {
		return numbered(noSuchLabel, "there is no label %.60q to route to", name.String())
	}
	entry.Delete()
	return trees.Send(terminal)
}

// labelName also knows the spelling of older manuals.
func labelName(entry *tree.Element) value.Value {
	for _, name := range []string{"labelName", "labelname"} {
		if field := entry.Child(tree.Match{Name: name}, 1); field != nil {
			return field.Value()
		}
	}
	return value.Value{}
}

// numbered is an error that has a Number of its own in an exception list.
func numbered(number int, format string, args ...any) error {
	return &value.Error{State: "S99999", Number: number, Text: fmt.Sprintf(format, args...)}
}
