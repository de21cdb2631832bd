// Package waiting keeps messages on a broker until their time has come: those that are to be tried again, and
// outputs that have a delay.
//
// There is a queue for each delay, and its name tells the delay. Messages on one queue therefore come due in the
// order of their arrival, so only the first needs watching. And the queues can be found again by their names,
// whatever has become of the settings that made them.
//
// A failed message leaves its input as a Copy, which is sent like any other output. Retries is the queues of one
// input. A Receiver brings their copies back when they are due, and an Ordered does so for an input that keeps an
// order. A Relay sends delayed outputs on.
package waiting

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	// troublePause is the wait before a broker that has failed is asked again.
	troublePause = time.Second
	// batchCount and batchBytes bound what is read from one queue at a time.
	batchCount = 256
	batchBytes = 1 << 20
)

func batch() transport.Window { return transport.Window{Count: batchCount, Bytes: batchBytes} }

// ErrNoStore says that no broker can keep waiting messages.
var ErrNoStore = failure.Mark(failure.Environment, errors.New("messages wait on a NATS broker, and there is none; "+
	"add an embedded one under Brokers in server.conf.yaml, as in waiting: {listen: none}"))

// Home chooses where the messages of a broker wait: on that broker if it is a store, or else on the default one,
// or else on the first by name. The store is nil if there is none.
func Home(brokers map[string]transport.Broker, own string) (name string, store transport.Store) {
	for _, name := range append([]string{own, "default"}, slices.Sorted(maps.Keys(brokers))...) {
		if store, ok := brokers[name].(transport.Store); ok {
			return name, store
		}
	}
	return "", nil
}

// Queue is a queue that messages wait on.
type Queue struct {
	Name string
	// Delay is zero for the queue of messages that wait behind another of their order key.
	Delay time.Duration
}

// DelayText writes a delay without dots, in the largest unit that divides it. It rounds up to milliseconds.
func DelayText(delay time.Duration) string {
	units := []struct {
		size time.Duration
		name string
	}{{time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}}
	milliseconds := (delay + time.Millisecond - 1).Milliseconds()
	for _, unit := range units {
		if size := unit.size.Milliseconds(); milliseconds%size == 0 {
			return strconv.FormatInt(milliseconds/size, 10) + unit.name
		}
	}
	return strconv.FormatInt(milliseconds, 10) + "ms"
}

// parseDelay accepts only what DelayText writes.
func parseDelay(text string) (delay time.Duration, ok bool) {
	delay, err := time.ParseDuration(text)
	return delay, err == nil && delay > 0 && DelayText(delay) == text
}

// Inspect takes a missing queue for an empty one.
func Inspect(ctx context.Context, store transport.Store, queue string) (transport.QueueState, error) {
	state, err := store.Inspect(ctx, queue)
	if errors.Is(err, transport.ErrNoQueue) {
		return transport.QueueState{Name: queue}, nil
	}
	return state, err
}

// browse takes a missing queue for an empty one.
func browse(ctx context.Context, store transport.Store, queue string, after uint64) ([]transport.Delivery, error) {
	page, err := store.Browse(ctx, queue, after, batch())
	if errors.Is(err, transport.ErrNoQueue) {
		return nil, nil
	}
	return page, err
}

// sleep waits for a time, or for a signal on a channel that may be nil. It reports false if ctx has ended.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// signal wakes whoever waits on a channel with room for one.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
