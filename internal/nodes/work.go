package nodes

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func workType() flow.Type {
	processors := &processorSets{}
	return flow.Type{
		Name: "work",
		Help: "Computes and then waits, to model a flow in a load test. The computing is done by a fixed number of " +
			"threads, so that a result does not depend on how many cores the machine has to spare.",
		Terminals:  []string{flow.Out},
		Properties: func() flow.Properties { return &work{sets: processors} },
	}
}

type work struct {
	CPU  time.Duration `key:"cpu" default:"0" max:"1h" help:"How long to compute for each message"`
	Wait time.Duration `key:"wait" default:"0" max:"1h" help:"How long to wait for each message, as on a remote call"`
	CPUs int           `key:"cpus" default:"1" min:"1" max:"1024" help:"How many CPUs to model. All work nodes that give the same number share them"`

	sets       *processorSets
	processors *processors
}

func (n *work) Prepare(s *flow.Setup) {
	if n.CPU == 0 && n.Wait == 0 {
		s.Problem("", "nothing to do: give cpu or wait")
	}
	n.processors = n.sets.of(n.CPUs)
	s.Relays(flow.Traits{Stateless: true, Slow: n.CPU+n.Wait >= 100*time.Microsecond})
	s.Supplies()
}

func (n *work) NewNode() flow.Node { return n }

func (n *work) Process(c *flow.Context, m *message.Message) error {
	ctx := c.Context()
	if n.CPU > 0 {
		n.processors.compute(ctx, n.CPU)
	}
	if n.Wait > 0 {
		select {
		case <-time.After(n.Wait):
		case <-ctx.Done():
		}
	}
	return c.Send(flow.Out, m) // which reports a context that has ended
}

type processorSets struct {
	mu     sync.Mutex
	bySize map[int]*processors
}

func (s *processorSets) of(size int) *processors {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bySize[size] == nil {
		if s.bySize == nil {
			s.bySize = map[int]*processors{}
		}
		s.bySize[size] = &processors{running: make(chan struct{}, size), requests: make(chan computation)}
	}
	return s.bySize[size]
}

// processors are locked threads that take computations in order of arrival. They
// start on demand and end when idle. GOMAXPROCS would not do as a model: it also
// starves the timers and the network, which a real CPU serves at once.
type processors struct {
	running  chan struct{} // a token for each thread
	requests chan computation
}

type computation struct {
	ctx    context.Context
	length time.Duration
	done   chan struct{}
}

func (p *processors) compute(ctx context.Context, length time.Duration) {
	c := computation{ctx, length, make(chan struct{})}
	select {
	case p.requests <- c:
	case p.running <- struct{}{}:
		go p.serve(c)
	case <-ctx.Done():
		return
	}
	<-c.done
}

func (p *processors) serve(c computation) {
	const idleTime = 100 * time.Millisecond
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer func() { <-p.running }()
	for {
		for start := time.Now(); time.Since(start) < c.length; {
			if c.ctx.Err() != nil {
				break
			}
		}
		close(c.done)
		select {
		case c = <-p.requests:
		case <-time.After(idleTime):
			return
		}
	}
}
