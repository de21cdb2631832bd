package resolve

import (
	"slices"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/esql/syntax"
)

// unit is a routine, a global variable or a module: what is wrong with it, what it does, and which others it uses.
type unit struct {
	problems, unsupported document.Problems
	uses                  []*unit
	needs                 Needs
}

func (u *unit) use(other *unit) {
	if n := len(u.uses); n == 0 || u.uses[n-1] != other {
		u.uses = append(u.uses, other)
	}
}

// Needs is what some code, and all that it calls, asks of the node that runs it.
type Needs struct {
	// Problems are its mistakes, and its uses of what is not supported.
	Problems    document.Problems
	DataSources []DataSourceUse
	Externals   []*Variable
	// Computed has the schemas' ordinary variables whose first value is no literal, and so must be worked out before anything changes.
	Computed []*Variable
	// Labels has those that PROPAGATE names, with "" for one that is computed.
	Labels []string
	// WritesShared is set if it may change a SHARED variable, and Evaluates if it uses EVAL, and so may do anything.
	WritesShared, Evaluates bool

	// trees has a place where each is named, and propagates one of a PROPAGATE.
	trees      [treeCount]*document.Position
	propagates *document.Position
}

// DataSourceUse is a statement's use of a data source.
type DataSourceUse struct {
	Pos document.Position
	// Name is "" for the node's own. Computed is set if an expression chooses it.
	Name             string
	Computed, Writes bool
	// Table is the one that an INSERT, UPDATE or DELETE changes.
	Table *Table
	// Passthru is the text of a PASSTHRU, if that is a literal. Writes is then for the database's package to tell.
	Passthru string
	// Values is how many that is given, or -1 if there is a list among them.
	Values int
}

// Uses reports whether the code can touch a tree.
func (n *Needs) Uses(t Tree) bool { return n.Evaluates || n.trees[t] != nil }

// Needs gathers those of the module and of all that it reaches.
func (m *Module) Needs() Needs {
	needs := m.unit.gather()
	if m.Kind != syntax.ComputeModule {
		for _, t := range []Tree{OutputRoot, OutputLocalEnvironment, OutputExceptionList} {
			if pos := needs.trees[t]; pos != nil {
				needs.Problems.Add(*pos, "only a COMPUTE module has output trees, and %s is a %s module", m.Name, m.Kind)
			}
		}
	}
	if m.Kind == syntax.FilterModule && needs.propagates != nil {
		needs.Problems.Add(*needs.propagates, "a FILTER module cannot PROPAGATE")
	}
	return needs
}

func (u *unit) gather() (all Needs) {
	seen := map[*unit]bool{u: true}
	for waiting := []*unit{u}; len(waiting) > 0; waiting = waiting[1:] {
		next := waiting[0]
		all.Problems = append(all.Problems, slices.Concat(next.problems, next.unsupported)...)
		all.add(&next.needs)
		for _, used := range next.uses {
			if !seen[used] {
				seen[used], waiting = true, append(waiting, used)
			}
		}
	}
	return all
}

func (n *Needs) add(other *Needs) {
	n.DataSources, n.Externals = append(n.DataSources, other.DataSources...), append(n.Externals, other.Externals...)
	n.Labels, n.Computed = append(n.Labels, other.Labels...), append(n.Computed, other.Computed...)
	n.WritesShared, n.Evaluates = n.WritesShared || other.WritesShared, n.Evaluates || other.Evaluates
	for t, pos := range other.trees {
		if n.trees[t] == nil {
			n.trees[t] = pos
		}
	}
	if n.propagates == nil {
		n.propagates = other.propagates
	}
}
