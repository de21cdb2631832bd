package httpin

import (
	"cmp"
	"net/http"

	"github.com/integrationserver/integrationserver/internal/transport"
)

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

// failureAnswer is for a request whose message has failed. It never quotes the error, which may show SQL,
// an expression or an address.
func (e *exchange) failureAnswer(failed transport.Outgoing) *answer {
	notes := failed.Notes
	if notes[transport.KeyReused] != nil {
		return keyReused()
	}
	status, summary := http.StatusUnprocessableEntity, "the request could not be processed"
	switch {
	case notes[transport.RetryAfter] != nil:
		status, summary = http.StatusServiceUnavailable, "the request cannot be processed at present"
	case e.held != nil:
		status = http.StatusInternalServerError
	}
	if e.held != nil && e.held.kept != nil {
		return e.held.kept
	}
	detail := "node " + notes.Get(transport.BackoutNode) + ": " + cmp.Or(notes.Get(transport.Summary), summary)
	a := loggedProblem(status, detail, failed.Reference())
	if wait := notes[transport.RetryAfter]; wait != nil {
		a.headers["Retry-After"] = wait
	}
	return a
}
