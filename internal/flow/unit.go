package flow

import (
	"context"
	"errors"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/state"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// Unit is the unit of work that a message travels in. The engine implements it;
// nodes reach it through their Context.
type Unit interface {
	// Insert writes a row, perhaps later and together with others. It copies the values.
	Insert(ctx context.Context, row Row) error
	// Use runs statements in the unit's transaction on a data source. statement is as in Context.Statement.
	Use(ctx context.Context, by *Step, dataSource, statement string, work func(*database.Session) error) error
	// Put holds an output until the commit, or sends it at once.
	Put(ctx context.Context, output Output, immediate bool) error
	// Flush does the pending database work, ahead of an irreversible effect.
	Flush(ctx context.Context) error
	// Yield gives back the unit's connections, unless it has used them for more than its claims.
	Yield(ctx context.Context)
	// Attempt runs work, and undoes its rows and outputs if it fails.
	Attempt(ctx context.Context, work func() error) error
	// OnEnd calls hook once the work done so far is committed or undone.
	OnEnd(hook func(committed bool))
	// OnAcknowledged calls hook once the unit has committed, its outputs are stored and the input message is acknowledged.
	// If the flow stops before that, it is never called. It must not wait.
	OnAcknowledged(hook func())
	// UseState has the unit check, and store, what a node has done to a table.
	UseState(use *state.Use)
	// Enter waits until the unit is inside these caps, and leaves all others.
	Enter(ctx context.Context, caps []*Cap) error
	// Leave leaves all caps but these.
	Leave(kept []*Cap)
	// Transit describes the input message in progress.
	Transit() *Transit
	// CountRecords counts rows that were written by Use.
	CountRecords(n int64)
	// Memory is the account that the work is charged to.
	Memory() *memory.Account
}

// Transit is an input message on its way through a flow.
type Transit struct {
	Identity transport.Identity
	// Input is where it entered, and nil for a tick. Sent is as in transport.Delivery.
	Input *Input
	Sent  int64
	// Headers are those that it came with, and OrderKey names the sequence that it keeps its place in.
	Headers  message.Headers
	OrderKey string
	// Transactional is false for a request, and for a message that its Input says so of.
	Transactional bool
	// Failures counts the attempts that have failed, the last with LastFailure. Threshold is the flow's backoutThreshold.
	Failures, Threshold int
	LastFailure         error
	// Suspected is set if an earlier attempt has met a doubtful failure.
	Suspected bool
	// BlamedAt names the node whose doubtful failures evidence has shown to be the message's own.
	BlamedAt string
	// OnPassingFailure is set if a caller waits. It is called when the flow is handed a failure that may pass.
	OnPassingFailure func()
	// Effects lasts for all attempts at the message. calls counts the effects of this attempt, by their places.
	Effects *Effects
	calls   map[string]int
	// Serial is for nodes that number what they make, so that every attempt does it alike. It starts at zero.
	Serial int
	// Files counts the files that this attempt has written, in the same way.
	Files int
	// TimeLimit is the flow's processing time-out; zero if it has none.
	TimeLimit time.Duration
	// Scratch lasts for one attempt at the message, and no catch undoes it. It is for nodes that do not declare Relays.
	Scratch any
}

// ErrLater is for a node to return when it cannot decide on a message until
// another unit has ended. The message is tried again soon, and no attempt is counted.
var ErrLater = failure.Mark(failure.Transient, errors.New("the message must wait for another unit"))

// Row is a row to insert.
type Row struct {
	By         *Step
	DataSource string
	Insert     *database.Insert
	Values     []any
}

// Output is a message on its way to a broker.
type Output struct {
	Broker string
	transport.Outgoing
	// Series, if set, is the outputs that it is numbered among for its id. Otherwise that is all of its message's.
	Series Series
}

// Series names some outputs of a message. Their ids stay the same though another run of it makes other outputs besides.
type Series struct {
	// Name tells it from the series for other queues, and Item from others for the same.
	Name, Item string
}

// IsReply reports whether the output is for whoever sent the input message, and not for a broker.
func (o *Output) IsReply() bool { return o.Broker == "" }

// Error is a failure, with the node where it arose.
type Error struct {
	Node string
	Err  error
	// Operation is set if it arose in a database, and tells the node's statements apart.
	Operation string
}

func (e *Error) Error() string { return "node " + e.Node + ": " + e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }
