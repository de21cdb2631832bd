package esql

import "time"

// The limits of one pass. Past one, the message fails, and no handler is asked.
const (
	// maxCalls bounds the calls in progress. maxNesting bounds the levels of syntax that they stand in, and so the Go stack.
	maxCalls, maxNesting = 1000, 100_000
	// Without a Limit, a pass may compute for maxComputing, and last for maxLasting with all its waits.
	maxComputing, maxLasting = time.Minute, time.Hour

	// pollEvery is how many turns of loops and calls come between two looks at the clock. Making stepBytes counts as one.
	pollEvery, stepBytes = 1024, 1024
)

// budget is what a pass has used.
type budget struct {
	steps  int
	waited time.Duration
	// began is when the clock was first looked at, which a short pass never does.
	began time.Time
	// private is about what its variables hold, apart from the message's trees.
	private int
	// outer is the pass of a node upstream, which has not been left.
	outer *pass
}

func (p *pass) exceeded(format string, args ...any) {
	panic(abort{p.faultError(limitReached, format, args...)})
}

// step counts a turn of a loop, or a call.
func (p *pass) step() {
	if p.steps++; p.steps >= pollEvery {
		p.poll()
	}
}

// elapsed leaves out waits for memory, which are no fault of the message.
func (p *pass) elapsed() time.Duration {
	now := time.Now().Add(-p.Memory.Account.Waited())
	if p.began.IsZero() {
		p.began = now
	}
	return now.Sub(p.began)
}

func (p *pass) poll() {
	p.steps = 0
	switch elapsed := p.elapsed(); {
	case p.Limit > 0 && elapsed > p.Limit:
		p.exceeded("stopped at the processing time-out of %s", p.Limit)
	case p.Limit == 0 && (elapsed-p.waited > maxComputing || elapsed > maxLasting):
		p.exceeded("stopped after %s; set processingTimeoutSec if a message may take longer", elapsed.Round(time.Second))
	}
	if err := p.Context.Err(); err != nil {
		panic(abort{interruption{p.at.Position(), err}})
	}
	if p.sharing { // others get their turn
		p.stopSharing()
		err := p.Memory.settle()
		p.startSharing()
		p.checkRoom(err)
	}
}

// waiting runs something that may take long, and is not the code's own work.
func (p *pass) waiting(wait func()) {
	if p.sharing {
		p.stopSharing()
		defer p.startSharing()
	}
	start := p.elapsed()
	wait()
	p.waited += p.elapsed() - start
	p.steps = pollEvery
}

func (p *pass) sleep(millis int64) {
	longest := maxLasting
	if p.Limit > 0 {
		longest = p.Limit
	}
	wanted := time.Duration(min(millis, longest.Milliseconds()+1)) * time.Millisecond
	p.waiting(func() {
		timer := time.NewTimer(wanted)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-p.Context.Done():
		}
	})
	p.poll()
}
