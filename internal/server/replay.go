package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/pkg/flowinstance"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/pkg/transport"
)

// replayBatch is small because a crash between sending a batch and removing it leaves it on both queues.
const replayBatch = 100

// Selection chooses messages of a backout queue. A message must meet every condition that is set.
type Selection struct {
	Positions []uint64 `json:"positions,omitempty"`
	Flow      string   `json:"flow,omitempty"`
	// Error is text that the recorded error contains.
	Error string `json:"error,omitempty"`
	Max   int    `json:"max,omitempty"`
	// To is where they go, if not to the queue that each came from.
	To string `json:"to,omitempty"`
}

func (s Selection) check(from string) error {
	switch {
	case s.Max < 0:
		return errors.New("max must not be negative")
	case s.To == from:
		return fmt.Errorf("the messages are on %s already", from)
	case s.To != "":
		return transport.CheckQueueName(s.To)
	}
	return nil
}

// Replayed is what a replay did.
type Replayed struct {
	From string `json:"from"`
	// Moved counts messages by the queue that they went to.
	Moved map[string]int `json:"moved"`
	// Unrouted counts chosen messages that stayed because they do not say where they came from.
	Unrouted int `json:"unrouted,omitempty"`
	// Missing lists chosen positions that hold no message.
	Missing []uint64 `json:"missing,omitempty"`
}

// Replay moves backed-out messages back to their queues. Called on a flow's
// input queue, it takes them from that flow's backout queue. Messages that fail
// again meanwhile are not replayed a second time.
func (q Queue) Replay(ctx context.Context, choose Selection) (Replayed, error) {
	q.server.replaying.Lock()
	defer q.server.replaying.Unlock()
	origin := ""
	switch backouts := q.backoutQueues(); {
	case len(backouts) == 0 || q.isBackout():
	case len(backouts) > 1:
		return Replayed{}, fmt.Errorf("the readers of %s back out to %s: name one of those", q.name, strings.Join(backouts, " and "))
	default:
		origin, q.name = q.name, backouts[0]
	}
	if err := choose.check(q.name); err != nil {
		return Replayed{}, err
	}
	browser, err := q.browser()
	if err != nil {
		return Replayed{}, err
	}
	state, err := q.Inspect(ctx)
	if err != nil {
		return Replayed{}, err
	}
	r := replay{Queue: q, browser: browser, choose: choose, origin: origin, last: state.Last, unseen: map[uint64]bool{}}
	r.result = Replayed{From: q.name, Moved: map[string]int{}}
	for _, position := range choose.Positions {
		r.unseen[position] = true
	}
	err = r.run(ctx)
	q.server.log.Info().Str("queue", q.name).Int("messages", r.moved).Msg("replayed")
	if err != nil {
		return r.result, fmt.Errorf("after replaying %d messages: %w", r.moved, err)
	}
	return r.result, nil
}

// backoutQueues lists where the queue's readers put the messages that fail.
func (q Queue) backoutQueues() []string {
	var names []string
	for _, reader := range q.Readers() {
		names = append(names, reader.BackoutQueue)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (q Queue) isBackout() bool {
	q.server.mu.RLock()
	defer q.server.mu.RUnlock()
	for _, f := range flowsOf(q.server.apps) {
		for _, input := range f.Graph.Inputs {
			if input.Broker == q.brokerName && input.BackoutQueue == q.name {
				return true
			}
		}
	}
	return false
}

type replay struct {
	Queue
	browser transport.Browser
	choose  Selection
	origin  string // if set, only messages from this queue are chosen
	last    uint64
	unseen  map[uint64]bool // of the chosen positions
	moved   int
	result  Replayed
}

func (r *replay) run(ctx context.Context) error {
	for after := uint64(0); after < r.last; {
		deliveries, err := r.browser.Browse(ctx, r.name, after, transport.Window{Count: replayBatch, Bytes: pageBytes})
		if err != nil {
			return err
		}
		if len(deliveries) == 0 {
			break
		}
		after = deliveries[len(deliveries)-1].ID.Position
		// A batch that has begun is finished, even if the caller has gone.
		if err := r.move(context.WithoutCancel(ctx), slices.DeleteFunc(deliveries, r.passesOver)); err != nil {
			return err
		}
		if r.choose.Max > 0 && r.moved == r.choose.Max {
			return nil
		}
	}
	r.result.Missing = slices.Sorted(maps.Keys(r.unseen))
	return nil
}

func (r *replay) passesOver(d transport.Delivery) bool {
	atChosenPosition := len(r.choose.Positions) == 0 || r.unseen[d.ID.Position]
	delete(r.unseen, d.ID.Position)
	return d.ID.Position > r.last || !atChosenPosition ||
		r.origin != "" && d.Headers.Get(flowinstance.BackoutQueue) != r.origin ||
		r.choose.Flow != "" && d.Headers.Get(flowinstance.BackoutFlow) != r.choose.Flow ||
		!strings.Contains(d.Headers.Get(flowinstance.BackoutError), r.choose.Error)
}

func (r *replay) move(ctx context.Context, deliveries []transport.Delivery) error {
	var batch []transport.Outgoing
	var positions []uint64
	for _, d := range deliveries {
		to := cmp.Or(r.choose.To, d.Headers.Get(flowinstance.BackoutQueue))
		if r.choose.Max > 0 && r.moved+len(batch) == r.choose.Max {
			break
		}
		if to == "" {
			r.result.Unrouted++
			continue
		}
		maps.DeleteFunc(d.Headers, func(name string, _ []string) bool { return flowinstance.IsBackoutHeader(name) })
		batch = append(batch, transport.Outgoing{
			Queue: to, Data: d.Data, Headers: d.Headers, Notes: message.Headers{}, // it fitted once, so it must again
			ID: fmt.Sprintf("replay-%d-%d", d.ID.Position, d.ID.Stored),
		})
		positions = append(positions, d.ID.Position)
	}
	if len(batch) == 0 {
		return nil
	}
	if err := r.broker.Send(ctx, batch); err != nil {
		return err
	}
	if err := r.browser.Remove(ctx, r.name, positions); err != nil {
		return fmt.Errorf("positions %v were sent but are still on %s: %w", positions, r.name, err)
	}
	for _, out := range batch {
		r.result.Moved[out.Queue]++
	}
	r.moved += len(batch)
	return nil
}
