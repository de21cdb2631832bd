package esql

import (
	"context"
	"time"

	"github.com/integrationserver/integrationserver/internal/esql/builtin"
	"github.com/integrationserver/integrationserver/internal/esql/resolve"
	"github.com/integrationserver/integrationserver/internal/esql/syntax"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// Host is the node that runs some code. Where a method is told that it is guarded, a handler may
// deal with its error, and the work done so far must then still be able to commit.
type Host interface {
	// Propagate returns when all that is downstream has run. It sends to a label if the terminal is "".
	Propagate(terminal, label string, trees Trees, guarded bool) error
	Log(entry *Exception, trace bool)
	// Property gives one of resolve.Properties.
	Property(name string) value.Value
}

// Databases runs statements in the unit of work. A data source of "" is the node's own.
type Databases interface {
	Dialect(dataSource string) (Dialect, error)
	Execute(dataSource string, statement Statement, guarded bool) (Table, error)
	Call(dataSource string, procedure Procedure, guarded bool) (Outcome, error)
}

// Trees travel from node to node. The last two may be nil: on the way in for an empty one, and on the way out for the one that came in.
type Trees struct{ Root, LocalEnvironment, ExceptionList *tree.Element }

// Mode says which output trees go on in place of the input ones.
type Mode struct{ Message, LocalEnvironment, ExceptionList bool }

// Pass is one message's pass through a node.
type Pass struct {
	Context   context.Context
	Host      Host
	Databases Databases

	Input Trees
	// Environment is the same for all nodes that one input message reaches. It may be nil if the code does not use it.
	Environment *tree.Element
	Mode        Mode
	// Memory is also the same for all of them. With none, memory is not limited.
	Memory *Usage

	// Now is the present, in the local time zone.
	Now time.Time
	// Limit is how long loops and calls may go on; zero for the defaults.
	Limit time.Duration
	// KeepDatabaseErrors has them set SQLSTATE, and not throw.
	KeepDatabaseErrors bool
}

// pass is the state of a Pass.
//
// Exceptions unwind the Go stack as panics of *Exception, and what no handler may see as panics of abort.
// Nearly every step of an interpreter can throw, and this keeps each to its point. None leaves Run.
type pass struct {
	Pass
	code   *Code
	env    builtin.Env
	output Trees

	frame   *frame
	globals map[*resolve.Variable]*cell
	// at is the statement or operator in progress.
	at        syntax.Node
	arguments []value.Value // a stack, for built-in functions
	// jumpTo is the label of a LEAVE or an ITERATE on its way, and returned the result of a RETURN.
	jumpTo   string
	returned item

	// handlers counts the blocks with handlers that are running; handled is what the innermost running handler has.
	handlers  int
	handled   *Exception
	lastError *Exception // of the last database statement

	sharing bool
	budget
}

// Run calls a module's Main, or works out an expression. It returns the result, and the trees that should go on.
// The code's own failure is an *Exception. The Host's errors come back as they are.
func (c *Code) Run(in Pass) (result value.Value, out Trees, err error) {
	p := &pass{Pass: in, code: c, env: builtin.Env{Clock: value.Clock{Now: in.Now}}}
	p.openUsage()
	defer p.dropVariables()
	defer p.stopSharing()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Exception:
			if err = cause; cause.downstream != nil {
				err = cause.downstream
			}
		case abort:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	if c.module == nil {
		p.at, p.frame = c.expression, &frame{cells: make([]cell, c.slots), level: 1}
		found := p.item(c.expression)
		return found.scalar(), Trees{Root: found.element}, nil
	}
	p.at, p.frame = c.module, &frame{}
	for _, v := range c.Computed {
		p.global(v)
	}
	for _, v := range c.module.Globals {
		if v.Known == nil && v.Lifetime == resolve.PerPass {
			p.global(v)
		}
	}
	result = p.invoke(c.module.Main, make([]cell, c.module.Main.Slots), 0).scalar()
	return result, p.outgoing(), nil
}

// tree is nil only for the body or the properties of a root with no children.
func (p *pass) tree(t resolve.Tree) *tree.Element {
	var root **tree.Element
	switch t {
	case resolve.InputRoot:
		return p.Input.Root
	case resolve.InputBody:
		return p.Input.Root.Last()
	case resolve.InputProperties:
		return p.Input.Root.First()
	case resolve.InputLocalEnvironment:
		root = &p.Input.LocalEnvironment
	case resolve.InputExceptionList:
		root = &p.Input.ExceptionList
	case resolve.OutputRoot:
		root = &p.output.Root
	case resolve.OutputLocalEnvironment:
		root = &p.output.LocalEnvironment
	case resolve.OutputExceptionList:
		root = &p.output.ExceptionList
	default:
		root = &p.Environment
	}
	if *root == nil && t == resolve.OutputRoot {
		*root = tree.NewRoot()
	} else if *root == nil {
		*root = tree.New(0, "", "Root")
	}
	return *root
}

// outgoing chooses between the input and output trees.
func (p *pass) outgoing() Trees {
	out := p.Input
	if p.Mode.Message {
		out.Root = p.tree(resolve.OutputRoot)
	}
	if p.Mode.LocalEnvironment {
		out.LocalEnvironment = p.tree(resolve.OutputLocalEnvironment)
	}
	if p.Mode.ExceptionList {
		out.ExceptionList = p.tree(resolve.OutputExceptionList)
	}
	return out
}

func (p *pass) propagate(s *syntax.Propagate) {
	terminal, label := "out", ""
	if s.Terminal != nil {
		var known bool
		given := p.scalar(s.Terminal)
		if terminal, known = resolve.Terminal(given); !known {
			p.fail(badArgument, "there is no terminal %.40s", given)
		}
	}
	if s.Label != nil {
		if terminal, label = "", p.text(s.Label); label == "" {
			p.fail(badArgument, "the label to PROPAGATE to is NULL or empty")
		}
	}
	out := p.outgoing()
	p.substitute(&out.Root, s.Message)
	p.substitute(&out.LocalEnvironment, s.Environment)
	p.substitute(&out.ExceptionList, s.Exception)
	if p.at = s; terminal != "" || label != "" {
		var err error
		p.waiting(func() { err = p.Host.Propagate(terminal, label, out, p.handlers > 0) })
		if p.at = s; err != nil {
			p.rethrow(err)
		}
	}
	for _, root := range [...]*tree.Element{p.output.Root, p.output.LocalEnvironment, p.output.ExceptionList} {
		if root != nil && !s.DeleteNone {
			root.Clear()
		}
	}
}

// substitute puts the tree that a clause of PROPAGATE names in the place of the usual one.
func (p *pass) substitute(root **tree.Element, clause syntax.Expr) {
	if clause == nil {
		return
	}
	if *root = p.item(clause).element; *root == nil {
		p.fail(badArgument, "PROPAGATE was given no tree to send")
	}
	if *root = p.opened(*root); p.isShared(*root) { // other nodes would read it without the lock
		*root = p.clone(*root)
	}
}
