package workload

import (
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/pkg/flowinstance"
)

// admission holds the messages that have been read and not yet given to an
// instance, in lanes. An unordered flow has one lane, open to any number of
// instances. An ordered flow has a lane for each key, which one unit holds at a time.
type admission struct {
	ordered bool
	lanes   map[string]*lane
	// open lists the lanes that have messages and are not held, in the order of service.
	open []*lane
	// postponed is sorted by due time.
	postponed []postponement

	// ready counts the messages in open lanes; count and bytes cover all that are here.
	ready, count, bytes int
}

type lane struct {
	key     string
	waiting []waitingJob
	held    bool
}

type waitingJob struct {
	job     *flowinstance.Job
	arrived time.Time
}

// postponement keeps back one job or, in an ordered flow, its whole lane.
type postponement struct {
	due  time.Time
	job  *flowinstance.Job
	lane *lane
}

func newAdmission(ordered bool) *admission {
	return &admission{ordered: ordered, lanes: map[string]*lane{}}
}

func (a *admission) lane(key string) *lane {
	l := a.lanes[key]
	if l == nil {
		l = &lane{key: key}
		a.lanes[key] = l
	}
	return l
}

func (a *admission) add(job *flowinstance.Job, now time.Time) {
	l := a.lane(job.Key)
	l.waiting = append(l.waiting, waitingJob{job, now})
	a.count++
	a.bytes += len(job.Data)
	if !l.held {
		a.ready++
		if len(l.waiting) == 1 {
			a.open = append(a.open, l)
		}
	}
}

// oldest is when the next message to be taken arrived. There must be one.
func (a *admission) oldest() time.Time { return a.open[0].waiting[0].arrived }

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
// In an ordered flow their lanes are held until giveBack.
func (a *admission) take(count, bytes int) []*flowinstance.Job {
	jobs := make([]*flowinstance.Job, 0, min(count, a.ready))
	for len(a.open) > 0 && len(jobs) < count && bytes > 0 {
		l := a.open[0]
		for len(l.waiting) > 0 && len(jobs) < count && bytes > 0 {
			job := l.waiting[0].job
			l.waiting[0], l.waiting = waitingJob{}, l.waiting[1:]
			jobs = append(jobs, job)
			bytes -= len(job.Data)
			a.bytes -= len(job.Data)
		}
		if a.ordered {
			l.held = true
			a.ready -= len(l.waiting)
		}
		if l.held || len(l.waiting) == 0 {
			a.open = a.open[1:]
		}
	}
	a.ready -= len(jobs)
	a.count -= len(jobs)
	return jobs
}

// giveBack ends the unit that took jobs. Those still pending return to the head of their lanes.
func (a *admission) giveBack(jobs []*flowinstance.Job) {
	var returning map[string][]waitingJob
	var due map[string]time.Time
	for _, job := range jobs {
		if job.Outcome != flowinstance.Pending {
			continue
		}
		a.count++
		a.bytes += len(job.Data)
		if !a.ordered && !job.RetryAt.IsZero() {
			a.postpone(postponement{due: job.RetryAt, job: job})
			continue
		}
		if returning == nil {
			returning, due = map[string][]waitingJob{}, map[string]time.Time{}
		}
		returning[job.Key] = append(returning[job.Key], waitingJob{job: job})
		if job.RetryAt.After(due[job.Key]) {
			due[job.Key] = job.RetryAt
		}
	}
	if !a.ordered {
		a.prepend(returning[""]...)
		return
	}
	for i, job := range jobs {
		if i > 0 && job.Key == jobs[i-1].Key { // take leaves the jobs of a lane side by side
			continue
		}
		l := a.lanes[job.Key]
		l.waiting = slices.Insert(l.waiting, 0, returning[l.key]...)
		if at := due[l.key]; !at.IsZero() {
			a.postpone(postponement{due: at, lane: l})
		} else {
			a.release(l, len(returning[l.key]) > 0)
		}
	}
}

// prepend puts jobs at the head of an unordered flow's lane.
func (a *admission) prepend(jobs ...waitingJob) {
	if len(jobs) == 0 {
		return
	}
	l := a.lane("")
	if len(l.waiting) == 0 {
		a.open = append(a.open, l)
	}
	l.waiting = slices.Insert(l.waiting, 0, jobs...)
	a.ready += len(jobs)
}

// release opens a held lane, ahead of the others if it has a message to try again.
func (a *admission) release(l *lane, first bool) {
	l.held = false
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

// resume readies what is due, and returns when more will be; zero if never.
func (a *admission) resume(now time.Time) time.Time {
	for len(a.postponed) > 0 {
		p := a.postponed[0]
		if p.due.After(now) {
			return p.due
		}
		a.postponed[0], a.postponed = postponement{}, a.postponed[1:]
		if p.lane != nil {
			a.release(p.lane, true)
		} else {
			a.prepend(waitingJob{job: p.job})
		}
	}
	return time.Time{}
}
