package httpin

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
)

type receiver struct {
	Route
	router  *Router
	budget  *memory.Budget
	arrived chan struct{}

	mu     sync.Mutex
	closed bool
	// open has the exchanges that are not settled, by key; unread, those of them that the flow has yet to get.
	open   map[string]*exchange
	unread []*exchange
	used   usedKeys
	// waiting counts their memory.
	waiting *memory.Buffer
}

// exchange is one message, and the requests that wait for its answer: several if they have one Idempotency-Key.
type exchange struct {
	transport.Delivery
	size     int // as the receiver's buffer counts it
	waiting  int
	answer   *answer
	answered chan struct{}
	given    bool
	// held is nil unless the route has a Hold.
	held *Held
}

func newReceiver(router *Router, cfg Route) *receiver {
	budget := router.Memory
	if budget == nil {
		budget = memory.New(memory.DefaultLimit)
	}
	return &receiver{
		Route: cfg, router: router, budget: budget, waiting: budget.NewInput(),
		arrived: make(chan struct{}, 1), open: map[string]*exchange{},
	}
}

// Source implements transport.Keyed.
func (r *receiver) Source() string { return SourcePrefix + r.Pattern }

func (r *receiver) serve(w http.ResponseWriter, request *http.Request) {
	deadline := time.Now().Add(r.Timeout)
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(deadline) // a server that cannot has time-outs of its own
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()

	// The request's own buffer has its body while that arrives, and its answer while that leaves.
	buffer := r.budget.NewInput()
	defer buffer.Clear()
	e, result := r.admit(w, request, buffer)
	if e != nil {
		_ = control.SetReadDeadline(time.Time{}) // or it would end the request's context
		result = r.await(request.Context(), e, deadline)
	}
	if r.Hold != nil {
		result = r.conclude(request.Context(), e, result)
	}
	_ = control.SetWriteDeadline(time.Now().Add(r.Timeout))
	buffer.Set(len(result.body))
	result.write(w)
}

// admit returns an exchange, or else the refusal.
func (r *receiver) admit(w http.ResponseWriter, request *http.Request, buffer *memory.Buffer) (*exchange, *answer) {
	if request.ContentLength > int64(r.MaxSize) {
		return nil, tooLarge(r.MaxSize)
	}
	if r.Paused() {
		return nil, unavailable("the flow is paused")
	}
	if r.isFull() {
		return nil, unavailable("the flow is full")
	}
	body, refusal := r.readBody(w, request, buffer)
	buffer.Clear()
	if refusal != nil {
		return nil, refusal
	}
	d := r.deliveryOf(request, body)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, unavailable("the flow is stopping")
	}
	if !r.hasRoom(sizeOf(d.Data, d.Headers)) {
		return nil, unavailable("the flow is full")
	}
	if r.Hold != nil {
		e := r.hold(d, credentialsOf(request))
		r.unread = append(r.unread, e)
		return e, nil
	}
	e := r.open[d.ID.Key]
	if e != nil && e.ID != d.ID || r.used.conflict(d.ID) {
		return nil, keyReused()
	}
	if e == nil {
		e = r.begin(d)
		r.unread = append(r.unread, e)
	}
	e.waiting++
	return e, nil
}

// begin opens an exchange, which the caller adds to the unread before it lets go of the lock.
func (r *receiver) begin(d transport.Delivery) *exchange {
	e := &exchange{Delivery: d, size: sizeOf(d.Data, d.Headers), answered: make(chan struct{})}
	r.open[d.ID.Key] = e
	r.waiting.Add(e.size)
	r.signal()
	return e
}

func (r *receiver) signal() {
	select {
	case r.arrived <- struct{}{}:
	default:
	}
}

func (r *receiver) await(ctx context.Context, e *exchange, deadline time.Time) *answer {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	select {
	case <-e.answered:
		return e.answer
	case <-ctx.Done():
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.given {
		return e.answer
	}
	e.waiting--
	if i := slices.Index(r.unread, e); i >= 0 && e.waiting == 0 {
		r.unread = slices.Delete(r.unread, i, i+1)
		r.end(e, unavailable("the flow did not get to the request in time, and has not processed it"))
	}
	switch {
	case e.held != nil:
		if e.held.settled {
			r.end(e, nil)
		}
		return nil // for conclude to deal with
	case e.given:
		return e.answer
	}
	const advice = "the flow has not finished in time, and may yet commit; send it again with the same Idempotency-Key"
	return retryLater(http.StatusGatewayTimeout, advice)
}

// give sends an answer, or the one that the flow has made. The caller holds the lock.
func (e *exchange) give(otherwise *answer) {
	if !e.given {
		e.answer, e.given = cmp.Or(e.answer, otherwise), true
		close(e.answered)
	}
}

// end is give, and forgets the exchange.
func (r *receiver) end(e *exchange, otherwise *answer) {
	e.give(otherwise)
	if e.held != nil {
		r.router.held.Delete(e.ID.Key)
	}
	delete(r.open, e.ID.Key)
	r.dropBody(e)
}

func (r *receiver) Receive(ctx context.Context, window transport.Window) (batch []transport.Delivery, err error) {
	for {
		r.mu.Lock()
		for bytes := 0; len(r.unread) > 0 && (batch == nil || len(batch) < window.Count && bytes < window.Bytes); {
			batch, bytes = append(batch, r.unread[0].Delivery), bytes+len(r.unread[0].Data)
			r.unread[0], r.unread = nil, r.unread[1:]
		}
		closed := r.closed
		r.mu.Unlock()
		switch {
		case closed:
			return nil, wire.ErrClosed
		case batch != nil:
			return batch, nil
		}
		select {
		case <-r.arrived:
		case <-ctx.Done():
			return nil, wire.Interrupted(ctx)
		}
	}
}

// Reply implements transport.Replier. The first for a message counts.
func (r *receiver) Reply(id transport.Identity, out transport.Outgoing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.open[id.Key]
	if e == nil || e.answer != nil {
		return
	}
	if out.Notes == nil {
		e.answer = answerOf(out)
	} else {
		e.answer = e.failureAnswer(out)
	}
}

func (r *receiver) Ack(_ context.Context, ids []transport.Identity) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		switch e := r.open[id.Key]; {
		case e == nil:
		case e.held != nil && e.answer == nil && e.waiting > 0:
			e.held.settled = true
			r.dropBody(e)
		default:
			r.end(e, &answer{status: http.StatusNoContent})
			if e.answer.status < http.StatusBadRequest {
				r.used.add(id)
			}
		}
	}
	return nil
}

func (r *receiver) Close(context.Context) error {
	r.router.unroute(r)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed, r.unread = true, nil
	for _, e := range r.open {
		r.end(e, unavailable("the flow stopped before it could answer"))
	}
	r.signal()
	return nil
}
