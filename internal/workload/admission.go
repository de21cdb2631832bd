package workload

import (
	"cmp"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
)

// admission holds the messages that have been read and not yet given to an
// instance, in lanes: one for each order key or, in an unordered flow, for each
// gate key. A lane is closed while a unit of an ordered flow has its key, or
// while its next message waits at the gate. Open lanes take turns.
type admission struct {
	ordered bool
	lanes   map[string]*lane
	// open lists the lanes that have messages and are not closed, in the order of service.
	open []*lane
	// postponed is sorted by due time.
	postponed []postponement
	gating

	// ready counts the messages in open lanes; count and bytes cover all that are here.
	ready, count, bytes int
}

type lane struct {
	key     string
	waiting []waitingJob
	closed  bool
}

type waitingJob struct {
	job *flowinstance.Job
	// arrived is zero for a job that has come back from a unit.
	arrived time.Time
}

// postponement keeps back one job or, in an ordered flow, its whole lane.
type postponement struct {
	due  time.Time
	job  *flowinstance.Job
	lane *lane
}

func newAdmission(ordered bool) *admission {
	return &admission{ordered: ordered, lanes: map[string]*lane{}, gating: gating{parked: map[string][]*lane{}}}
}

func (a *admission) keyOf(job *flowinstance.Job) string {
	if a.ordered {
		return job.Key
	}
	return job.GateKey
}

// keyOnReturn is keyOf for a job that comes back from a unit. At a gate those have lanes of their own:
// they never expire, and would keep those behind them from it. The diverted ones need no permit at all.
func (a *admission) keyOnReturn(job *flowinstance.Job) string {
	switch {
	case a.ordered || a.user == nil:
		return a.keyOf(job)
	case job.Diverted():
		return "\x00diverted"
	}
	return "\x00again " + job.GateKey
}

func (a *admission) add(job *flowinstance.Job, now time.Time) {
	a.count++
	a.bytes += job.Size()
	l := a.makeRoom(a.keyOf(job), 1)
	l.waiting = append(l.waiting, waitingJob{job, now})
}

// prepend puts jobs of one lane at its head.
func (a *admission) prepend(jobs ...waitingJob) {
	l := a.makeRoom(a.keyOnReturn(jobs[0].job), len(jobs))
	l.waiting = slices.Insert(l.waiting, 0, jobs...)
}

// makeRoom returns a lane, and accounts for the messages that the caller then puts in it.
func (a *admission) makeRoom(key string, count int) *lane {
	l := a.lanes[key]
	if l == nil {
		l = &lane{key: key}
		a.lanes[key], a.open = l, append(a.open, l)
	}
	if !l.closed {
		a.ready += count
	}
	return l
}

// oldest is when the next message to be taken arrived. There must be one.
func (a *admission) oldest() time.Time { return a.open[0].waiting[0].arrived }

// next is the next message to be taken. There must be one.
func (a *admission) next() *flowinstance.Job { return a.open[0].waiting[0].job }

// peek returns up to count of the messages that are here, whether or not they could start.
func (a *admission) peek(count int) (jobs []*flowinstance.Job) {
	for _, l := range a.lanes {
		for _, w := range l.waiting[:min(len(l.waiting), count-len(jobs))] {
			jobs = append(jobs, w.job)
		}
	}
	return jobs
}

// take removes up to count messages, stopping early once they amount to bytes.
// A suspect is taken alone. In an ordered flow their lanes stay closed until giveBack.
func (a *admission) take(count, bytes int) []*flowinstance.Job {
	jobs := make([]*flowinstance.Job, 0, min(count, a.ready))
	fits := func(job *flowinstance.Job) bool {
		return len(jobs) == 0 || job.Suspect == nil && jobs[0].Suspect == nil
	}
	for len(jobs) < count && bytes > 0 && a.canStart() && fits(a.next()) {
		l := a.close()
		for len(l.waiting) > 0 && len(jobs) < count && bytes > 0 && fits(l.waiting[0].job) && a.permitted(l.waiting[0].job) {
			job := l.waiting[0].job
			l.waiting[0], l.waiting = waitingJob{}, l.waiting[1:]
			a.permit(job)
			jobs = append(jobs, job)
			bytes -= job.Size()
			a.bytes -= job.Size()
		}
		if !a.ordered {
			a.release(l, false)
		}
	}
	a.count -= len(jobs)
	return jobs
}

// giveBack ends the task that took jobs. Those still pending return to the head of their lanes.
func (a *admission) giveBack(jobs []*flowinstance.Job) {
	a.returnPermits(jobs)
	for len(jobs) > 0 {
		// take leaves the jobs of an ordered lane side by side.
		key := a.keyOnReturn(jobs[0])
		n := slices.IndexFunc(jobs, func(job *flowinstance.Job) bool { return a.keyOnReturn(job) != key })
		if n < 0 {
			n = len(jobs)
		}
		a.giveBackToLane(key, jobs[:n])
		jobs = jobs[n:]
	}
}

func (a *admission) giveBackToLane(key string, jobs []*flowinstance.Job) {
	var returning []waitingJob
	var due time.Time
	for _, job := range jobs {
		if job.Outcome != flowinstance.Pending {
			continue
		}
		a.count++
		a.bytes += job.Size()
		if !a.ordered && !job.RetryAt.IsZero() {
			a.postpone(postponement{due: job.RetryAt, job: job})
			continue
		}
		if returning = append(returning, waitingJob{job: job}); job.RetryAt.After(due) {
			due = job.RetryAt
		}
	}
	if len(returning) > 0 {
		a.prepend(returning...)
	}
	switch {
	case !due.IsZero():
		a.postpone(postponement{due: due, lane: a.lanes[key]})
	case a.ordered:
		a.release(a.lanes[key], len(returning) > 0)
	}
}

// close closes the first open lane.
func (a *admission) close() *lane {
	l := a.open[0]
	a.open[0], a.open = nil, a.open[1:]
	l.closed = true
	a.ready -= len(l.waiting)
	return l
}

// release opens a closed lane, ahead of the others or behind them.
func (a *admission) release(l *lane, first bool) {
	l.closed = false
	a.ready += len(l.waiting)
	switch {
	case len(l.waiting) == 0:
		delete(a.lanes, l.key)
	case first:
		a.open = slices.Insert(a.open, 0, l)
	default:
		a.open = append(a.open, l)
	}
}

func (a *admission) postpone(p postponement) {
	i, _ := slices.BinarySearchFunc(a.postponed, p.due, func(p postponement, due time.Time) int { return p.due.Compare(due) })
	a.postponed = slices.Insert(a.postponed, i, p)
}

// resume readies up to so many that are due, and returns when more will be; zero if never.
func (a *admission) resume(now time.Time, most int) time.Time {
	due := 0
	for due < min(most, len(a.postponed)) && !a.postponed[due].due.After(now) {
		due++
	}
	for _, p := range slices.Backward(a.postponed[:due]) {
		a.readmit(p)
	}
	a.postponed = slices.Delete(a.postponed, 0, due)
	if len(a.postponed) == 0 {
		return time.Time{}
	}
	return a.postponed[0].due
}

// resumeSuspects readies, oldest first, the suspects whose sites another message has just passed.
func (a *admission) resumeSuspects() {
	var ready []postponement
	a.postponed = slices.DeleteFunc(a.postponed, func(p postponement) bool {
		isReady := p.first().Suspect.Ready()
		if isReady {
			ready = append(ready, p)
		}
		return isReady
	})
	slices.SortFunc(ready, func(x, y postponement) int { return cmp.Compare(x.first().Sent, y.first().Sent) })
	for _, p := range slices.Backward(ready) {
		a.readmit(p)
	}
}

// first is the job that the postponement is for.
func (p postponement) first() *flowinstance.Job {
	if p.lane != nil {
		return p.lane.waiting[0].job
	}
	return p.job
}

// readmit puts what was postponed ahead of all else.
func (a *admission) readmit(p postponement) {
	if p.lane != nil {
		a.release(p.lane, true)
	} else {
		a.prepend(waitingJob{job: p.job})
	}
}
