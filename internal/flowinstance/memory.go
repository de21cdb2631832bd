package flowinstance

import (
	"context"
	"errors"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// About what things take beside their bytes. An output is copied for the settler, and again for its broker.
const (
	jobSize    = 512
	outputSize = 1024
	rowSize    = 128
	markSize   = 512
)

const (
	// A unit takes no further message once it holds this part of the budget.
	unitPart = 16
	// Rows are written once they take this part of it, or mostGathered. A unit that took as much is a large one.
	largePart, mostGathered = 64, 16 << 20
	// keptParsed is the length up to which a message stays parsed while it waits for an instance.
	keptParsed = 4 << 10
	// unstagedRuns is for how many runs an instance keeps to one thread after its stages have run out of room.
	unstagedRuns = 8
)

// How long a unit waits for room in the middle of a message before it is rolled back.
const (
	// lockedPatience is short, since the unit may have a connection or a lock that the work it waits for needs.
	lockedPatience = 2 * time.Second
	freePatience   = time.Minute
)

// WaitingForMemory counts the instances that wait for room in the server's budget.
func (p *Plan) WaitingForMemory() int { return p.Memory.Waiting() }

// Size is the memory that the job takes outside a unit.
func (j *Job) Size() int { return len(j.Data) + j.overhead + j.effectsSize }

// Weigh notes the memory that the job takes while it waits for an instance. A large body is not kept parsed.
func (j *Job) Weigh() {
	j.overhead = jobSize + memory.OfHeaders(j.Headers)
	j.overhead += j.decodedSize
	j.weighEffects()
	if len(j.Data) > keptParsed {
		j.Message.Compact()
	} else if j.Message.HasBody() {
		j.overhead += memory.OfParsed(j.Data, j.Message.Format())
	}
}

// weighEffects notes what the answers to its calls take. A job that is finished needs them no longer.
func (j *Job) weighEffects() {
	if j.Outcome != Pending {
		j.effects = nil
	}
	j.effectsSize = j.effects.Size()
}

// SizeOfOutputs is the memory that the job's outputs take until they are sent.
func (j *Job) SizeOfOutputs() (size int) {
	for i := range j.Outputs {
		size += sizeOfOutput(&j.Outputs[i], false)
	}
	return size
}

func sizeOfOutput(output *flow.Output, inLedger bool) int {
	size := len(output.Data) + memory.OfHeaders(output.Headers)
	if inLedger {
		size *= 2
	}
	return outputSize + size
}

// outputMemory is what outputs hold of a unit's account: those of the current
// job, of the unit's earlier jobs, and of the units that the run has committed.
type outputMemory struct{ job, unit, committed int }

func (u *unit) Memory() *memory.Account { return u.account }

func (u *unit) openAccount(ctx context.Context) {
	u.account, u.outputs = u.plan.Memory.Open(ctx, u.memoryPatience), outputMemory{}
}

func (u *unit) memoryPatience() time.Duration {
	irreversible := len(u.plan.Graph.Irreversible) > 0 // a second try would repeat an effect
	switch {
	case irreversible && u.begun:
		return u.plan.patience()
	case !irreversible && (u.begun || len(u.places.held) > 0):
		return lockedPatience
	}
	return freePatience
}

// endJob gives back what the current job has taken, apart from its rows and, unless it has failed, its outputs.
func (u *unit) endJob(failed bool) {
	if !failed {
		u.outputs.unit += u.outputs.job
	}
	u.outputs.job = 0
	u.current.Message.Compact()
	u.transit.Scratch = nil
	u.account.Reset(u.outputs.committed + u.outputs.unit + u.rows.size())
}

// endMemory gives back what a unit has taken, apart from outputs that are committed.
func (u *unit) endMemory(committed bool) {
	if committed {
		u.outputs.committed += u.outputs.unit
	}
	u.outputs.job, u.outputs.unit = 0, 0
	u.account.Reset(u.outputs.committed)
}

// isFull reports whether the unit should leave its further jobs to another. A message is thus never judged by its
// neighbours.
func (u *unit) isFull() bool { return u.account.Used() > u.account.Limit()/unitPart }

func (u *unit) hasManyRows() bool {
	return u.rows.size() >= min(u.account.Limit()/largePart, mostGathered)
}

// reserveMemory opens the run's account. Where the jobs are likely to need much, it waits for that now, while the run
// holds nothing.
func (r *run) reserveMemory(ctx context.Context) {
	r.unit.openAccount(ctx)
	need := int(r.plan.usualNeed.Load())
	for _, job := range r.jobs {
		need = max(need, job.need)
	}
	_ = r.unit.account.Reserve(need) // it fails only when ctx has ended, and then so does the unit
	r.waitedAhead = r.unit.account.Waited()
}

// excuse looks at why a unit has failed. If that was for want of room, its jobs will wait for room before their next
// try. A time-out counts as such if the unit has spent time waiting.
func (r *run) excuse(jobs []*Job, err error) error {
	account := r.unit.account
	if failure.KindOf(err) == failure.Timeout && account.Waited() > r.waitedAhead {
		err = memory.ErrNoRoom
	}
	if errors.Is(err, memory.ErrNoRoom) {
		for _, job := range jobs {
			job.need = 2 * max(job.need, account.Peak())
			job.need = min(job.need, account.Limit())
		}
	}
	return err
}

// finishMemory leaves the account with what the finished jobs hold until they are settled.
func (r *run) finishMemory() *memory.Account {
	if r.arrived != nil { // no unit was tried
		r.line.discard()
		r.arrived.end(false)
	}
	for _, job := range r.jobs {
		job.weighEffects()
	}
	account, held, usual := r.unit.account, r.unit.outputs.committed, 0
	if peak := account.Peak(); peak > account.Limit()/largePart {
		usual = min(peak, account.Limit()/4) // which a flow can have without becoming the lead
	}
	r.plan.usualNeed.Store(int64(usual))
	r.unstaged = max(0, r.unstaged-1)
	if !r.policy.KeepsMemory {
		account.Close()
		return nil
	}
	for _, job := range r.jobs {
		if job.Outcome != Pending {
			held += job.Size()
		}
		if job.Outcome == Repeated { // they come from the ledger
			held += job.SizeOfOutputs()
		}
	}
	account.Keep(held)
	return account
}

// unstage runs the unit on one thread after all. Stages hold all that a unit's messages lead to at once, and never
// wait for room, since the last stage may be what would make it. One thread holds only what the current message
// needs.
func (r *run) unstage() {
	r.line.discard()
	r.trail.end(false)
	r.trail, r.unstaged = nil, unstagedRuns
	r.arrange(nil)
	r.last.ForgetPassed(nil)
}
