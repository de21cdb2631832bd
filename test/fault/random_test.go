package fault

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/test/testserver"
)

var (
	seed          = flag.Uint64("seed", 1, "the seed of the random faults")
	messages      = flag.Int("messages", 2000, "the least number of messages in TestRandomFaults; one in 1,000 is bad")
	kills         = flag.Int("kills", 3, "how often TestRandomFaults kills the server")
	networkFaults = flag.Int("faults", 8, "how many network faults TestRandomFaults causes")
	delivery      = flag.String("delivery", "", "the guarantee in TestRandomFaults, if not the default; atLeastOnce should fail it")
	replays       = flag.Int("replays", 1, "how often TestRandomFaults kills the server during a replay")
	recuts        = flag.Int("recuts", 2, "how often TestRandomFaults kills the server around a change of cuts")
)

func TestRandomFaults(t *testing.T) {
	t.Parallel()
	for _, p := range everyDatabase {
		runPair(t, p, outside, randomFaults)
		runPair(t, p, embedded, randomFaults)
	}
}

func randomFaults(t *testing.T, db *testserver.Database, broker brokerKind) {
	began := time.Now()
	workload := "additionalInstances: 3, startInstancesWhenFlowStarts: true"
	if *delivery != "" {
		workload += ", delivery: " + *delivery
	}
	r := start(t, db, setup{
		broker:   broker,
		workload: workload,
		source:   "maxSize: 4, statementTimeout: 2s, idleTransactionTimeout: 2s, connectTimeout: 2s",
	})
	s := newStorm(r, *seed, badEvery(1000))
	network := s.networkFaults(*networkFaults)
	inReplays := slices.Repeat([]fault{s.replayAndKill}, *replays)
	s.run(*messages, slices.Concat(network, inReplays, s.cutFaults(*recuts), slices.Repeat([]fault{s.kill}, *kills)))

	b := r.audit()
	t.Logf("seed %d: %d messages, %d kills, %d network faults: %d rows, %d backouts, %d repeats, %d lost; "+
		"the ledger stopped at least %d repeats; %v",
		*seed, r.sent, *kills, len(network), b.rows, b.backouts, len(b.repeated), len(b.lost),
		s.stopped+r.flow().Repeats, time.Since(began).Round(100*time.Millisecond))
	if faults := b.faults(); faults != "" {
		t.Fatalf("the books do not balance:\n%s", faults)
	}
}

// One server is struck again and again while another shares its queue, its table and its networks.
func TestFaultsBesideAnotherServer(t *testing.T) {
	on(t, everyDatabase, func(t *testing.T, db *testserver.Database) {
		r := start(t, db, setup{
			workload: "additionalInstances: 1, commitCount: 25",
			source:   "connections: perInstance, statementTimeout: 2s, idleTransactionTimeout: 2s",
		})
		r.secondServer()
		s := newStorm(r, *seed, badEvery(100))
		s.run(600, append(s.networkFaults(6), s.kill, s.kill, r.redeploy))
		r.balance()
	})
}
