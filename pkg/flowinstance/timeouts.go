package flowinstance

import "sync"

// timeoutsToBlame is how often a message must time out alone before it can be blamed.
const timeoutsToBlame = 3

// timeoutJudge tells a message that is too slow from a database that is. The
// evidence is what other messages do: if they commit, or at least do not time
// out, the database is healthy. When all time out, none is blamed.
type timeoutJudge struct {
	mu      sync.Mutex
	commits uint64
	// suspects counts the jobs that first timed out since the last commit.
	suspects int
}

type timeoutRecord struct {
	count int
	// commits is the judge's count when the job first timed out.
	commits uint64
}

func (t *timeoutJudge) committed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.commits++
	t.suspects = 0
}

// timedOut notes that a job timed out in a unit of its own, and reports whether to blame it.
func (t *timeoutJudge) timedOut(job *timeoutRecord) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if job.count++; job.count == 1 {
		job.commits = t.commits
		t.suspects++
	}
	return job.count >= timeoutsToBlame && (t.commits > job.commits || t.suspects == 1)
}
