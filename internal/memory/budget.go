// Package memory keeps a server's messages within one budget.
//
// Each unit of work has an [Account], which it charges before it allocates. Work cannot say ahead how much it will
// need, so if all could take from the whole budget, each might end up with a part and wait for the rest. Accounts
// therefore share only half of it. One account at a time, the lead, may go past that half, up to the whole budget for
// one message. The lead never waits for memory, so there is always work that can finish. Others become the lead in the
// order in which they began to wait, so no large message is passed over for ever.
//
// What is held outside units, such as messages that wait for an instance, is in a [Buffer]. Buffers never wait: their
// owners read less, refuse a request or drop a cached row.
//
// Flows, and buffers, are kept from crowding each other out by one rule: none may hold more than twice what it leaves
// free.
package memory

import (
	"container/list"
	"sync"
)

// DefaultLimit is the budget unless one is set, or the server has little memory.
const DefaultLimit = 1 << 30

// Budget is the memory of one server's messages.
type Budget struct {
	limit int
	// allowance is what any account or buffer may have at once, so that small messages pass however full the budget is.
	allowance int

	// mu guards the rest, and the fields that other types say it does.
	mu sync.Mutex
	// granted sums what the accounts have, the lead included.
	granted        int
	lead           *Account
	inputs, caches pool
	waiters        list.List // of *waiter, oldest first
	waits          int64
}

// New returns a budget of limit bytes.
func New(limit int) *Budget {
	return &Budget{limit: limit, allowance: limit >> 14, inputs: pool{size: limit / 4}, caches: pool{size: limit / 8}}
}

// Limit is the budget's size, and so the most that one message may take.
func (b *Budget) Limit() int { return b.limit }

// BudgetStatus is a budget at one moment.
type BudgetStatus struct {
	Limit int `json:"limit"`
	// Used is the sum of what units of work, messages that were read and caches hold.
	Used   int `json:"used"`
	Units  int `json:"units"`
	Inputs int `json:"inputs"`
	Caches int `json:"caches"`
	// Waiting counts the units that wait for room, and Waits all such waits so far.
	Waiting int   `json:"waiting"`
	Waits   int64 `json:"waits"`
}

// Status reports the budget's use.
func (b *Budget) Status() BudgetStatus {
	b.mu.Lock()
	defer b.mu.Unlock()
	return BudgetStatus{
		Limit: b.limit, Used: b.granted + b.inputs.held + b.caches.held,
		Units: b.granted, Inputs: b.inputs.held, Caches: b.caches.held,
		Waiting: b.waiters.Len(), Waits: b.waits,
	}
}

// Share is what the accounts of one flow hold together. The budget's lock guards it.
type Share struct {
	budget           *Budget
	granted, waiting int
}

// NewShare returns a share that holds nothing.
func (b *Budget) NewShare() *Share { return &Share{budget: b} }

// Waiting counts the share's accounts that wait for room.
func (s *Share) Waiting() int {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	return s.waiting
}

// fairRoom is how much more a holder may take, if it is to end with no more than twice what is then free.
func fairRoom(held, free int) int { return min(free, (2*free-held)/3) }

// taken is all that counts against the shared half, and the lead's memory besides.
// Buffers can overfill their pools, and that must not leave units with nothing.
func (b *Budget) taken() int {
	return b.granted + min(b.inputs.held, b.inputs.size) + min(b.caches.held, b.caches.size)
}

// fits reports whether an account can have more without becoming the lead.
func (b *Budget) fits(a *Account, bytes int) bool {
	if a == b.lead || a.granted+bytes <= b.allowance {
		return true
	}
	held, free := a.share.granted, b.limit/2-b.taken()
	if b.lead != nil {
		free += b.lead.granted
		if b.lead.share == a.share {
			held -= b.lead.granted
		}
	}
	return bytes <= fairRoom(held, free)
}

// mayLead reports whether an account can become the lead. It can take that place from
// another flow's account, which may be held up for long, if there is room for what that one has.
func (b *Budget) mayLead(a *Account) bool {
	switch others := b.taken() - a.granted; {
	case b.lead == nil:
		return true
	case b.lead.share == a.share:
		return false
	case b.lead.calling.Load():
		// The lead may be waiting for this very work.
		return others <= b.limit
	default:
		return others <= b.limit/2
	}
}

// tryGrant gives an account more if it can have it now.
func (b *Budget) tryGrant(a *Account, bytes int) bool {
	if !b.fits(a, bytes) {
		if a.patience == nil || !b.mayLead(a) {
			return false
		}
		b.lead = a
	}
	b.adjust(a, bytes)
	return true
}

func (b *Budget) adjust(a *Account, bytes int) {
	a.granted += bytes
	a.share.granted += bytes
	b.granted += bytes
}

// waiter is an account's request for more.
type waiter struct {
	account *Account
	bytes   int
	// granted is closed when the account has the bytes.
	granted chan struct{}
	place   *list.Element
}

func (b *Budget) enqueue(a *Account, bytes int) *waiter {
	w := &waiter{account: a, bytes: bytes, granted: make(chan struct{})}
	w.place = b.waiters.PushBack(w)
	a.share.waiting++
	b.waits++
	return w
}

func (b *Budget) dequeue(w *waiter) {
	b.waiters.Remove(w.place)
	w.place = nil
	w.account.share.waiting--
}

// serve grants what it can to the waiters, oldest first. It follows every change that makes room.
func (b *Budget) serve() {
	for e := b.waiters.Front(); e != nil; {
		w := e.Value.(*waiter)
		e = e.Next()
		if b.tryGrant(w.account, w.bytes) {
			b.dequeue(w)
			close(w.granted)
		}
	}
}
