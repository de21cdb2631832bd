// Package custom runs the node types that programs write against package node.
package custom

import (
	"fmt"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/pkg/node"
)

// maxStatements bounds a node's parsed statements, in case it builds them from messages.
const maxStatements = 256

// Type is t as the engine knows types.
func Type(t node.Type) flow.Type {
	return flow.Type{Name: t.Name, Help: t.Help, Terminals: t.Terminals, Properties: func() flow.Properties { return properties{t.Properties()} }}
}

type properties struct{ own node.Properties }

func (p properties) Declaration() any      { return p.own }
func (p properties) Prepare(s *flow.Setup) { p.own.Prepare(s) }
func (p properties) NewNode() flow.Node {
	return &instance{own: p.own.NewNode(), statements: map[string]*database.Statement{}}
}

type instance struct {
	own        node.Node
	statements map[string]*database.Statement
}

func (n *instance) Process(c *flow.Context, m *message.Message) error {
	// The node's own calls of Body are out of sight, so it is taken to parse the message if that could fit.
	if account := c.Memory(); !m.HasBody() && m.HasBytes() {
		data, _ := m.Bytes() // it has them
		if err := account.Charge(min(memory.OfParsed(data, m.Format()), account.Limit()/2)); err != nil {
			return err
		}
	}
	return n.own.Process(n.newCall(c), m)
}

func (n *instance) Tick(c *flow.Context) error {
	if ticker, ticks := n.own.(node.Ticker); ticks {
		return ticker.Tick(n.newCall(c))
	}
	return nil
}

// engine is under another name, since Context is also one of its methods.
type engine = flow.Context

// call is a node.Context.
type call struct {
	*engine
	node *instance
	// mark is the account's before the first query.
	mark int
}

func (n *instance) newCall(c *flow.Context) call {
	return call{engine: c, node: n, mark: c.Memory().Mark()}
}

func (c call) Exec(dataSource, text string, params map[string]any) (matched int64, err error) {
	err = c.run(dataSource, text, params, func(s *database.Session, statement *database.Statement, args []any) (err error) {
		matched, err = s.Exec(c.Context(), statement, args)
		c.CountRecords(matched)
		return err
	})
	return matched, err
}

// Query counts only the node's latest result, or a loop over many would seem to hold them all.
func (c call) Query(dataSource, text string, params map[string]any, maxRows int) (rows []*message.Object, err error) {
	c.Memory().Rewind(c.mark)
	err = c.run(dataSource, text, params, func(s *database.Session, statement *database.Statement, args []any) error {
		found, err := s.Query(c.Context(), statement, args, maxRows)
		for _, row := range found {
			rows = append(rows, row.(*message.Object))
		}
		return err
	})
	return rows, err
}

// run pauses the flow for a mistake in the node's own code, since every message would meet it.
func (c call) run(dataSource, text string, params map[string]any, do func(*database.Session, *database.Statement, []any) error) error {
	statement := c.node.statements[text]
	if statement == nil {
		var err error
		if statement, err = database.ParseStatement(text); err != nil {
			return failure.Mark(failure.Environment, err)
		}
		if len(c.node.statements) == maxStatements {
			clear(c.node.statements)
		}
		c.node.statements[text] = statement
	}
	var args []any
	for _, name := range statement.Params() {
		value, given := params[name]
		if !given {
			return failure.Mark(failure.Environment, fmt.Errorf("the statement's parameter :%s is given no value", name))
		}
		if number, isInt := value.(int); isInt {
			value = int64(number)
		}
		args = append(args, value)
	}
	return c.Statement(dataSource, text, func(s *database.Session) error { return do(s, statement, args) })
}
