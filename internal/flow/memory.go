package flow

import (
	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// slight is an amount of memory that is not worth measuring.
const slight = 64 << 10

// Memory is the account of the unit of work. What a node charges to it as scratch is given back when the node returns.
func (c *Context) Memory() *memory.Account { return c.walker.scope.Memory }

// entry is how things stood when a message reached a node.
type entry struct {
	mark     int
	vars     *message.Object
	parsed   bool
	handOffs int
}

func (w *Walker) entering(m *message.Message) entry {
	return entry{mark: w.scope.Memory.Mark(), vars: w.scope.Vars, parsed: m.HasBody(), handOffs: w.handOffs}
}

// left gives back what a node has charged, apart from what can outlast the node.
func (w *Walker) left(e entry, m *message.Message) {
	account := w.scope.Memory
	charged, setVars := account.Mark()-e.mark, w.scope.Vars != e.vars
	w.tookMuch = w.tookMuch || charged > slight
	if charged == 0 || w.handOffs != e.handOffs || setVars && w.layout != nil && w.stage < len(w.layout.Stages) {
		return // a later stage may have any of it
	}
	if charged > slight && !e.parsed && m.HasBody() {
		// The parsed body lasts as long as the message, which a node upstream has made.
		data, _ := m.Bytes() // it was parsed from these
		e.mark += min(charged, memory.OfParsed(data, m.Format()))
	}
	if setVars {
		w.keepForVars(e.mark)
	} else {
		account.Rewind(e.mark)
	}
}

// varsMemory is the part of an account that stands for a message's variables.
type varsMemory struct{ held, measured int }

// keepForVars takes all that was charged since a mark to be in variables. Once that has grown enough to pay for it,
// it measures them.
func (w *Walker) keepForVars(mark int) {
	account, v := w.scope.Memory, &w.varsMemory
	v.held += account.Mark() - mark
	account.Promote(mark)
	if v.held > v.measured+v.measured/4+slight {
		v.measured = memory.OfValue(w.scope.Vars, v.held)
		account.Release(v.held - v.measured)
		v.held = v.measured
	}
}

// releaseMemory follows a walk.
func (w *Walker) releaseMemory() {
	w.scope.Memory.Release(w.varsMemory.held)
	if w.tookMuch {
		w.scope = expression.Scope{} // its machine still refers to the values that it last worked on
	}
	w.scope.Memory, w.varsMemory, w.tookMuch = nil, varsMemory{}, false
}
