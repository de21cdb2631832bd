package httpin

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
)

// maxWaitingBytes bounds the bodies of a route's unanswered requests, unless one alone is larger.
const maxWaitingBytes = 64 << 20

type receiver struct {
	Route
	router  *Router
	arrived chan struct{}

	mu     sync.Mutex
	closed bool
	// open has the exchanges that are not settled, by key; unread, those of them that the flow has yet to get.
	open   map[string]*exchange
	unread []*exchange
	// bytes counts their bodies, and reading the requests whose bodies are still arriving.
	bytes, reading int
}

// exchange is one message, and the requests that wait for its answer: several if they have one Idempotency-Key.
type exchange struct {
	transport.Delivery
	waiting  int
	answer   *answer
	answered chan struct{}
	given    bool
	// held is nil unless the route has a Hold.
	held *Held
}

func newReceiver(router *Router, cfg Route) *receiver {
	return &receiver{Route: cfg, router: router, arrived: make(chan struct{}, 1), open: map[string]*exchange{}}
}

// Source implements transport.Keyed.
func (r *receiver) Source() string { return SourcePrefix + r.Pattern }

func (r *receiver) serve(w http.ResponseWriter, request *http.Request) {
	deadline := time.Now().Add(r.Timeout)
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(deadline) // a server that cannot has time-outs of its own
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()

	e, result := r.admit(w, request)
	if e != nil {
		_ = control.SetReadDeadline(time.Time{}) // or it would end the request's context
		result = r.await(request.Context(), e, deadline)
	}
	if r.Hold != nil {
		result = r.conclude(request.Context(), e, result)
	}
	_ = control.SetWriteDeadline(time.Now().Add(r.Timeout))
	result.write(w)
}

// admit returns an exchange, or else the refusal.
func (r *receiver) admit(w http.ResponseWriter, request *http.Request) (*exchange, *answer) {
	if request.ContentLength > int64(r.MaxSize) {
		return nil, tooLarge(r.MaxSize)
	}
	if r.Paused() {
		return nil, unavailable("the flow is paused")
	}
	expected := int(request.ContentLength)
	if expected < 0 {
		expected = r.MaxSize
	}
	if !r.reserve(expected) {
		return nil, unavailable("the flow is full")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, int64(r.MaxSize)))

	r.mu.Lock()
	defer r.mu.Unlock()
	r.reading, r.bytes = r.reading-1, r.bytes-expected
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, tooLarge(r.MaxSize)
	} else if err != nil {
		return nil, problem(http.StatusRequestTimeout, "the body did not arrive whole and in time")
	} else if r.closed {
		return nil, unavailable("the flow is stopping")
	}
	d := r.deliveryOf(request, body)
	if r.Hold != nil {
		e := r.hold(d, credentialsOf(request))
		r.unread = append(r.unread, e)
		return e, nil
	}
	e := r.open[d.ID.Key]
	if e == nil {
		e = r.begin(d)
		r.unread = append(r.unread, e)
	}
	e.waiting++
	return e, nil
}

// begin opens an exchange, which the caller adds to the unread before it lets go of the lock.
func (r *receiver) begin(d transport.Delivery) *exchange {
	e := &exchange{Delivery: d, answered: make(chan struct{})}
	r.open[d.ID.Key], r.bytes = e, r.bytes+len(d.Data)
	r.signal()
	return e
}

func (r *receiver) reserve(bytes int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.open)+r.reading >= r.MaxWaiting || r.bytes > 0 && r.bytes+bytes > maxWaitingBytes {
		return false
	}
	r.reading, r.bytes = r.reading+1, r.bytes+bytes
	return true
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
	r.bytes -= len(e.Data)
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
		e.answer = e.failureAnswer(out.Notes)
	}
}

func (r *receiver) Ack(_ context.Context, ids []transport.Identity) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		switch e := r.open[id.Key]; {
		case e == nil:
		case e.held != nil && e.answer == nil && e.waiting > 0:
			e.held.settled, e.Data, r.bytes = true, nil, r.bytes-len(e.Data)
		default:
			r.end(e, &answer{status: http.StatusNoContent})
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
