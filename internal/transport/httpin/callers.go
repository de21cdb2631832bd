package httpin

import (
	"cmp"
	"net/http"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const idempotencyKey = "Idempotency-Key"

var _ transport.Callers = (*receiver)(nil)

// Drop implements transport.Callers.
func (r *receiver) Drop(id transport.Identity) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.open[id.Key]
	if e == nil || e.waiting > 0 {
		return false
	}
	r.end(e, nil)
	return true
}

// WillResend implements transport.Callers.
func (r *receiver) WillResend(id transport.Identity, reply transport.Outgoing) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.open[id.Key]
	if e == nil || e.held != nil || e.Headers.Get(idempotencyKey) == "" {
		return false
	}
	status := answerOf(reply).status
	return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// failureAnswer is for a request whose message has failed, given the notes on its backout copy.
func (e *exchange) failureAnswer(notes message.Headers) *answer {
	detail := "node " + notes.Get(transport.BackoutNode) + ": " + notes.Get(transport.BackoutError)
	var kept *answer
	if e.held != nil {
		kept = e.held.kept
	}
	switch {
	case notes[transport.RetryAfter] != nil:
		a := problem(http.StatusServiceUnavailable, detail)
		a.headers["Retry-After"] = notes[transport.RetryAfter]
		return cmp.Or(kept, a)
	case e.held != nil:
		return cmp.Or(kept, problem(http.StatusInternalServerError, detail))
	}
	return problem(http.StatusUnprocessableEntity, detail)
}
