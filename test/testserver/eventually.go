package testserver

import (
	"testing"
	"time"
)

// patience bounds every wait. It is long because it only ever runs out on a failure.
const patience = time.Minute

// Eventually polls cond until it holds, and fails the test after a minute. It
// is for state that has no event to wait on; what names that state.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !cond(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for: %s", patience, what)
		}
		time.Sleep(pause)
	}
}
