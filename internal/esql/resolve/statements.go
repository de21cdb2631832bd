package resolve

import (
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/esql/syntax"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
)

func (r *resolver) statement(s syntax.Stmt) {
	r.nesting++
	defer func() { r.nesting-- }()
	switch s := s.(type) {
	case *syntax.Block:
		r.block(s, s.Label)
	case *syntax.Declare:
		r.declare(s)
	case *syntax.Set:
		r.set(s)
	case *syntax.If:
		r.expr(s.Subject)
		for _, branch := range s.Branches {
			r.expr(branch.Test)
			r.block(branch.Body, "")
		}
		if s.Else != nil {
			r.block(s.Else, "")
		}
	case *syntax.Loop:
		r.expr(s.While)
		r.block(s.Body, s.Label, s.Until)
	case *syntax.For:
		defer r.enterScope()()
		r.treeRange(s.Range)
		r.mayChange(s.Range.Source)
		r.block(s.Body, s.Label)
	case *syntax.Jump:
		if !slices.Contains(r.labels, s.Label) {
			r.problem(s, "no loop or block around this has the label %s", s.Label)
		}
	case *syntax.Return:
		r.returnStatement(s)
	case *syntax.CallStmt:
		r.callStatement(s)
	case *syntax.Propagate:
		r.propagate(s)
	case *syntax.Throw:
		r.report(&s.Report)
	case *syntax.Log:
		r.report(&s.Report)
	case *syntax.Resignal:
		if !r.inHandler {
			r.problem(s, "RESIGNAL can stand only in a handler")
		}
	case *syntax.Do:
		r.expr(s.X)
	case *syntax.Insert, *syntax.Update, *syntax.DeleteFrom:
		r.change(s)
	case *syntax.Commit:
		r.unsupported(s, "COMMIT and ROLLBACK are not supported: the unit of work commits all of a message's changes, or none")
	default:
		r.treeStatement(s)
	}
}

// block also resolves expressions that come after it and see its variables.
func (r *resolver) block(b *syntax.Block, label string, after ...syntax.Expr) {
	defer r.enterScope()()
	if label != "" {
		r.labels = append(r.labels, label)
		defer func() { r.labels = r.labels[:len(r.labels)-1] }()
	}
	for _, s := range b.Body {
		r.statement(s)
	}
	r.exprs(after...)
	defer func(was bool) { r.inHandler = was }(r.inHandler)
	r.inHandler = true
	for _, handler := range b.Handlers {
		for _, state := range handler.States {
			if _, err := value.Like(value.Text(""), state.Text, state.Escape); state.Like && err != nil {
				r.problem(handler, "%v", err)
			}
		}
		r.statement(handler.Body)
	}
}

func (r *resolver) set(s *syntax.Set) {
	r.expr(s.Source)
	if s.Aspect != syntax.Whole && s.Aspect != syntax.ValueAspect {
		r.fieldTarget(s.Target)
		return
	}
	if v, known := Constant(s.Source); known && v.IsNull() && s.Aspect == syntax.Whole {
		r.removed = s.Target
	}
	target := r.target(s.Target)
	_, isList := s.Source.(*syntax.ListOf)
	_, isRow := s.Source.(*syntax.RowOf)
	switch {
	case isList && !target.List:
		r.problem(s.Source, "a LIST can be assigned only to a path that ends in []")
	case isRow && target.List:
		r.problem(s.Source, "a ROW cannot be assigned to a path that ends in []")
	case target.List && (len(target.Steps) == 0 || slices.ContainsFunc(target.Steps[:len(target.Steps)-1], func(s Step) bool { return s.Index.All })):
		r.problem(s.Target, "[] can stand only on the last field of a path that is assigned to")
	}
}

func (r *resolver) returnStatement(s *syntax.Return) {
	r.expr(s.X)
	switch {
	case r.routine == nil:
		r.problem(s, "RETURN can stand only in a routine")
	case s.X == nil && r.routine.Returns != nil:
		r.problem(s, "%s must return a value", r.routine.Name)
	case s.X != nil && r.routine.Returns == nil:
		r.problem(s, "%s has no RETURNS clause, so it cannot return a value", r.routine.Name)
	case s.X != nil && r.routine.Returns.Class == syntax.Reference:
		r.mayChange(s.X)
	}
}

func (r *resolver) report(report *syntax.Report) {
	r.exprs(report.Severity, report.Catalog, report.Message)
	r.exprs(report.Values...)
}

// Terminal returns the terminal that a value of PROPAGATE TO TERMINAL means, which is "" for nowhere.
func Terminal(v value.Value) (name string, ok bool) {
	terminals := []string{"nowhere", "failure", "out", "out1", "out2", "out3", "out4"} // from -2
	i := slices.Index(terminals, v.Raw())
	if v.Kind() == value.Integer && v.Int() >= -2 && v.Int() <= 4 {
		i = int(v.Int()) + 2
	}
	if i <= 0 {
		return "", i == 0
	}
	return terminals[i], true
}

func (r *resolver) propagate(s *syntax.Propagate) {
	r.exprs(s.Terminal, s.Label, s.Environment, s.Message, s.Exception)
	r.unit.needs.propagates = &s.Pos
	if known, ok := Constant(s.Terminal); ok {
		if _, ok := Terminal(known); !ok {
			r.problem(s.Terminal, "there is no terminal %s; there are out, out1 to out4, failure and nowhere", known)
		}
	}
	if s.Label != nil {
		known, _ := Constant(s.Label)
		r.unit.needs.Labels = append(r.unit.needs.Labels, known.Raw())
	}
}

func (r *resolver) treeStatement(s syntax.Stmt) {
	switch s := s.(type) {
	case *syntax.Create:
		r.create(s)
	case *syntax.Move:
		if r.cursor(s.Cursor); s.To != nil {
			r.pathExpr(s.To)
			r.mayChange(s.To)
		}
		r.naming(&s.Naming)
	case *syntax.Delete:
		r.removed = s.Target
		r.fieldTarget(s.Target)
	case *syntax.Detach:
		r.fieldTarget(s.Cursor)
	case *syntax.Attach:
		r.cursor(s.Cursor)
		r.fieldTarget(s.Target)
	}
}

func (r *resolver) create(s *syntax.Create) {
	r.fieldTarget(s.Target)
	if s.As != nil {
		r.cursor(s.As)
	}
	if s.From != nil {
		r.pathExpr(s.From)
	}
	r.exprs(s.Domain, s.Value, s.Parse)
	r.naming(&s.Naming)
	r.bitstream(&s.Bitstream)
	if s.Where == syntax.Field && (s.Domain != nil || s.Parse != nil) {
		r.problem(s, "CREATE FIELD cannot have DOMAIN or PARSE; use CREATE LASTCHILD OF")
	}
	if (s.RepeatName || s.RepeatType) && s.Where != syntax.PreviousSibling && s.Where != syntax.NextSibling {
		r.problem(s, "REPEAT is for a sibling")
	}
	if name, ok := Constant(s.Domain); ok && !name.IsNull() {
		if domain, known := Domain(name.Raw()); tree.IsUnsupportedDomain(domain) {
			r.checkDomain(s.Domain, domain)
		} else if !known {
			r.problem(s.Domain, "there is no domain %s", name)
		}
	}
}

// Domain returns the usual spelling of a DOMAIN, and whether it is that of a body or a header which is supported.
func Domain(name string) (string, bool) {
	if upper := strings.ToUpper(name); tree.IsBodyDomain(upper) || tree.IsUnsupportedDomain(upper) {
		return upper, tree.IsBodyDomain(upper)
	}
	for _, header := range []string{
		"Properties", "MQMD", "MQRFH2", "MQRFH2C", "HTTPInputHeader", "HTTPReplyHeader", "HTTPRequestHeader", "HTTPResponseHeader",
	} {
		if strings.EqualFold(name, header) {
			return header, true
		}
	}
	return name, false
}

func (r *resolver) naming(n *syntax.Naming) {
	if r.exprs(n.Type, n.Namespace, n.Name); n.Identity != nil {
		n.Ref = new(r.step(n.Identity))
	}
}
