package esql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/esql/syntax"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// The kinds of exception, which name their elements in an exception list.
const (
	Recoverable = "RecoverableException"
	User        = "UserException"
	Database    = "DatabaseException"
	Parser      = "ParserException"
	Conversion  = "ConversionException"
)

// UserState is the SQLSTATE of a UserException.
const UserState = "U11111"

// Exception is a failure of ESQL code, or an entry of its log.
type Exception struct {
	Pos document.Position
	// Routine is the one that it arose in.
	Routine string

	Kind             string
	Catalog          string
	Severity, Number int
	Text             string
	Inserts          []value.Value
	// Heading, if set, stands for Text in an exception list, where the inserts have the details.
	Heading string
	// Brief is what an HTTP caller may be told, if anything.
	Brief string

	// State, Code and Native are what SQLSTATE, SQLCODE and SQLNATIVEERROR give.
	State        string
	Code, Native int

	// downstream is the error of another node, of which this is a handler's view.
	downstream error
}

func (e *Exception) Error() string {
	if e.Pos == (document.Position{}) {
		return e.Text
	}
	return e.Pos.String() + ": " + e.Text
}

// Summary is for failure.Summary.
func (e *Exception) Summary() string { return e.Brief }

// abort is a failure that no handler sees: a limit, or an error that is not the message's own.
type abort struct{ error }

// interruption is an error from outside, with where the code had got to.
type interruption struct {
	at  document.Position
	err error
}

func (e interruption) Error() string { return e.Place() + ": " + e.err.Error() }
func (e interruption) Unwrap() error { return e.err }

// Place is kept by a caller that puts its own cause in the place of err.
func (e interruption) Place() string { return e.at.String() }

// fault is a kind of failure that the interpreter itself finds.
type fault struct {
	state  string
	number int
}

var (
	badArgument  = fault{"SPS001", 2111}
	badTarget    = fault{"SPS002", 2436}
	wrongType    = fault{"S22018", 2420}
	badEval      = fault{"S42000", 2419}
	limitReached = fault{"S54000", 2111}
)

const (
	userMessage   = 2951
	databaseError = 2322
	noSQLError    = "00000"
	// maxReport bounds the characters that the values of a THROW or a LOG put in its text. Its inserts stay whole.
	maxReport = 64 << 10
)

// ExceptionOf describes any error of a message's own as ESQL would see it.
func ExceptionOf(err error) *Exception {
	if e, ok := errors.AsType[*Exception](err); ok {
		return e
	}
	e := &Exception{Kind: Recoverable, Catalog: "BIPmsgs", Severity: 3, Number: 2230, Text: err.Error(), State: "S99999"}
	e.Inserts, e.Brief = []value.Value{value.Text(e.Text)}, failure.Summary(err)
	if cause, ok := errors.AsType[*DatabaseError](err); ok {
		e.Text = cause.Error()
		e.Kind, e.Number, e.State, e.Code, e.Native = Database, databaseError, "D"+cause.State, -1, cause.Native
		e.Inserts = []value.Value{value.Text(cause.State), value.Int(int64(cause.Native)), value.Text(e.Text)}
		return e
	}
	if cause, ok := errors.AsType[*value.Error](err); ok {
		switch e.State, e.Number = cause.State, cause.Number; {
		case e.Number >= 5000:
			e.Kind, e.Brief = Parser, cause.Text
		case e.State == "S22018" || e.State == "S22007":
			e.Kind, e.Brief = Conversion, "a value is not as expected"
		}
	}
	e.Code = e.Number
	return e
}

// here places an exception at the code in progress.
func (p *pass) here(e *Exception) *Exception {
	if e.Pos = p.at.Position(); p.frame.routine != nil {
		e.Routine = p.frame.routine.FullName
	}
	return e
}

func (p *pass) faultError(f fault, format string, args ...any) *Exception {
	return p.here(ExceptionOf(&value.Error{State: f.state, Number: f.number, Text: fmt.Sprintf(format, args...)}))
}

func (p *pass) fail(f fault, format string, args ...any) { panic(p.faultError(f, format, args...)) }

// check throws an error of a value or a tree, if there is one.
func (p *pass) check(err error) {
	if err != nil {
		p.throw(err)
	}
}

func (p *pass) throw(err error) {
	if failure.KindOf(err) != failure.Own {
		panic(abort{interruption{p.at.Position(), err}})
	}
	panic(p.here(ExceptionOf(err)))
}

// rethrow throws the error of a node downstream. Unless a handler takes it, it leaves Run unchanged.
func (p *pass) rethrow(err error) {
	if failure.KindOf(err) != failure.Own {
		// A loop around the PROPAGATE may be why time ran out, whichever node it ran out in.
		if _, placed := errors.AsType[interruption](err); !placed && p.Context.Err() != nil {
			err = interruption{p.at.Position(), err}
		}
		panic(abort{err})
	}
	seen := *ExceptionOf(err)
	if seen.downstream = err; seen.Pos.Line == 0 {
		panic(p.here(&seen))
	}
	panic(&seen)
}

// report works out the clauses of THROW or LOG.
func (p *pass) report(r *syntax.Report) *Exception {
	at := p.at
	e := &Exception{Kind: User, State: UserState, Catalog: "BIPmsgs", Heading: "User generated exception"}
	e.Severity, e.Number = int(p.integerOr(r.Severity, 1)), int(p.integerOr(r.Message, userMessage))
	if catalog := p.text(r.Catalog); catalog != "" {
		e.Catalog = catalog
	}
	var texts []string
	e.Inserts = p.members(r.Values...)
	for i, room := 0, maxReport; i < len(e.Inserts) && room > 0; i++ {
		texts = append(texts, fmt.Sprintf("%.*s", room, e.Inserts[i].String()))
		room -= len(texts[i]) + 1
	}
	e.Code, e.Text = e.Number, strings.TrimSuffix(fmt.Sprintf("message %d: %s", e.Number, strings.Join(texts, "; ")), ": ")
	e.Brief = briefOf(e.Number, r.Values)
	// Four values of this form choose what a handler sees.
	if v := e.Inserts; len(v) == 4 && len(texts) == 4 && v[0].Kind() == value.Integer && v[2].Kind() == value.Integer && v[1].Size() == len(UserState) && v[1].Raw()[0] == 'U' {
		e.Code, e.State, e.Native, e.Text = int(v[0].Int()), v[1].Raw(), int(v[2].Int()), texts[3]
	}
	p.at = at
	return p.here(e)
}

// briefOf has only the text that the author has written out, since other values often quote a database's error.
func briefOf(number int, values []syntax.Expr) string {
	var texts []string
	for _, v := range values {
		if literal, ok := v.(*syntax.Literal); ok {
			texts = append(texts, literal.Value.String())
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("message %d: %s", number, strings.Join(texts, "; ")), ": ")
}

func (p *pass) log(s *syntax.Log) {
	entry := p.report(&s.Report)
	if s.Exception && p.handled != nil {
		entry.Text += ": " + p.handled.Error()
	}
	p.Host.Log(entry, s.Trace)
}

// guarded runs a block that has handlers.
func (p *pass) guarded(b *syntax.Block) signal {
	for _, s := range b.Body {
		outcome, thrown := p.try(s)
		if thrown != nil {
			var handler *syntax.Handler
			e, isException := thrown.(*Exception) //nolint:errorlint // no handler may see one inside an abort
			if isException {
				handler = handlerFor(b.Handlers, e.State)
			}
			if handler == nil {
				panic(thrown)
			}
			if outcome = p.handle(handler, e); outcome == next && handler.Exit {
				return next
			}
		}
		if outcome != next {
			return outcome
		}
	}
	return next
}

// try also returns an abort, since to panic again while deferred takes quadratic time in a deep stack.
func (p *pass) try(s syntax.Stmt) (outcome signal, thrown error) {
	frame, arguments := p.frame, len(p.arguments)
	p.handlers++
	defer func() {
		p.handlers--
		switch cause := recover().(type) {
		case nil:
		case *Exception:
			thrown, p.frame, p.arguments = cause, frame, p.arguments[:arguments]
		case abort:
			thrown = cause
		default:
			panic(cause)
		}
	}()
	return p.exec(s), nil
}

func handlerFor(handlers []*syntax.Handler, state string) *syntax.Handler {
	for _, handler := range handlers {
		if slices.ContainsFunc(handler.States, func(s syntax.State) bool {
			like, _ := value.Like(value.Text(state), s.Text, s.Escape) // the resolver has checked the pattern
			return s.Like && like || s.Text == state
		}) {
			return handler
		}
	}
	return nil
}

func (p *pass) handle(handler *syntax.Handler, e *Exception) signal {
	defer func(handled, last *Exception) { p.handled, p.lastError = handled, last }(p.handled, p.lastError)
	p.handled, p.lastError = e, e
	return p.exec(handler.Body)
}
