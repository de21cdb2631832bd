package esql

import (
	"errors"

	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/memory"
)

const (
	// elementSize is about that of an element without its text.
	elementSize = 160
	// reviewStep is how much is made between two charges to the account.
	reviewStep = 16 << 10
)

// Usage is the memory of one input message's variables and trees. All its passes have the same one, since they share
// trees.
//
// Much of what code makes is soon garbage. All of it is charged at first, and
// from time to time the charge is put right by measuring what is really held.
type Usage struct {
	// Account is nil where nothing is counted.
	Account *memory.Account

	// measured is what was held when that was last measured, and fresh what has been made since.
	measured, fresh int
	// charged is what the account holds for this. The next review is due when fresh reaches due.
	charged, due int
	// innermost is the latest pass that has not been left.
	innermost *pass
}

// Leave follows each Run, once the trees of that pass are no longer in use.
func (u *Usage) Leave() { u.innermost = u.innermost.outer }

// Open is Element.Open for a node that runs no code.
func (u *Usage) Open(e *tree.Element) error {
	if cost := e.OpenCost(); cost > 0 && u.Account != nil {
		if cost > u.Account.Limit() {
			return memory.TooLarge(u.Account.Limit())
		}
		u.fresh += cost
		u.measured = max(u.measured, cost) // of all that is fresh, this much is certainly held
		if err := u.settle(); err != nil {
			return err
		}
	}
	return e.Open()
}

func (u *Usage) bill(bytes int) error {
	if bytes < u.charged {
		u.Account.Release(u.charged - bytes)
	} else if err := u.Account.Hold(bytes - u.charged); err != nil {
		return err
	}
	u.charged = bytes
	return nil
}

func (p *pass) openUsage() {
	if p.Memory == nil {
		p.Memory = &Usage{}
	}
	p.outer, p.Memory.innermost = p.Memory.innermost, p
}

// dropVariables lets go of the variables. The trees stay until Usage.Leave.
func (p *pass) dropVariables() { p.frame, p.globals, p.private = nil, nil, 0 }

// made accounts for a value that has just been computed.
func (p *pass) made(v value.Value) value.Value {
	p.charge(v.Size())
	return v
}

// madeFrom is made for a result that may share the memory of an operand. A loop that cuts or joins a long string
// would otherwise be charged for all of it at each turn, and have all its trees measured every few turns.
func (p *pass) madeFrom(operand, v value.Value) value.Value {
	p.frame.largest = max(p.frame.largest, v.Size())
	p.charge(v.Added(operand))
	return v
}

// raw is Raw for a string that may be kept, as a name is. It accounts for the copy, if there has to be one.
func (p *pass) raw(v value.Value) string {
	if v.InPieces() {
		p.charge(v.Size())
	}
	return v.Raw()
}

// charge accounts for memory that has just been taken.
func (p *pass) charge(bytes int) {
	p.steps += bytes / stepBytes
	p.frame.largest = max(p.frame.largest, bytes)
	p.private += bytes
	p.Memory.fresh += bytes
	if p.Memory.fresh >= p.Memory.due {
		p.review(0)
	}
}

// expect accounts for memory that is about to be taken, so that it is not taken if there is no room.
func (p *pass) expect(bytes int) {
	if bytes < reviewStep {
		p.Memory.fresh += bytes
		return
	}
	p.review(bytes)
}

// review brings the account up to date.
func (p *pass) review(expected int) {
	u := p.Memory
	if u.Account == nil {
		return
	}
	limit := u.Account.Limit()
	// Measuring takes time in proportion to what is held, so it waits until a part of that has been made.
	if u.fresh >= max(u.measured/8, limit/32) || expected > 0 && u.measured+u.fresh+expected > limit/2 {
		own, shared := p.measure()
		u.measured, u.fresh = own, 0
		if own+shared+expected > limit {
			p.exceeded("%v", memory.TooLarge(limit))
		}
	}
	u.measured += expected
	u.due = u.fresh + reviewStep
	if p.sharing {
		p.steps = pollEvery // it must not wait for room before poll has let go of the shared variables
		return
	}
	p.checkRoom(u.settle())
}

// settle charges the account. Near the limit it leaves out what may be garbage, or a message that fits could be
// refused.
func (u *Usage) settle() error {
	if u.Account == nil {
		return nil
	}
	return u.bill(max(u.measured, min(u.measured+u.fresh, u.Account.Limit()/2)))
}

func (p *pass) checkRoom(err error) {
	switch {
	case errors.Is(err, memory.ErrTooLarge):
		p.exceeded("%v", err)
	case err != nil:
		panic(abort{interruption{p.at.Position(), err}})
	}
}

// hold counts a list among what is in memory, until the frame's release.
func (p *pass) hold(list *[]item) *frame {
	f := p.frame
	p.charge(len(*list) * elementSize / 2)
	f.building = append(f.building, list)
	return f
}

func (f *frame) release() { f.building = f.building[:len(f.building)-1] }

// measure returns what the message holds, and what the shared variables do if the pass uses any.
func (p *pass) measure() (own, shared int) {
	m := measurement{counted: map[*tree.Element]bool{}}
	if p.sharing {
		for _, c := range p.code.setting.Shared.cells {
			m.addItem(c.item)
		}
	}
	shared = m.bytes
	for on := p; on != nil; on = on.outer {
		m.addTrees(on.Input)
		m.addTrees(on.output)
		m.addTree(on.Environment)
		if on != p {
			m.bytes += on.private // its variables may lead to shared trees, which it does not have locked
		}
	}
	trees := m.bytes
	for _, c := range p.globals {
		m.addItem(c.item)
	}
	for f := p.frame; f != nil; f = f.caller {
		if f != p.frame {
			m.bytes += f.largest
		}
		m.addFrame(f)
	}
	p.private = m.bytes - trees
	return m.bytes - shared, shared
}

// measurement sums values and trees. A tree counts once, however it is reached.
type measurement struct {
	bytes   int
	counted map[*tree.Element]bool
}

func (m *measurement) addFrame(f *frame) {
	for i := range f.cells {
		m.addItem(f.cells[i].item)
	}
	for _, list := range f.building {
		for _, it := range *list {
			m.bytes += elementSize / 2
			m.addItem(it)
		}
	}
}

func (m *measurement) addItem(it item) {
	m.bytes += it.value.Size()
	m.addTree(it.element)
}

func (m *measurement) addTrees(t Trees) {
	m.addTree(t.Root)
	m.addTree(t.LocalEnvironment)
	m.addTree(t.ExceptionList)
}

func (m *measurement) addTree(e *tree.Element) {
	if e == nil {
		return
	}
	if root := rootOf(e); !m.counted[root] {
		m.counted[root] = true
		m.bytes += root.Size()
	}
}

func rootOf(e *tree.Element) *tree.Element {
	for e.Parent() != nil {
		e = e.Parent()
	}
	return e
}
