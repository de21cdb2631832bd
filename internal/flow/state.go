package flow

import (
	"errors"
	"strings"

	"github.com/integrationserver/integrationserver/internal/state"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// KeepsState declares a table in which the node remembers things durably. Unless it is Shared, it is named after the
// flow and the node, and so is the same in every element and channel that the node is placed in.
func (s *Setup) KeepsState(spec state.Spec) *state.Table {
	if !spec.Shared {
		flowName, _, _ := strings.Cut(s.graph.Name, "@")
		spec.Name = flowName + "#" + s.def.Name
	}
	for _, table := range s.graph.States {
		if table.Name == spec.Name {
			return table
		}
	}
	table := state.NewTable(spec)
	s.graph.States = append(s.graph.States, table)
	return table
}

// Browses declares that the node finds the messages that it takes by looking through a queue.
// It would also find those that an input has received.
func (s *Setup) Browses(property, broker, queue string) {
	s.graph.Browsed = append(s.graph.Browsed, QueueUse{Broker: broker, Queue: queue, Pos: s.Position(property)})
}

// UpdateState reads a key of a table, and writes what decide says, as part of the unit of work.
// It returns ErrLater if another unit is writing the key.
func (c *Context) UpdateState(table *state.Table, key state.Key, decide state.Decide) error {
	use, err := table.Update(c.node, key, c.Identity(), decide)
	if errors.Is(err, state.ErrBusy) {
		return ErrLater
	}
	if err != nil {
		return err
	}
	if use.Writes() {
		c.OnEnd(use.End)
	}
	c.walker.unit.UseState(use)
	return nil
}

// ErrRepeated is for a node to return when its state shows that an earlier delivery of the input message has had all
// its effects. The message is acknowledged, and nothing more is done with it.
var ErrRepeated = failure.Mark(failure.Transient, errors.New("the message has been dealt with before"))
