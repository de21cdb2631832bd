package flowinstance

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/integrationserver/integrationserver/internal/state"
	"github.com/integrationserver/integrationserver/internal/transport"
)

// Tick lets the instance's nodes act on the passing of time, in a unit with no
// input message. The job that it returns stands for that unit, and has its outputs.
func (in *Instance) Tick(ctx context.Context, policy Policy) (*Job, error) {
	ctx, cancel := policy.Watchdog.bound(ctx)
	defer cancel()
	// Its outputs take their ids from this, so no two ticks may share it.
	job := &Job{Delivery: transport.Delivery{ID: transport.Identity{Source: "tick", Position: rand.Uint64(), Stored: time.Now().UnixNano()}}}
	u := &in.unit
	u.jobs, u.exactlyOnce, u.state = []*Job{job}, false, &state.Work{}
	u.openAccount(ctx)
	defer u.account.Close()
	u.turnTo(job, &policy)
	if err := in.walker.Tick(ctx, u); err != nil {
		_ = u.fail(err, job)
	} else if u.doom == nil {
		_ = u.commit(ctx) // a failure is in u.doom
	}
	err := u.doom
	if u.end(ctx, err == nil); err == nil {
		job.Outcome = Applied
	}
	return job, err
}
