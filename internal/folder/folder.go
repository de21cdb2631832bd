// Package folder is the receiver of the inputs that read files.
package folder

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// saveInterval bounds how much is read again after a crash.
const saveInterval = time.Second

// Config says how a folder is read.
type Config struct {
	Rules
	// Flow has the input, and Node is its name.
	Flow flow.Running
	Node string
	Dir  string
	// Reader, if set, is a name that keeps this reader's notes apart, so that several can share the folder.
	Reader string
	// Splitting, if set, names the settings that decide which record has which number.
	// They cannot change while a file is in progress, or records would be skipped or repeated.
	Splitting string
	// AtOnce is how many files are read side by side; zero is one for each instance. An ordered flow reads one.
	AtOnce int
	// Stepwise gives out a file's record only when the one before is settled. The input has no backout queue:
	// a record that is backed out is the fault of its file, and the last one of it.
	Stepwise               bool
	QuietFor, PollInterval time.Duration
	StopWhenDone           bool
}

type receiver struct {
	Config
	// settled wakes a stepwise Receive.
	settled    chan struct{}
	reachedEnd atomic.Bool

	mu sync.Mutex
	// store is nil until the first Receive, since an older version of the flow may still have the folder.
	store  *store
	closed bool
	// claimed has the files that are not put away, by serial; ready, the names of those that come next.
	claimed []*file
	ready   []string
	savedAt time.Time
	// lookAt is when to look for more files, while others are being read.
	lookAt time.Time
}

// Open returns a receiver that is also a transport.Progress.
func Open(cfg Config) (transport.Receiver, error) {
	if err := os.MkdirAll(cfg.Dir, 0o755); err != nil {
		return nil, failure.Mark(failure.Environment, err)
	}
	if cfg.Flow.Sandbox != nil {
		cfg.QuietFor, cfg.PollInterval, cfg.StopWhenDone = 0, time.Millisecond, true
	}
	r := &receiver{Config: cfg, settled: make(chan struct{}, 1)}
	if cfg.Stepwise {
		return stepwise{r}, nil
	}
	return r, nil
}

func (r *receiver) Receive(ctx context.Context, window transport.Window) ([]transport.Delivery, error) {
	for {
		switch batch, err := r.poll(window); {
		case len(batch) > 0:
			return batch, nil // an error that lasts comes again
		case errors.Is(err, transport.ErrDone):
			r.reachedEnd.Store(true)
			return nil, err
		case err != nil:
			return nil, failure.Mark(failure.Environment, err)
		}
		r.reachedEnd.Store(!r.Stepwise)
		select {
		case <-time.After(r.PollInterval):
		case <-r.settled:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (r *receiver) ReachedEnd() bool { return r.reachedEnd.Load() }

func (r *receiver) poll(window transport.Window) (batch []transport.Delivery, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, os.ErrClosed
	}
	if r.store == nil {
		if r.store, r.claimed, err = openStore(r.Config); err != nil {
			return nil, err
		}
	}
	for len(batch) == 0 {
		if err := r.putAwayFinished(); err != nil {
			return nil, err
		}
		reading, unfinished, err := r.claimMore()
		reading = slices.DeleteFunc(reading, r.waits)
		if len(reading) == 0 {
			if err == nil && r.StopWhenDone && !unfinished && len(r.claimed) == 0 {
				err = transport.ErrDone
			}
			return nil, err
		}
		for _, f := range reading {
			share := transport.Window{Count: max(1, window.Count/len(reading)), Bytes: window.Bytes / len(reading)}
			if batch, err = r.read(batch, f, share); err != nil {
				return batch, err
			}
		}
	}
	return batch, nil
}

// claimMore returns the files to read from now, and reports whether the folder has others that are still being written.
func (r *receiver) claimMore() (reading []*file, unfinished bool, err error) {
	atOnce := r.atOnce()
	reading = slices.DeleteFunc(slices.Clone(r.claimed), func(f *file) bool { return f.ended })
	if len(reading) < atOnce && len(r.ready) == 0 && (len(reading) == 0 || time.Now().After(r.lookAt)) {
		r.lookAt = time.Now().Add(r.PollInterval)
		r.ready, unfinished, err = r.store.finished()
	}
	for err == nil && len(reading) < atOnce && len(r.ready) > 0 {
		var f *file
		if f, err = r.store.claim(r.ready[0], r.claimed); f != nil {
			r.claimed, reading = append(r.claimed, f), append(reading, f)
		}
		r.ready, unfinished = r.ready[1:], true
	}
	return reading[:min(len(reading), atOnce)], unfinished, err
}

func (r *receiver) atOnce() int {
	switch {
	case r.Flow.Ordered:
		return 1
	case r.AtOnce == 0:
		return r.Flow.Instances()
	}
	return r.AtOnce
}

func (r *receiver) waits(f *file) bool { return r.Stepwise && f.Settled < f.read }

func (r *receiver) source() string { return "folder " + r.store.state.ID }

func (r *receiver) read(batch []transport.Delivery, f *file, room transport.Window) ([]transport.Delivery, error) {
	source, now := r.source(), time.Now().UnixNano()
	for first := true; first || room.Count > 0 && room.Bytes > 0 && !r.Stepwise; first = false {
		data, headers, err := f.next(r.Rules)
		if err != nil || f.ended {
			return batch, err
		}
		batch = append(batch, transport.Delivery{ID: transport.Identity{Source: source, Position: f.position(f.read)}, Data: data, Headers: headers, Sent: now})
		room.Count, room.Bytes = room.Count-1, room.Bytes-len(data)
	}
	return batch, nil
}

func (r *receiver) putAwayFinished() (err error) {
	r.claimed = slices.DeleteFunc(r.claimed, func(f *file) bool {
		if err != nil || !f.ended || f.Settled < f.read {
			return false
		}
		err = r.store.putAway(f)
		return err == nil
	})
	return err
}

func (r *receiver) Ack(_ context.Context, ids []transport.Identity) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var f *file
	for _, id := range ids {
		if serial := id.Position >> recordBits; f == nil || f.serial != serial {
			i := slices.IndexFunc(r.claimed, func(f *file) bool { return f.serial == serial })
			if i < 0 {
				continue // it was put away by a call that then failed
			}
			f = r.claimed[i]
		}
		f.settle(id.Position - f.position(0))
	}
	err := r.putAwayFinished()
	if err == nil && time.Since(r.savedAt) > saveInterval {
		err = r.save()
	}
	return failure.Mark(failure.Environment, err)
}

func (r *receiver) save() error {
	r.savedAt = time.Now()
	return r.store.save(r.claimed)
}

// Acknowledged implements transport.Progress. The floor lies in the oldest file that is not put away.
func (r *receiver) Acknowledged(context.Context) ([]transport.Identity, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.store == nil || r.closed {
		return nil, nil
	}
	floor := r.store.state.Next << recordBits
	if len(r.claimed) > 0 {
		floor = r.claimed[0].position(r.claimed[0].Settled)
	}
	return []transport.Identity{{Source: r.source(), Position: floor}}, nil
}

func (r *receiver) Close(context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.store == nil {
		r.closed = true
		return nil
	}
	r.closed = true
	for _, f := range r.claimed {
		f.close()
	}
	return errors.Join(r.save(), r.store.lock.Close())
}
