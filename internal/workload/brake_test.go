package workload

import (
	"errors"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

func TestOneRetryAfterHoldsOtherMessagesForAMinuteAtMost(t *testing.T) {
	now := time.Unix(1000, 0)
	for asked, want := range map[time.Duration]time.Duration{30 * time.Second: 30 * time.Second, time.Hour: time.Minute} {
		refusal := failure.WithRetryAfter(asked, errors.New("429"))
		for _, err := range []error{refusal, &flowinstance.SuspectError{Err: refusal, Outage: true, Wait: asked}} {
			var b brake
			b.unitEnded(err, false, now)
			if got := b.nextProbe(&flowinstance.Job{}).Sub(now); got != want {
				t.Errorf("after a %T that asks for %s, another message waits %s", err, asked, got)
			}
		}
	}
}
