package memory

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

var (
	// ErrTooLarge is wrapped by the error for a message that would not fit even if it were alone.
	ErrTooLarge = errors.New("the message needs more memory than the server's maxMessageMemory")
	// ErrNoRoom is for work that must let go of what it holds, and be tried again. No message is to blame for it.
	ErrNoRoom = failure.Mark(failure.Deadlock, errors.New("no room came free in the server's maxMessageMemory"))
)

// Refused reports whether err is the budget's.
func Refused(err error) bool { return errors.Is(err, ErrTooLarge) || errors.Is(err, ErrNoRoom) }

// TooLarge is the error for a message that needs more than a budget of limit bytes.
func TooLarge(limit int) error { return fmt.Errorf("%w of %v", ErrTooLarge, document.Size(limit)) }

// Account is the memory of one piece of work, for one goroutine at a time. It asks
// the budget in chunks, so most charges are an addition. A nil account counts nothing.
//
// Charges are of two kinds. Scratch memory, such as a parsed body, is given back in the
// reverse order of its taking, with Mark and Rewind. Held memory, such as an output, lasts until Release.
type Account struct {
	share    *Share
	ctx      context.Context
	patience func() time.Duration

	scratch, held int
	// before is what was in use when the current message began. The message is not judged by it.
	before int
	// reserved is kept even while it is not in use.
	reserved, peak int
	waited         time.Duration

	// granted is written under the budget's lock.
	granted int
	calling atomic.Bool
}

// Open returns an account that waits for room. A wait ends with ctx, or with ErrNoRoom after the time that patience
// gives when the wait begins. That breaks any cycle through a lock which the budget knows nothing of.
// With no patience, the account never waits and never becomes the lead.
func (s *Share) Open(ctx context.Context, patience func() time.Duration) *Account {
	return &Account{share: s, ctx: ctx, patience: patience}
}

// Used is what has been charged and not given back.
func (a *Account) Used() int { return a.scratch + a.held }

// Limit is the most that one message may take.
func (a *Account) Limit() int {
	if a == nil {
		return DefaultLimit
	}
	return a.share.budget.limit
}

// Peak is about the most that the account has used or asked for.
func (a *Account) Peak() int { return a.peak }

// Waited sums the time spent waiting for room.
func (a *Account) Waited() time.Duration {
	if a == nil {
		return 0
	}
	return a.waited
}

// StartMessage says that further charges are for another message.
func (a *Account) StartMessage() { a.before = a.Used() }

// Charge counts scratch memory.
func (a *Account) Charge(bytes int) error {
	if a == nil {
		return nil
	}
	err := a.makeRoom(bytes)
	if err == nil {
		a.scratch += bytes
	}
	return err
}

// Mark is the scratch memory in use.
func (a *Account) Mark() int {
	if a == nil {
		return 0
	}
	return a.scratch
}

// Rewind gives back the scratch memory that was charged since a mark.
func (a *Account) Rewind(mark int) {
	if a != nil && mark < a.scratch {
		a.scratch = mark
		a.trim()
	}
}

// Hold counts memory until it is released.
func (a *Account) Hold(bytes int) error {
	if a == nil {
		return nil
	}
	err := a.makeRoom(bytes)
	if err == nil {
		a.held += bytes
	}
	return err
}

// Promote turns the scratch memory that was charged since a mark into held memory.
func (a *Account) Promote(mark int) {
	a.held += a.scratch - mark
	a.scratch = mark
}

// Release undoes Hold.
func (a *Account) Release(bytes int) {
	if a != nil && bytes > 0 {
		a.held -= bytes
		a.trim()
	}
}

// Reserve waits, for as long as it takes, until the account has so much. It is for work that holds nothing yet.
func (a *Account) Reserve(bytes int) error {
	a.reserved = min(bytes, a.share.budget.limit)
	if a.reserved <= a.granted {
		return nil
	}
	return a.grow(a.reserved-a.granted, 0, func() time.Duration { return 0 })
}

// Reset gives back all but so much held memory, and starts a message. It never waits: that memory is already in use.
func (a *Account) Reset(held int) {
	a.scratch, a.held, a.before = 0, held, held
	if held > a.granted {
		a.resize(held)
	}
	a.trim()
}

// Keep is Reset for work that is done, and so needs nothing to spare.
func (a *Account) Keep(held int) {
	a.scratch, a.held, a.reserved = 0, held, 0
	a.resize(held)
}

// Close gives everything back.
func (a *Account) Close() {
	if a != nil {
		a.Keep(0)
	}
}

// Calling says whether the work is waiting for an answer that may have to come from another flow of this server.
func (a *Account) Calling(calling bool) {
	if a == nil {
		return
	}
	a.calling.Store(calling)
	if b := a.share.budget; calling && a.granted > b.allowance {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.serve()
	}
}

// chunk is the most that an account asks for beyond its need.
func (a *Account) chunk() int { return a.share.budget.limit >> 10 }

func (a *Account) makeRoom(bytes int) error {
	b, wanted := a.share.budget, a.Used()+bytes
	if wanted-a.before > b.limit {
		return TooLarge(b.limit)
	}
	a.peak = max(a.peak, wanted)
	if wanted <= a.granted {
		return nil
	}
	extra := min(wanted, a.chunk())
	if wanted <= b.allowance {
		extra = b.allowance - wanted
	}
	return a.grow(wanted-a.granted, extra, a.patience)
}

// grow gets bytes from the budget, and the extra too if that is free. A patience of zero is endless.
func (a *Account) grow(bytes, extra int, patience func() time.Duration) error {
	b := a.share.budget
	b.mu.Lock()
	if b.fits(a, bytes+extra) {
		bytes += extra
	}
	if b.tryGrant(a, bytes) {
		b.mu.Unlock()
		return nil
	}
	if patience == nil {
		b.mu.Unlock()
		return ErrNoRoom
	}
	w := b.enqueue(a, bytes)
	b.mu.Unlock()
	return a.await(w, patience())
}

func (a *Account) await(w *waiter, patience time.Duration) error {
	defer func(start time.Time) { a.waited += time.Since(start) }(time.Now())
	var expired <-chan time.Time
	if patience > 0 {
		expired = time.After(patience)
	}
	err := ErrNoRoom
	select {
	case <-w.granted:
		return nil
	case <-expired:
	case <-a.ctx.Done():
		err = a.ctx.Err()
	}
	b := a.share.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if w.place == nil { // it was granted meanwhile
		return nil
	}
	b.dequeue(w)
	return err
}

// trim returns what the account has to spare, once that is much.
func (a *Account) trim() {
	if keep := max(a.Used()+a.chunk(), a.reserved); a.granted > keep+a.chunk() {
		a.resize(keep)
	}
}

func (a *Account) resize(bytes int) {
	if bytes == a.granted {
		return
	}
	b := a.share.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.adjust(a, bytes-a.granted)
	if b.lead == a && bytes == 0 {
		b.lead = nil
	}
	b.serve()
}
