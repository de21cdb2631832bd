package fault

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// ownMemory is the server's resident memory in MiB, without the pages of its binary.
func (r *rig) ownMemory() int {
	r.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.server.Process().Pid))
	must(r.t, err)
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	var kibibytes int
	_, err = fmt.Sscan(rest, &kibibytes)
	must(r.t, err)
	return kibibytes >> 10
}

var waitingMessages = flag.Int("waiting", 5000, "how many messages share 100 MB in TestWaitingMessagesTakeNoMemory")

// It keeps its broker busy, which would starve those of other tests, so it runs alone.
func TestWaitingMessagesTakeNoMemory(t *testing.T) {
	messages, size := *waitingMessages, 100_000_000 / *waitingMessages
	for name, workload := range map[string]string{"for a retry": "order: none", "behind one": "order: key, orderKey: '1'"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, testserver.SQLite(t), setup{workload: workload + ", retryDelays: 1h, delivery: atLeastOnce"})
			r.send(messages, func(id int) ([]byte, bool) {
				return fmt.Appendf(nil, bodyStart+`%d,"pad":"%s"`, id, strings.Repeat("x", size)), true // it is malformed
			})
			r.awaitEmptyQueue()

			// A new process shows what waiting takes, without the garbage of getting there.
			r.kill()
			r.server.Start()
			f := r.awaitFlow("all wait", func(f server.FlowStatus) bool {
				var count uint64
				for _, w := range f.Waiting {
					count += w.Messages
				}
				return count == uint64(messages) && f.State == "running"
			})
			used := r.ownMemory()
			t.Logf("the server takes %d MiB", used)
			if used > messages*size>>20*2/3 || f.ReadAhead > 0 || f.Busy > 0 || f.BackedOut > 0 {
				t.Errorf("the server takes %d MiB, with %+v", used, f)
			}
		})
	}
}
