package esql

import (
	"time"

	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// The limits of one pass. Past one, the message fails, and no handler is asked.
const (
	// maxCalls bounds the calls in progress. maxNesting bounds the levels of syntax that they stand in, and so the Go stack.
	maxCalls, maxNesting = 1000, 100_000
	// maxMemory bounds what the variables and trees hold.
	maxMemory = 512 << 20
	// Without a Limit, a pass may compute for maxComputing, and last for maxLasting with all its waits.
	maxComputing, maxLasting = time.Minute, time.Hour

	// pollEvery is how many turns of loops and calls come between two looks at the clock. Making stepBytes counts as one.
	pollEvery, stepBytes = 1024, 1024
	// elementSize is about that of an element without its text.
	elementSize = 160
)

// budget is what a pass has used.
type budget struct {
	steps  int
	waited time.Duration
	// began is when the clock was first looked at, which a short pass never does.
	began time.Time
	// held is what was in memory when that was last measured, and fresh what has been made since. Much of that is garbage.
	held, fresh int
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

func (p *pass) elapsed() time.Duration {
	if p.began.IsZero() {
		p.began = time.Now()
	}
	return time.Since(p.began)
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
		p.startSharing()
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

// made accounts for a value that has just been computed.
func (p *pass) made(v value.Value) value.Value {
	p.charge(v.Size())
	return v
}

// madeFrom is made for a result that may share the memory of an operand. A loop that cuts or joins a long string
// would otherwise be charged for all of it at each turn, and have all its trees measured every few turns.
func (p *pass) madeFrom(operand, v value.Value) value.Value {
	p.frame.largest = max(p.frame.largest, v.Size())
	p.charge(v.Added(operand))
	return v
}

// raw is Raw for a string that may be kept, as a name is. It accounts for the copy, if there has to be one.
func (p *pass) raw(v value.Value) string {
	if v.InPieces() {
		p.charge(v.Size())
	}
	return v.Raw()
}

// charge accounts for bytes of memory. Only when they could pass the limit is it measured how much is really held.
func (p *pass) charge(bytes int) {
	p.steps += bytes / stepBytes
	p.frame.largest = max(p.frame.largest, bytes)
	if p.fresh += bytes; p.fresh < max(maxMemory-p.held, maxMemory/4) {
		return
	}
	if p.held, p.fresh = p.measure(), 0; p.held > maxMemory {
		p.exceeded("the message's variables and trees take more than the limit of %d MiB", maxMemory>>20)
	}
}

// hold counts a list among what is in memory, until the frame's release.
func (p *pass) hold(list *[]item) *frame {
	f := p.frame
	p.charge(len(*list) * elementSize / 2)
	f.building = append(f.building, list)
	return f
}

func (f *frame) release() { f.building = f.building[:len(f.building)-1] }

func (p *pass) measure() (bytes int) {
	roots := map[*tree.Element]bool{}
	addTree := func(e *tree.Element) {
		if e != nil {
			roots[rootOf(e)] = true
		}
	}
	addCell := func(c *cell) {
		bytes += c.value.Size()
		addTree(c.element)
	}
	for _, e := range []*tree.Element{p.Input.Root, p.Input.LocalEnvironment, p.Environment, p.output.Root, p.output.LocalEnvironment, p.output.ExceptionList} {
		addTree(e)
	}
	for _, c := range p.globals {
		addCell(c)
	}
	if p.sharing {
		for _, c := range p.code.setting.Shared.cells {
			addCell(c)
		}
	}
	for f := p.frame; f != nil; f = f.caller {
		if f != p.frame {
			bytes += f.largest
		}
		for i := range f.cells {
			addCell(&f.cells[i])
		}
		for _, list := range f.building {
			for _, it := range *list {
				bytes += elementSize/2 + it.value.Size()
				addTree(it.element)
			}
		}
	}
	for root := range roots {
		bytes += root.Size()
	}
	return bytes
}

func rootOf(e *tree.Element) *tree.Element {
	for e.Parent() != nil {
		e = e.Parent()
	}
	return e
}
