package testrun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// pauseCheck is how often flows are asked whether they have paused, which they tell no one.
const pauseCheck = 10 * time.Millisecond

var errTimeout = errors.New("the time is up")

// stage is one run of a test: its server, and all that the flows have done there.
type stage struct {
	test     *Test
	server   *server.Server
	activity *activity
	abort    context.CancelCauseFunc

	// These do not change once the flows run.
	resources   *flow.Resources
	router      httpin.Router
	brokers     map[string]watchedBroker
	inputQueues map[queueOn]bool

	// mu is taken before the activity's lock, and guards what follows.
	mu sync.Mutex
	// The inputs that are open, by APP/FLOW#node.
	folders map[string]folderReceiver
	tables  map[string][]string
	timers  map[string]*feed
	// read has the queues that the flows read.
	read map[string]bool
	sent map[sentID]bool

	standIns                 []standIn
	responders               []responder
	outputs                  map[string][]seen
	backouts, replies, calls []seen
}

// Runner runs tests. Its zero value is ready for use, and it must be closed.
type Runner struct {
	// Closing a server is mostly waiting, and takes longer than its test, so the next test does not wait for it.
	closing sync.WaitGroup
}

// Close returns once nothing is left of the tests' servers and folders.
func (r *Runner) Close() { r.closing.Wait() }

// Run runs a test on a server of its own.
func (r *Runner) Run(ctx context.Context, t *Test) Result {
	start, log := time.Now(), &logTail{}
	result := Result{Flow: t.Flow, Name: t.Name, Position: t.Pos}
	failures, err := r.run(ctx, t, log.logger())
	if err != nil {
		failure, placed := errors.AsType[Failure](err)
		if !placed {
			failure = Failure{Position: t.Pos, Message: err.Error()}
		}
		failures = []Failure{failure}
	}
	if result.Passed = len(failures) == 0; !result.Passed {
		result.Failures, result.Log = firstFew(failures), log.lines()
	}
	result.Seconds = time.Since(start).Seconds()
	return result
}

func (r *Runner) run(ctx context.Context, t *Test, log zerolog.Logger) (_ []Failure, err error) {
	cfg := t.config
	if cfg.Dir, err = os.MkdirTemp("", "integrationserver-test-"); err != nil {
		return nil, err
	}
	cfg.Disposable = true
	st := &stage{
		test: t, activity: newActivity(), standIns: slices.Clone(t.standIns), responders: slices.Clone(t.responders),
		brokers: map[string]watchedBroker{}, inputQueues: map[queueOn]bool{}, read: map[string]bool{}, sent: map[sentID]bool{},
		folders: map[string]folderReceiver{}, tables: map[string][]string{}, timers: map[string]*feed{}, outputs: map[string][]seen{},
	}
	if st.server, err = server.Open(&cfg, t.types, log); err != nil {
		return nil, errors.Join(err, os.RemoveAll(cfg.Dir))
	}
	var scripts sync.WaitGroup
	ctx, st.abort = context.WithCancelCause(ctx)
	defer r.closing.Go(func() {
		st.abort(nil) // so that what is unfinished gets no grace
		st.server.Close(ctx)
		scripts.Wait()
		_ = os.RemoveAll(cfg.Dir) // what stays is in the system's temporary folder
	})
	for _, step := range t.setup {
		if err := step.run(ctx, st.server.DataSource(step.dataSource), &scripts); err != nil {
			return nil, err
		}
	}
	if err := st.server.Rehearse(ctx, t.source, t.shared, st); err != nil {
		return nil, withSetupHint(err.Error())
	}
	if err := st.perform(ctx); err != nil {
		return nil, err
	}
	return st.judge(ctx)
}

// Furnish implements server.Rehearsal.
func (st *stage) Furnish(resources *flow.Resources) {
	st.resources = resources
	resources.Dir, resources.HTTP, resources.Sandbox = filepath.Join(resources.Dir, "files"), &st.router, &flow.Sandbox{HTTP: st}
	watched := map[string]transport.Broker{}
	for name, broker := range resources.Brokers {
		st.brokers[name] = watchedBroker{broker, broker.(transport.Browser), name, st} // each is embedded
		watched[name] = st.brokers[name]
	}
	resources.Brokers = watched
}

// Cast implements server.Rehearsal.
func (st *stage) Cast(f *application.Flow) bool {
	if !slices.Contains(st.test.running, f.Name) {
		return false
	}
	for _, in := range f.Graph.Inputs {
		if in.Open == nil {
			st.inputQueues[queueOn{in.Broker, in.Source.Queue}] = true
		} else {
			st.watchInput(in)
		}
	}
	return true
}

// perform gives the flows their input, and returns when they have nothing left to do.
func (st *stage) perform(ctx context.Context) error {
	if err := st.checkRunning(); err != nil {
		return err
	}
	var watcher sync.WaitGroup
	ctx, cancel := context.WithTimeoutCause(ctx, st.test.timeout, errTimeout)
	defer watcher.Wait()
	defer cancel()
	watcher.Go(func() { st.watchForPauses(ctx) })

	size := 1
	if st.test.together {
		size = max(1, len(st.test.inputs))
	}
	err := st.activity.awaitRest(ctx) // a table may have rows from the start
	for inputs := range slices.Chunk(st.test.inputs, size) {
		if err == nil {
			err = st.give(ctx, inputs)
		}
		if err == nil {
			err = st.activity.awaitRest(ctx)
		}
	}
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errTimeout):
		return st.explainTimeout()
	case cause != nil:
		return cause
	}
	return err
}

func (st *stage) watchForPauses(ctx context.Context) {
	ticker := time.NewTicker(pauseCheck)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if err := st.checkRunning(); err != nil {
			st.abort(err)
		}
	}
}

func (st *stage) checkRunning() error {
	_, flows := st.server.Deployed()
	for _, f := range flows {
		if f.State != workload.Running {
			return withSetupHint(strings.TrimSuffix(fmt.Sprintf("flow %s is %s: %s", f.Name, f.State, f.Cause), ": "))
		}
	}
	return nil
}

func withSetupHint(cause string) error {
	if strings.Contains(cause, "no such table") {
		cause += "; a test's databases are empty until setup makes their tables"
	}
	return errors.New(cause)
}

func (st *stage) explainTimeout() error {
	text := fmt.Sprintf("the input was not finished within the timeout of %s", st.test.timeout)
	_, flows := st.server.Deployed()
	for _, f := range flows {
		text += fmt.Sprintf("; flow %s has processed %d, with %d waiting and %d of its instances busy", f.Name, f.Processed, f.ReadAhead, f.Busy)
		if f.Retries > 0 {
			text += fmt.Sprintf(", and has failed %d times, last with: %s", f.Retries, f.LastError)
		}
	}
	return errors.New(text)
}
