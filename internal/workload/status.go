package workload

import (
	"cmp"
	"slices"
	"sync"
	"time"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/integrationserver/integrationserver/internal/evidence"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// State is what a flow is doing.
type State string

// The states of a flow.
const (
	Starting State = "starting"
	Running  State = "running"
	// Paused is a flow that waits out an environment fault.
	Paused  State = "paused"
	Stopped State = "stopped"
)

const shownSuspects = 10

// Status is a flow at one moment.
type Status struct {
	State     State     `json:"state"`
	Diagnosis Diagnosis `json:"diagnosis"`
	// StartedAt is when it began to read; zero unless it is reading.
	StartedAt time.Time `json:"-"`
	// Cause says why the flow is paused, or is running slowly; Since, from when, if that is known.
	Cause string    `json:"cause,omitempty"`
	Since time.Time `json:"since,omitzero"`

	Instances     int `json:"instances"`
	PeakInstances int `json:"peakInstances"`
	Busy          int `json:"busy"`
	// WaitingForConnection counts those of the busy instances that wait on a pool.
	WaitingForConnection int `json:"waitingForConnection"`
	// WaitingForMemory counts those that wait for room in maxMessageMemory.
	WaitingForMemory int `json:"waitingForMemory"`
	// ReadAhead counts the messages that wait for an instance.
	ReadAhead int `json:"readAhead"`
	// UnitLimit is the most messages that the next unit may take.
	UnitLimit int `json:"unitLimit"`
	// UnitSeconds is the time that a unit takes, and UnitMessages its size, averaged over the last few.
	UnitSeconds  float64 `json:"unitSeconds"`
	UnitMessages float64 `json:"unitMessages"`
	// WaitingAtCap counts the instances that wait to enter a node or a subflow with concurrentTasks.
	WaitingAtCap int `json:"waitingAtCap"`
	// Stages is 1 for a flow whose instances have one thread each. Threads counts those that a dynamic flow shares.
	Stages  int `json:"stages"`
	Threads int `json:"threads,omitempty"`

	// SuspectCount counts the messages that keep failing, with nothing to show yet that the fault is their own.
	// Suspects describes those that have done so for longest.
	SuspectCount int               `json:"suspectCount,omitempty"`
	Suspects     []evidence.Report `json:"suspects,omitempty"`

	// Risks names the settings of its databases, which only their owners can change, that can lose its messages.
	Risks []string `json:"risks,omitempty"`

	Available *Availability `json:"available,omitempty"`
	Gate      *GateStatus   `json:"gate,omitempty"`
	Shares    []InputShare  `json:"shares,omitempty"`

	Counts
}

// Counts are totals since the flow started.
type Counts struct {
	Processed int64 `json:"processed"`
	BackedOut int64 `json:"backedOut"`
	// Deferred counts the times that a message left to wait on the broker, for a retry or behind one.
	Deferred int64 `json:"deferred"`
	// Quarantined counts the files that an input set aside, since it could not read them to their end.
	Quarantined int64 `json:"quarantined"`
	// Records counts the rows written and the outputs made.
	Records int64 `json:"records"`
	// Repeats counts redelivered messages that the ledger kept from running twice.
	Repeats int64 `json:"repeats"`
	// WithoutID counts the messages that had no id to be known by, and so were processed at least once.
	WithoutID int64 `json:"withoutId,omitempty"`
	Units     int64 `json:"units"`
	// BusySeconds sums the time that instances spent on units, apart from PoolWaitSeconds, spent waiting for connections.
	BusySeconds     float64 `json:"busySeconds"`
	PoolWaitSeconds float64 `json:"poolWaitSeconds"`
	// Retries counts units that failed through no fault of their messages. LastError is the latest such failure.
	Retries   int64  `json:"retries"`
	LastError string `json:"lastError,omitempty"`
}

type counters struct {
	mu sync.Mutex
	Counts
	latency *hdrhistogram.Histogram // nil until a message is applied
}

func (c *counters) record(jobs []*flowinstance.Job, result flowinstance.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	c.BusySeconds += result.Elapsed.Seconds()
	c.PoolWaitSeconds += result.Waited.Seconds()
	for _, job := range jobs {
		switch job.Outcome {
		case flowinstance.Applied:
			c.Processed++
			if job.Unidentified {
				c.WithoutID++
			}
			c.Records += job.Records
			c.recordLatency(job, now)
		case flowinstance.BackedOut:
			c.BackedOut++
		case flowinstance.Repeated:
			c.Repeats++
		case flowinstance.Deferred:
			c.Deferred++
		case flowinstance.Pending, flowinstance.Dropped:
		}
	}
	switch {
	case result.Err == nil:
		c.Units++
	case failure.KindOf(result.Err) != failure.Shutdown:
		c.Retries++
		c.LastError = firstLine(result.Err)
	}
}

func (c *counters) recordTick(job *flowinstance.Job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Records += job.Records
}

func (f *Flow) recordQuarantine(node string) {
	f.counters.mu.Lock()
	f.counters.Quarantined++
	f.counters.mu.Unlock()
	f.plan.Probe.CountError(&flow.Error{Node: node})
	f.scheduler.update(func(now time.Time) { f.scheduler.recent.quarantinedBy, f.scheduler.recent.quarantinedAt = node, now })
}

// Status does no I/O, so it answers during any outage.
func (f *Flow) Status() Status {
	status := f.scheduler.status()
	status.WaitingForConnection, status.WaitingAtCap = f.plan.WaitingForConnection(), f.plan.WaitingAtCap()
	status.WaitingForMemory = f.plan.WaitingForMemory()
	f.counters.mu.Lock()
	status.Counts = f.counters.Counts
	f.counters.mu.Unlock()
	status.Risks = f.plan.Risks()
	status.Suspects, status.SuspectCount = f.plan.Evidence.Reports(shownSuspects)

	if since, cause := f.worstTrouble(func(error) bool { return true }); cause != nil && status.State != Stopped {
		status.Cause, status.Since = firstLine(cause), since
		if pauses(cause) || status.State == Starting {
			status.State = Paused
		}
	}
	examined := f.scheduler.examine(status)
	status.Diagnosis = examined.diagnose()
	return status
}

// worstTrouble prefers what pauses the flow to what only slows it. An idle flow
// has not run into an outage yet, so the health of what it uses counts too.
func (f *Flow) worstTrouble(counts func(error) bool) (since time.Time, cause error) {
	consider := func(from time.Time, err error) {
		if err != nil && counts(err) && (cause == nil || pauses(err) && !pauses(cause)) {
			since, cause = from, err
		}
	}
	consider(f.startup.current())
	consider(f.scheduler.brake.current())
	consider(f.settler.sending.current())
	consider(f.settler.acking.current())
	for _, r := range f.readers {
		consider(r.trouble.current())
		consider(time.Time{}, r.health())
	}
	for _, source := range f.plan.DataSources() {
		consider(time.Time{}, source.Health())
	}
	return since, cause
}

func (s *scheduler) status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.elapse(time.Now())
	slowest := slices.MaxFunc(s.feeds, func(a, b *feed) int { return cmp.Compare(a.sizer.perUnit, b.sizer.perUnit) })
	status := Status{
		State:     [...]State{starting: Starting, running: Running, stopped: Stopped}[s.state],
		Instances: s.crew.size, PeakInstances: s.crew.peak, Busy: s.crew.size - len(s.crew.idle),
		UnitLimit: s.unitLimit(slowest), UnitSeconds: slowest.sizer.perUnit.Seconds(), UnitMessages: slowest.sizer.unitSize,
		Stages: s.stages(), Available: s.availability.report(s.settings),
	}
	for _, f := range s.feeds {
		f.addTo(&status)
	}
	if s.state == running {
		status.StartedAt = s.startedAt
	}
	if s.threads != nil {
		status.Threads = s.threads.level
	}
	return status
}
