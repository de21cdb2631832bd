package workload

import (
	"errors"
	"time"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// newProbeStep is how much longer each new message waits than the one before, while they all fail. That is slow
// enough to spare a service that is down, and quick enough to get past a run of bad messages.
const newProbeStep = 5 * time.Millisecond

// longestHold is how long one request to wait holds back other messages, since it may concern its own message alone.
// A service that asks it of the next as well is left alone for the whole time, by the node that calls it.
const longestHold = time.Minute

// brake slows a flow after overload or an outage. While it is on, the flow reads next to nothing, and runs
// one unit of each feed at a time, a probe, until one succeeds. The scheduler's lock guards it, but for its trouble.
type brake struct {
	trouble
	on bool
	// probeAt is when the next probe may start, and newProbeAt when it may if its message has not been tried yet.
	probeAt, newProbeAt time.Time
	failedProbes        int
	// notBefore ends the wait that a service has asked for.
	notBefore time.Time
}

func isSuspectError(err error) bool { return errors.As(err, new(*flowinstance.SuspectError)) }

// unitEnded takes in why a unit left messages pending, if it did.
func (b *brake) unitEnded(err error, probe bool, now time.Time) {
	kind := failure.KindOf(err)
	loads := kind == failure.Overload || kind == failure.Timeout
	slows := kind.Pauses() || loads
	wait, _ := failure.RetryAfter(err)
	suspect, alone := errors.AsType[*flowinstance.SuspectError](err)
	if alone {
		slows, wait = suspect.Outage, suspect.Wait
	}
	if until := now.Add(min(wait, longestHold)); slows && until.After(b.notBefore) {
		b.notBefore = until
	}

	switch {
	case err == nil && probe && !b.notBefore.After(now):
		b.on, b.failedProbes = false, 0
		b.succeeded()
	case slows && (probe || !b.on): // units that began before the brake tell nothing new
		b.on = true
		b.failedProbes++
		delay := b.failed(err)
		b.probeAt, b.newProbeAt = now.Add(delay), now.Add(delay)
		if alone && kind == failure.Environment {
			b.newProbeAt = now.Add(min(delay, time.Duration(b.failedProbes)*newProbeStep))
		}
	}
}

// nextProbe is when a probe may start with a job.
func (b *brake) nextProbe(job *flowinstance.Job) time.Time {
	at := b.probeAt
	if job.Suspect == nil && job.RetryAt.IsZero() {
		at = b.newProbeAt
	}
	if b.notBefore.After(at) {
		return b.notBefore
	}
	return at
}
