package server

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
)

const (
	// leaseTime is how long a client has to confirm messages before they go back on their queue.
	leaseTime = 5 * time.Minute
	// takeWait is how long to wait for a message that the queue showed, in case another reader got it first.
	takeWait = time.Second
	// joinWait is for the first message, if no reader holds it. Joining a Kafka group takes seconds.
	joinWait = 15 * time.Second
)

// Taken is messages on loan to a client. They leave their queue only when the
// client confirms that it has them, so a lost reply loses nothing.
type Taken struct {
	Lease    string    `json:"lease,omitempty"`
	Messages []Message `json:"messages"`
}

// Take lends up to most messages; none if the queue has none that no reader holds.
func (q Queue) Take(ctx context.Context, most int) (Taken, error) {
	// Joining a Kafka group could move its offsets past what a flow has not finished.
	if q.broker.Guarantees().Offsets {
		if err := q.checkUnread(); err != nil {
			return Taken{}, err
		}
	}
	state, err := q.Inspect(ctx)
	firstWait := takeWait
	if state.Uncounted {
		state.Depth = pageCount
	} else if state.Held == 0 && !q.hasPositions() {
		firstWait = joinWait
	}
	// Held says nothing here: a broker may go on counting what was handed back until it is delivered again.
	if err != nil || state.Depth == 0 {
		return Taken{Messages: []Message{}}, err
	}
	receiver, err := q.broker.Open(ctx, transport.Input{Queue: q.name, Reader: "get", Consumer: q.group(), Visiting: true})
	if err != nil {
		return Taken{}, err
	}
	l := &lease{receiver: receiver}
	deliveries, err := receiveUpTo(ctx, receiver, int(min(uint64(most), pageCount, state.Depth)), firstWait)
	if err != nil || len(deliveries) == 0 {
		return Taken{Messages: []Message{}}, errors.Join(err, l.end(false))
	}
	for _, d := range deliveries {
		l.ids = append(l.ids, d.ID)
	}
	return Taken{Lease: q.server.leases.add(l), Messages: messagesOf(deliveries)}, nil
}

func (q Queue) hasPositions() bool {
	_, browsable := q.broker.(transport.Browser)
	return browsable
}

func receiveUpTo(ctx context.Context, receiver transport.Receiver, count int, patience time.Duration) ([]transport.Delivery, error) {
	var all []transport.Delivery
	for room := (transport.Window{Count: count, Bytes: pageBytes}); room.Count > 0 && room.Bytes > 0; patience = takeWait {
		wait, cancel := context.WithTimeout(ctx, patience)
		deliveries, err := receiver.Receive(wait, room)
		expired := wait.Err() != nil
		cancel()
		if err != nil {
			if expired {
				return all, ctx.Err()
			}
			return nil, err
		}
		for _, d := range deliveries[:min(len(deliveries), room.Count)] {
			all = append(all, d)
			room.Count, room.Bytes = room.Count-1, room.Bytes-len(d.Data)
		}
	}
	return all, nil
}

// group is the Kafka group that a deployed flow reads the queue in, if it names one. The depth is that group's.
func (q Queue) group() string {
	q.server.mu.RLock()
	defer q.server.mu.RUnlock()
	for _, f := range flowsOf(q.server.apps) {
		for _, input := range f.Graph.Inputs {
			if input.Broker == q.brokerName && input.Source.Queue == q.name && q.broker.Guarantees().Offsets {
				return input.Source.Consumer
			}
		}
	}
	return ""
}

// EndLease removes lent messages from their queue if the client has them, and otherwise hands them back.
func (s *Server) EndLease(id string, received bool) error {
	l := s.leases.remove(id)
	if l == nil {
		return notFound("the lease has ended, and its messages are back on their queue")
	}
	return l.end(received)
}

type lease struct {
	receiver transport.Receiver
	ids      []transport.Identity
	expiry   *time.Timer
}

func (l *lease) end(received bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var err error
	if received {
		err = l.receiver.Ack(ctx, l.ids)
	}
	return errors.Join(err, l.receiver.Close(ctx))
}

type leases struct {
	mu   sync.Mutex
	open map[string]*lease
}

func (ls *leases) add(l *lease) string {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.open == nil {
		ls.open = map[string]*lease{}
	}
	id := rand.Text()
	ls.open[id] = l
	l.expiry = time.AfterFunc(leaseTime, func() {
		if ls.remove(id) != nil {
			_ = l.end(false) // failing that, the broker redelivers them by itself
		}
	})
	return id
}

func (ls *leases) remove(id string) *lease {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.open[id]
	if l != nil {
		l.expiry.Stop()
		delete(ls.open, id)
	}
	return l
}

func (ls *leases) close() {
	ls.mu.Lock()
	open := ls.open
	ls.open = nil
	ls.mu.Unlock()
	for _, l := range open {
		l.expiry.Stop()
		_ = l.end(false) // failing that, the broker redelivers them by itself
	}
}
