package fault

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// A scheme is a value of fusionScheme, and of fusionTargetPeCount.
type scheme struct{ name, target string }

var schemes = []scheme{{"automatic", "0"}, {"legacy", "0"}, {"manual", "2"}}

func (r *rig) exists(queue string) bool {
	r.t.Helper()
	_, err := r.jetStream().StreamNameBySubject(r.t.Context(), queue)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		must(r.t, err)
	}
	return err == nil
}

// cutLive asks for other cuts by a live change.
func (r *rig) cutLive(s scheme) error {
	changes := server.Changes{"fusionScheme": &s.name, "fusionTargetPeCount": &s.target}
	_, err := r.server.API.ChangeWorkload(r.t.Context(), flowName, changes)
	return err
}

// cutByConfiguration asks for other cuts from the next start on.
func (r *rig) cutByConfiguration(s scheme) {
	r.config = fmt.Sprintf("Workload: {%s: {fusionScheme: %s, fusionTargetPeCount: %s}}", flowName, s.name, s.target)
	r.configure(r.server)
}

// awaitCuts waits until the flow has the cuts that it asks for.
func (r *rig) awaitCuts() {
	r.t.Helper()
	r.awaitFlow("the cuts change", func(f server.FlowStatus) bool { return f.CutsPostponed == "" })
}

// cutFaults returns n kills before, during and after changes of cuts. There are none for a flow from ACE, which
// is never cut, nor under a control that the books expect to have certain cuts.
func (s *storm) cutFaults(n int) []fault {
	if n == 0 || s.isCut() || *under == aceSample {
		return nil
	}
	s.recut = true
	at := 0
	next := func() scheme {
		at = (at + 1 + s.random.IntN(len(schemes)-1)) % len(schemes)
		return schemes[at]
	}
	atRestart := func() {
		_, err := s.server.API.ChangeWorkload(s.t.Context(), flowName, server.Changes{"*": nil})
		must(s.t, err)
		s.cutByConfiguration(next())
		s.kill()
	}
	afterRestart := func() {
		s.kill()
		must(s.t, s.cutLive(next()))
	}
	duringChange := func() {
		s.awaitCuts()
		ended, to := make(chan struct{}), next()
		go func() {
			defer close(ended)
			_ = s.cutLive(to) // the kill often cuts it short
		}()
		s.linger(100 * time.Millisecond)
		s.crash()
		<-ended
		s.server.Start()
	}
	kinds, faults := []fault{atRestart, duringChange, afterRestart}, make([]fault, n)
	for i := range faults {
		faults[i] = kinds[i%len(kinds)]
	}
	return faults
}

func TestKillsAroundChangesOfCuts(t *testing.T) {
	onBothBrokers(t, networked[:1], func(t *testing.T, db *testserver.Database, broker brokerKind) {
		o := orders["key"]
		r := start(t, db, setup{broker: broker, under: "dedicated", workload: o.workload + ", commitCount: 10"})
		s := newStorm(r, *seed, badEvery(100))
		s.run(1200, s.cutFaults(6))
		r.balance()
		r.expectOrder(o)
	})
}

// interrupt leaves 20 messages that the flow has finished and not acknowledged, and kills the server.
func (r *rig) interrupt() {
	r.t.Helper()
	reached, _ := r.brokerProxy.HoldAt([]byte("PUB $JS.ACK." + r.streamName(inputQueue) + "."))
	r.whileStopped(func() { r.send(20, badEvery(10)) })
	r.awaitTrap(reached)
	r.crash()
}

func TestCutsWaitForWhatACrashHasInterrupted(t *testing.T) {
	t.Parallel()
	automatic, legacy, manual := schemes[0], schemes[1], schemes[2]
	configured := func(to ...scheme) func(*rig) {
		return func(r *rig) {
			for i, s := range to {
				if i > 0 {
					r.kill()
				}
				r.cutByConfiguration(s)
				r.server.Start()
			}
		}
	}
	for name, c := range map[string]struct {
		from   scheme
		change func(*rig)
		want   int
	}{
		"added":   {automatic, configured(legacy), 3},
		"removed": {legacy, configured(automatic), 1},
		"moved":   {legacy, configured(manual), 2},
		"twice":   {automatic, configured(legacy, manual), 2},
		"live": {automatic, func(r *rig) {
			r.server.Start()
			must(r.t, r.cutLive(legacy))
		}, 3},
		"undeployed": {legacy, func(r *rig) {
			r.server.Start()
			r.server.Run("", "undeploy", "books")
			r.kill()
			configured(automatic)(r)
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, testserver.SQLite(t), setup{ackWait: 4 * time.Second})
			r.recut = true
			configured(c.from)(r)
			r.interrupt()
			c.change(r)
			r.balance()
			r.awaitCuts()
			r.send(20, badEvery(10))
			r.balance()
			status, err := r.server.API.Status(t.Context())
			must(t, err)
			var elements []string
			for _, f := range status.Flows {
				if !strings.HasSuffix(f.Name, "@earlier") {
					elements = append(elements, f.Name)
				}
			}
			if len(elements) != c.want {
				t.Errorf("it ends with the elements %v, want %d", elements, c.want)
			}
		})
	}
}
