package flow

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// Terminal names that the engine gives a meaning.
const (
	// Out is the usual main terminal.
	Out = "out"
	// Failure, which every node has, gets the message when the node itself fails on it.
	Failure = "failure"
	// Catch gets the message when something downstream fails on it. See Context.Try.
	Catch = "catch"
	// Expired, on an input, gets a message that has waited too long at the flow's gate.
	Expired = "expired"
)

// Type is a kind of node.
type Type struct {
	Name string
	Help string
	// Terminals lists the fixed terminals besides Failure, the main one first.
	Terminals []string
	// Properties returns a pointer to a new struct, whose tags declare the
	// properties as package document describes.
	Properties func() Properties
}

// Properties is a node's decoded settings. All instances of the flow share it.
type Properties interface {
	// Prepare runs once, when the flow is checked. It reports mistakes and
	// declares what the node uses.
	Prepare(s *Setup)
	// NewNode makes the node for one flow instance.
	NewNode() Node
}

// Declaration returns the struct that declares a node's properties. Properties that only wrap another's have a method of this name.
func Declaration(p Properties) any {
	if wrapper, wraps := p.(interface{ Declaration() any }); wraps {
		return wrapper.Declaration()
	}
	return p
}

// Node processes messages, on one goroutine at a time.
type Node interface {
	// Process may send any number of messages on, and returns the errors of doing so.
	Process(c *Context, m *message.Message) error
}

// Input is what an input node reads.
type Input struct {
	// Broker has the backout queue, and Source unless Open is set. It is empty if failures are answered instead.
	Broker string
	Source transport.Input
	// Open, if set, opens something other than a queue. Its identities must be stable.
	Open func(context.Context, Running) (transport.Receiver, error)
	Kind InputKind
	// DataSource and Route are the data source that it polls and the HTTP pattern that it serves, if any.
	DataSource, Route string
	Format            message.Format
	BackoutQueue      string
	// Decode, if set, converts each message before anything reads it. Copies that wait or are backed out stay as they came.
	Decode Decoder
	// Packed is set if its messages arrive in a form that the node unpacks. That may hold secrets, so no tap shows it.
	Packed bool
	// Ends is set if it stops the flow when it has nothing more.
	Ends bool
	// Readers is how many read the source side by side; zero means one.
	Readers int
	// Own, if set, gives it instances that no other input can take.
	Own *OwnInstances
	// OrderKey, if set, keeps its messages in order within each key, unless users set the flow's order. It implies an instance of its own.
	OrderKey func(*message.Message) (string, error)
	// Attempts, if set, says how many a message gets before it is backed out, given the flow's backoutThreshold.
	Attempts func(m *message.Message, threshold int) int
	// Transactional, if set, reports whether ESQL is to see a message as read within its unit of work.
	Transactional func(message.Headers) bool
	// Cut is set if it reads what another part of the same flow has sent.
	Cut Cut
	// Await, if set, returns when the input may start to be read, or ctx ends.
	Await func(ctx context.Context, flow Running)
	// Guarantees are those of the broker, once that is known.
	Guarantees *transport.Guarantees
	// Step is the input node, and Pos its place. Setup fills them in.
	Step *Step
	Pos  document.Position
}

// OwnInstances is one instance for an input alone. With Separate it has Additional more, and none of the flow's additional instances.
type OwnInstances struct {
	Additional int
	Separate   bool
}

// DataSourceUse is a node's use of a data source.
type DataSourceUse struct {
	Name   string
	Writes bool
	Pos    document.Position
	// SQL is what the node runs. Nil, as the list or in it, stands for what is not known ahead.
	SQL []database.SQL
}

// QueueUse is a queue that a node sends to.
type QueueUse struct {
	Broker, Queue string
	Pos           document.Position
	// Backout is set for a queue of what could not be dealt with, and Fallback if that is outputs whose own queue has gone.
	Backout, Fallback bool
	// Delay is how long its outputs wait before they appear on it.
	Delay time.Duration
	// Gets is set if the node takes messages from it, and sends none.
	Gets bool
}

// Claim is a node's sole use of something.
type Claim struct {
	What, Node string
	Pos        document.Position
	// Local is set if each server has its own. Otherwise the flow runs on one server at a time.
	Local bool
}

// Setup is how a node declares itself while its flow is checked.
type Setup struct {
	def      *NodeDefinition
	step     *Step
	graph    *Graph
	problems *document.Problems

	companion any
	writes    bool
}

// Problem reports a mistake in a property, or in the node if property is "".
func (s *Setup) Problem(property, format string, args ...any) {
	s.problems.Add(s.Position(property), "node %s: %s", s.def.Name, fmt.Sprintf(format, args...))
}

// Position is where a property is written, or else the node.
func (s *Setup) Position(property string) document.Position {
	if value := s.def.Properties.Get(property); value != nil {
		return value.Pos
	}
	return s.def.Pos
}

// Wired reports whether the flow's author wired a terminal by name.
func (s *Setup) Wired(terminal string) bool { return slices.Contains(s.WiredTerminals(), terminal) }

// WiredTerminals lists those that the flow's author wired by name, in order of name.
func (s *Setup) WiredTerminals() (terminals []string) {
	for _, wire := range s.def.Wires {
		terminals = append(terminals, wire.Terminal)
	}
	slices.Sort(terminals)
	return slices.Compact(terminals)
}

// Report adds mistakes that have places of their own, such as in another file.
func (s *Setup) Report(problems document.Problems) { *s.problems = append(*s.problems, problems...) }

// Companion is that of the flow's Definition.
func (s *Setup) Companion() any { return s.companion }

// AddTerminal declares a terminal that depends on the properties.
func (s *Setup) AddTerminal(name string) {
	s.step.terminals = append(s.step.terminals, terminal{name: name})
}

// UseDataSource declares the data source that the dataSource property names.
func (s *Setup) UseDataSource(name string, writes bool) { s.UseSQL(name, writes) }

// UseSQL is UseDataSource for a node that knows what it will run, so that its tables are checked at deployment.
func (s *Setup) UseSQL(name string, writes bool, statements ...database.SQL) {
	s.step.database, s.writes = true, s.writes || writes
	use := DataSourceUse{name, writes, s.Position("dataSource"), statements}
	s.step.dataSources, s.graph.DataSources = append(s.step.dataSources, use), append(s.graph.DataSources, use)
}

// CheckSQL has check called with the SQL of all nodes, once they are prepared. It may report problems.
func (s *Setup) CheckSQL(check func([]DataSourceUse)) { s.step.checkSQL = check }

// Writes reports whether the node has declared a data source that it writes.
func (s *Setup) Writes() bool { return s.writes }

// Claims declares something that no other node of the server may use, such as a folder that it empties.
func (s *Setup) Claims(property, what string) {
	s.graph.Claims = append(s.graph.Claims, Claim{What: what, Node: s.def.Name, Pos: s.Position(property)})
}

// ClaimsLocally is Claims for something that each server has for itself.
func (s *Setup) ClaimsLocally(property, what string) {
	s.Claims(property, what)
	s.graph.Claims[len(s.graph.Claims)-1].Local = true
}

// NodeName is the node's name.
func (s *Setup) NodeName() string { return s.def.Name }

// UseQueue declares a queue that the node sends to.
func (s *Setup) UseQueue(broker, queue string) {
	s.graph.Queues = append(s.graph.Queues, QueueUse{Broker: broker, Queue: queue, Pos: s.Position("broker")})
	s.Feeds(QueuePlace(broker, queue))
	s.sendsTo(broker)
}

// UseQueueToGet declares a queue that the node takes messages from.
func (s *Setup) UseQueueToGet(broker, queue string) {
	s.graph.Queues = append(s.graph.Queues, QueueUse{Broker: broker, Queue: queue, Pos: s.Position("broker"), Gets: true})
}

// UseBackoutQueue declares a queue that the node keeps what it cannot deal with on.
func (s *Setup) UseBackoutQueue(broker, queue string) {
	s.graph.Queues = append(s.graph.Queues, QueueUse{Broker: broker, Queue: queue, Pos: s.Position("broker"), Backout: true})
}

// UseAnyQueue declares that messages choose the queue. An output whose queue has gone by the time of the commit goes to fallback.
func (s *Setup) UseAnyQueue(broker, fallback string) {
	s.sendsTo(broker)
	s.graph.Queues = append(s.graph.Queues, QueueUse{Broker: broker, Queue: fallback, Pos: s.Position("broker"), Backout: true, Fallback: true})
}

// Irreversible declares an effect that no rollback undoes. The flow then has
// units of one message, and its pending rows are written before the node runs.
func (s *Setup) Irreversible() {
	s.step.irreversible = true
	s.graph.Irreversible = append(s.graph.Irreversible, s.def.Name)
}

// Input declares that messages enter the flow at this node.
func (s *Setup) Input(input Input) {
	if s.step.within != nil {
		s.Problem("", "a subflow cannot have an input: messages enter it at its first node")
	}
	if len(s.graph.Inputs) > 0 && s.graph.Inputs[0].Ends != input.Ends {
		s.Problem("", "a flow stops only when all its inputs are done, so all or none must have stopWhenDone")
	}
	input.Step, input.Pos = s.step, s.Position("broker")
	input.Source.Reader = s.graph.Name + "#" + s.def.Name
	s.step.input = true
	s.graph.Inputs = append(s.graph.Inputs, &input)
}

// EditInput changes the input that the node has declared. It does nothing if a mistake kept the node from declaring one.
func (s *Setup) EditInput(edit func(*Input)) {
	for _, input := range s.graph.Inputs {
		if input.Step == s.step {
			edit(input)
		}
	}
}
