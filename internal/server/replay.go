package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// replayBatch is how many messages a crash can leave on both queues. Flows know the second of each for a repeat.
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
	r := replay{Queue: q, choose: choose, origin: origin, result: Replayed{From: q.name, Moved: map[string]int{}}}
	var err error
	if browser, ok := q.broker.(transport.Browser); ok {
		err = r.byPosition(ctx, browser)
	} else {
		err = r.fromTheHead(ctx)
	}
	q.server.log.Info().Str("queue", q.name).Int("messages", r.moved).Msg("replayed")
	if err != nil && r.moved > 0 {
		return r.result, fmt.Errorf("after replaying %d messages: %w", r.moved, err)
	}
	return r.result, err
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
	choose Selection
	origin string // if set, only messages from this queue are chosen
	last   uint64
	unseen map[uint64]bool // of the chosen positions
	moved  int
	result Replayed
}

func (r *replay) byPosition(ctx context.Context, browser transport.Browser) error {
	state, err := r.Inspect(ctx)
	if err != nil {
		return err
	}
	r.last, r.unseen = state.Last, map[uint64]bool{}
	for _, position := range r.choose.Positions {
		r.unseen[position] = true
	}
	remove := func(ctx context.Context, ids []transport.Identity) error {
		positions := make([]uint64, len(ids))
		for i, id := range ids {
			positions[i] = id.Position
		}
		return browser.Remove(ctx, r.name, positions)
	}
	for after := uint64(0); after < r.last; {
		deliveries, err := browser.Browse(ctx, r.name, after, transport.Window{Count: replayBatch, Bytes: pageBytes})
		if err != nil {
			return err
		}
		if len(deliveries) == 0 {
			break
		}
		after = deliveries[len(deliveries)-1].ID.Position
		for i, d := range deliveries {
			if waiting.IsRetryQueue(r.name) && d.Headers[transport.WaitingOrigin] != nil {
				deliveries[i].Headers = waiting.Read(d).BackoutHeaders()
			}
		}
		// A batch that has begun is finished, even if the caller has gone.
		if err := r.move(context.WithoutCancel(ctx), slices.DeleteFunc(deliveries, r.passesOver), remove); err != nil {
			return err
		}
		if r.choose.Max > 0 && r.moved == r.choose.Max {
			return nil
		}
	}
	r.result.Missing = slices.Sorted(maps.Keys(r.unseen))
	return nil
}

// fromTheHead serves brokers that can give up a queue's messages only in order. It
// stops at the first that is not to be moved, or that has been backed out since it began.
func (r *replay) fromTheHead(ctx context.Context) (err error) {
	if len(r.choose.Positions) > 0 || r.choose.Flow != "" || r.choose.Error != "" {
		return fmt.Errorf("broker %s cannot pick messages out of a queue; replay them all, or the first few with max", r.brokerName)
	}
	began, most := time.Now(), cmp.Or(r.choose.Max, math.MaxInt)
	wait := takeWait
	if state, err := r.Inspect(ctx); err != nil {
		return err
	} else if !state.Uncounted {
		most, wait = int(min(uint64(most), state.Depth)), joinWait
	}
	receiver, err := r.broker.Open(ctx, transport.Input{Queue: r.name, Reader: "replay", Consumer: r.group()})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, (&lease{receiver: receiver}).end(false)) }()
	for ; r.moved < most; wait = takeWait {
		deliveries, err := receiveUpTo(ctx, receiver, min(most-r.moved, replayBatch), wait)
		if err != nil || len(deliveries) == 0 {
			return err
		}
		end := slices.IndexFunc(deliveries, func(d transport.Delivery) bool {
			from := d.Headers.Get(transport.BackoutQueue)
			at, _ := time.Parse(time.RFC3339Nano, d.Headers.Get(transport.BackoutTime))
			if cmp.Or(r.choose.To, from) == "" {
				r.result.Unrouted++
				return true
			}
			return at.After(began) || r.origin != "" && from != r.origin
		})
		if end >= 0 {
			return r.move(context.WithoutCancel(ctx), deliveries[:end], receiver.Ack)
		}
		if err := r.move(context.WithoutCancel(ctx), deliveries, receiver.Ack); err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) passesOver(d transport.Delivery) bool {
	atChosenPosition := len(r.choose.Positions) == 0 || r.unseen[d.ID.Position]
	delete(r.unseen, d.ID.Position)
	return d.ID.Position > r.last || !atChosenPosition ||
		r.origin != "" && d.Headers.Get(transport.BackoutQueue) != r.origin ||
		r.choose.Flow != "" && d.Headers.Get(transport.BackoutFlow) != r.choose.Flow ||
		!strings.Contains(d.Headers.Get(transport.BackoutError), r.choose.Error)
}

func (r *replay) move(ctx context.Context, deliveries []transport.Delivery, remove func(context.Context, []transport.Identity) error) error {
	var batch []transport.Outgoing
	var ids []transport.Identity
	for _, d := range deliveries {
		to := cmp.Or(r.choose.To, d.Headers.Get(transport.BackoutQueue))
		if r.choose.Max > 0 && r.moved+len(batch) == r.choose.Max {
			break
		}
		if to == "" {
			r.result.Unrouted++
			continue
		}
		replayID := transport.ReplayIDOf(d)
		maps.DeleteFunc(d.Headers, func(name string, _ []string) bool { return transport.IsBackoutHeader(name) })
		batch = append(batch, transport.Outgoing{
			Queue: to, Data: d.Data, Headers: d.Headers, ID: "replay-" + replayID,
			Notes: message.Headers{transport.ReplayID: {replayID}}, // a note, since the message must fit as it did before
		})
		ids = append(ids, d.ID)
	}
	if len(batch) == 0 {
		return nil
	}
	if err := r.broker.Send(ctx, batch); err != nil {
		return err
	}
	if err := remove(ctx, ids); err != nil {
		return fmt.Errorf("%d messages, from position %d on, were sent but are still on %s: %w", len(ids), ids[0].Position, r.name, err)
	}
	for _, out := range batch {
		r.result.Moved[out.Queue]++
	}
	r.moved += len(batch)
	return nil
}
