package httpcall

import (
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// longestWait bounds a Retry-After, so that a wrong clock or unit cannot stop a flow for days.
const longestWait = time.Hour

// retryAfter reports whether the service asks to be left alone, and for how long. A 429 asks that even with no header.
func (a *Answer) retryAfter(now time.Time) (wait time.Duration, asked bool) {
	if a.Status < 400 {
		return 0, false
	}
	text := a.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longestWait), true
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0, a.Status == http.StatusTooManyRequests
	}
	if theirs, err := http.ParseTime(a.Header.Get("Date")); err == nil {
		now = theirs
	}
	return min(max(until.Sub(now), 0), longestWait), true
}

// waits keeps a node from calling a service that has asked it to wait. The engine holds queued messages back by itself,
// but each HTTP caller is run at once. One refusal may concern one request alone, so it takes two in a row.
type waits struct {
	mu     sync.Mutex
	byHost map[string]refusals
}

// refusals is a host's latest answers, if they asked for a wait.
type refusals struct {
	last    transport.Identity
	several bool
	until   time.Time
}

// note takes in the answer to a message's call.
func (w *waits) note(id transport.Identity, a *Answer, now time.Time) {
	wait, _ := a.retryAfter(now)
	w.mu.Lock()
	defer w.mu.Unlock()
	if wait == 0 {
		delete(w.byHost, a.host)
		return
	}
	if w.byHost == nil {
		w.byHost = map[string]refusals{}
	}
	maps.DeleteFunc(w.byHost, func(_ string, r refusals) bool { return r.until.Before(now) })
	before, refused := w.byHost[a.host]
	w.byHost[a.host] = refusals{last: id, several: refused && before.last != id, until: now.Add(wait)}
}

// check fails while a host is to be left alone.
func (w *waits) check(host string, now time.Time) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := w.byHost[host]
	if !r.several || !r.until.After(now) {
		return nil
	}
	left := r.until.Sub(now)
	return failure.WithRetryAfter(left, fmt.Errorf("%s has asked for no calls for another %s", host, left.Round(time.Second)))
}
