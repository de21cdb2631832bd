// Package evidence decides whose fault a doubtful failure is: the message's, or that of the database, service or
// broker that it was sent to.
//
// A message that fails becomes a Suspect at the Site where it failed. Each of its failures is judged by the next
// new message to reach that site. If that one passes, the failure is a strike against the suspect. If it fails too,
// the failure says nothing. A suspect is blamed once it has enough strikes and has gone on failing for a while. So
// a message that is alone is never blamed, and neither are those that fail in an outage.
//
// The package has no clock and does no I/O.
package evidence

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// siteMemory is how long a site without suspects is remembered.
const siteMemory = time.Minute

// Site is a place where messages are put to the same test. A message that takes another way proves nothing there.
type Site struct {
	// Node is empty for the commit, and for the outputs that are sent after it.
	Node string
	// Operation tells apart the things that one node does, such as its statements.
	Operation string
}

// Log is what one flow knows about the sites where messages have failed. Its zero value is ready for use, and it
// is safe for concurrent use.
type Log struct {
	mu    sync.Mutex
	sites map[Site]*history
	// watching is set while there are sites, so that a healthy flow takes no lock.
	watching atomic.Bool
	// progressAt is when the flow last finished a message, at any site or none.
	progressAt time.Time
}

// history is what has happened at one site.
type history struct {
	suspects map[*Suspect]struct{}
	// failedAt is the time of the latest failure, and passedAt that at which the latest work to pass had begun.
	failedAt, passedAt time.Time
	// streak counts the failures since a message last passed, leaving out those that strikes explain.
	streak int
	// unreliability is the number of strikes that prove nothing here, since messages with nearly as many have passed.
	unreliability int
	clearedAt     time.Time
}

// strikesNeeded grows with the number of suspects: one message that passes cannot speak against hundreds that fail.
func (h *history) strikesNeeded() int { return bits.Len(uint(len(h.suspects))) }

// Watching reports whether there is any use in calling Passed.
func (l *Log) Watching() bool { return l.watching.Load() }

// Watch starts to note passes at a site, where work has failed that was not one message's alone.
func (l *Log) Watch(site Site, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.historyOf(site).failedAt = now
}

func (l *Log) historyOf(site Site) *history {
	if l.sites == nil {
		l.sites = map[Site]*history{}
	}
	if l.sites[site] == nil {
		l.sites[site] = &history{suspects: map[*Suspect]struct{}{}}
		l.watching.Store(true)
	}
	return l.sites[site]
}

// Passed takes in work that has succeeded, and the sites that it passed. It speaks only against failures from
// before it began, since an outage may have started after it had got through.
func (l *Log) Passed(passed func(Site) bool, began, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for site, h := range l.sites {
		if len(h.suspects) == 0 && now.Sub(h.failedAt) > siteMemory {
			delete(l.sites, site)
		} else if passed(site) {
			h.pass(began)
		}
	}
	l.watching.Store(len(l.sites) > 0)
}

func (h *history) pass(began time.Time) {
	if began.After(h.passedAt) {
		h.passedAt = began
	}
	if !began.Before(h.failedAt) {
		h.streak = 0
	}
	for s := range h.suspects {
		if s.unjudged && !began.Before(s.failedAt) {
			s.unjudged = false
			s.strikes++
		}
	}
}

// Progressed notes that the flow has finished a message.
func (l *Log) Progressed(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.progressAt = now
}

// Forget drops everything, for a flow that has handed its messages back.
func (l *Log) Forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sites = nil
	l.watching.Store(false)
}

// Report describes a suspect to users.
type Report struct {
	// Message names it, as in "position 7 of ORDERS.IN".
	Message  string    `json:"message"`
	Node     string    `json:"node,omitempty"`
	Error    string    `json:"error"`
	Failures int       `json:"failures"`
	Since    time.Time `json:"since"`
}

// Reports describes the suspects that have failed for longest, and counts all.
func (l *Log) Reports(most int) (reports []Report, total int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var all []*Suspect
	for _, h := range l.sites {
		all = slices.AppendSeq(all, maps.Keys(h.suspects))
	}
	slices.SortFunc(all, func(a, b *Suspect) int { return a.since.Compare(b.since) })
	for _, s := range all[:min(most, len(all))] {
		cause, _, _ := strings.Cut(s.cause.Error(), "\n")
		reports = append(reports, Report{
			Message: s.name, Node: s.site.Node, Error: fmt.Sprintf("%.1000s", cause), Failures: s.failures, Since: s.since,
		})
	}
	return reports, len(all)
}
