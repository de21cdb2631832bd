package esql

import (
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/esql/resolve"
	"github.com/integrationserver/integrationserver/internal/esql/syntax"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// atomicWait bounds the wait for an ATOMIC block. Its holder may be waiting for a connection or a row that the waiter has.
const atomicWait = 5 * time.Second

// Shared is a flow's SHARED variables and ATOMIC locks. Its zero value is ready for use.
//
// A reference can lead into a SHARED tree from anywhere, and even reading a tree changes its indexes. So a pass
// takes mu when it first touches a SHARED variable, and keeps it to its end, except while it waits and at each poll.
type Shared struct {
	mu    sync.Mutex
	cells map[sharedKey]*cell
	roots map[*tree.Element]bool

	// locking guards atomics, and is never held for long.
	locking sync.Mutex
	atomics map[atomicKey]*atomicLock
}

type sharedKey struct {
	variable *resolve.Variable
	node     *Code // nil for one of a schema
}

type atomicKey struct{ schema, label string }

type atomicLock struct {
	// holder stands for the input message, so that its blocks can nest, also from node to node.
	holder   any
	released chan struct{}
}

// Reset forgets the variables, as a flow that stops must.
func (s *Shared) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cells, s.roots = nil, nil
}

func (p *pass) startSharing() {
	if !p.sharing {
		p.code.setting.Shared.mu.Lock()
		p.sharing = true
	}
}

func (p *pass) stopSharing() {
	if p.sharing {
		p.sharing = false
		p.code.setting.Shared.mu.Unlock()
	}
}

// shared returns a SHARED variable, which the first message to need it initialises.
func (p *pass) shared(v *resolve.Variable) *cell {
	p.startSharing()
	s, key := p.code.setting.Shared, sharedKey{variable: v}
	if v.Lifetime == resolve.SharedByNode {
		key.node = p.code
	}
	if s.cells[key] != nil {
		return s.cells[key]
	}
	made := p.initialise(v)
	if s.cells == nil {
		s.cells, s.roots = map[sharedKey]*cell{}, map[*tree.Element]bool{}
	}
	if s.cells[key] == nil { // another may have been quicker, while this one waited for a database
		s.cells[key], s.roots[made.element] = made, true
	}
	return s.cells[key]
}

// setValue does not let a SHARED tree keep a part of a message's text, and with it the whole.
func (p *pass) setValue(e *tree.Element, v value.Value) {
	if p.sharing && v.Kind() == value.Character {
		v = p.madeFrom(v, v.Private())
	}
	e.SetValue(v)
}

func (p *pass) isShared(e *tree.Element) bool {
	return p.sharing && p.code.setting.Shared.roots[rootOf(e)]
}

// lockAtomic waits for the lock of an ATOMIC block.
func (p *pass) lockAtomic(b *syntax.Block) (unlock func()) {
	s, key := p.code.setting.Shared, atomicKey{label: b.Label}
	if p.frame.routine != nil {
		key.schema = p.frame.routine.Schema()
	}
	me := &atomicLock{holder: p.tree(resolve.Environment), released: make(chan struct{})}
	var expired <-chan time.Time
	for held := s.acquire(key, me); held != me; held = s.acquire(key, me) {
		if held.holder == me.holder {
			return func() {}
		}
		if expired == nil {
			expired = time.After(atomicWait)
		}
		var err error
		p.waiting(func() {
			select {
			case <-held.released:
			case <-p.Context.Done():
				err = p.Context.Err()
			case <-expired:
				err = failure.Errorf(failure.Transient, "other instances kept the ATOMIC block for over %s", atomicWait)
			}
		})
		p.check(err)
	}
	return func() {
		s.locking.Lock()
		defer s.locking.Unlock()
		delete(s.atomics, key)
		close(me.released)
	}
}

// acquire returns who has the lock now, which is the asker if it was free.
func (s *Shared) acquire(key atomicKey, asker *atomicLock) *atomicLock {
	s.locking.Lock()
	defer s.locking.Unlock()
	if s.atomics == nil {
		s.atomics = map[atomicKey]*atomicLock{}
	}
	if s.atomics[key] == nil {
		s.atomics[key] = asker
	}
	return s.atomics[key]
}
