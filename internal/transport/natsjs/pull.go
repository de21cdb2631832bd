package natsjs

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	// pullExpiry bounds how long a dead reader's pull can swallow messages.
	pullExpiry = 10 * time.Second
	// orderedPullExpiry has a frozen reader's pulls end before another takes over and rewinds.
	orderedPullExpiry = time.Second
	// pullGrace is how long after its expiry a pull that has not ended counts as lost.
	pullGrace = 5 * time.Second

	// These keep one window well within what a server buffers for a client.
	maxWindowCount = 1 << 16
	maxWindowBytes = 32 << 20

	ackPrefix = "$JS.ACK."
)

// normalise gives a window room for at least one message, and bounds its size.
func normalise(window transport.Window) transport.Window {
	window.Count = min(max(window.Count, 1), maxWindowCount)
	if window.Bytes <= 0 || window.Bytes > maxWindowBytes {
		window.Bytes = maxWindowBytes
	}
	return window
}

// topUp asks for more messages if the window has room. The caller holds the lock.
func (r *receiver) topUp(s *session) {
	if r.state != open {
		return
	}
	cfg := &s.binding.consumer.Config
	window := transport.Window{
		Count: min(r.window.Count, cmp.Or(cfg.MaxRequestBatch, r.window.Count)),
		Bytes: min(r.window.Bytes, cmp.Or(cfg.MaxRequestMaxBytes, r.window.Bytes)),
	}
	p, ok := s.credit.next(window, r.held.waiting)
	if !ok {
		return
	}
	p.expires = min(s.link.patience(), cmp.Or(cfg.MaxRequestExpires, pullExpiry))
	if r.input.Ordered {
		p.expires = min(p.expires, orderedPullExpiry)
	}
	s.due = time.Now().Add(p.expires + pullGrace)
	if err := s.link.conn.PublishRequest(s.vital, s.address(0, s.credit.serial), p.encode()); err != nil {
		s.end(s.link.explain(err))
	}
}

// reclaim pulls while any held message is orphaned, whether or not Receive is
// being called, since it cannot be acknowledged before it is delivered again.
// The caller holds the lock.
func (r *receiver) reclaim(s *session) {
	if r.held.orphans > 0 {
		r.topUp(s)
	} else if r.reclaimed != nil {
		close(r.reclaimed)
		r.reclaimed = nil
	}
}

// handle takes in a delivery, or the server's word on a pull.
func (r *receiver) handle(s *session, m reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s != r.session || s.ctx.Err() != nil {
		return
	}
	var err error
	if strings.HasPrefix(m.Reply, ackPrefix) {
		err = r.accept(s, m)
	} else {
		err = s.pullEnded(m)
	}
	if err != nil {
		s.end(err)
		return
	}
	r.reclaim(s)
	signal(r.wake)
}

func (r *receiver) accept(s *session, m reply) error {
	id, sequence, ok := parseAckSubject(m.Reply)
	if !ok {
		return failure.Errorf(failure.Environment, "cannot read a delivery's reply subject %q", m.Reply)
	}
	if s.expected != 0 {
		if sequence != s.expected {
			return failure.Errorf(failure.Transient, "deliveries went elsewhere; an ordered input must be its queue's only reader")
		}
		s.expected++
	}
	r.notePlace(s, id.Position, sequence)
	id.Source = s.binding.source
	size, now := m.Size(), time.Now()
	if later := now.Add(pullGrace); later.After(s.due) {
		s.due = later // on a slow network the end of a pull waits behind its messages
	}
	s.credit.arrived(size)
	if r.held.owed[id] {
		delete(r.held.owed, id)
		s.tell(verbAck, []string{m.Reply})
		r.topUp(s)
		return nil
	}
	r.held.add(transport.Delivery{ID: id, Data: m.Data, Headers: unpack(m.Subject, m.Header), Sent: id.Stored}, m.Reply, size, now)
	r.keepAlive()
	return nil
}

// notePlace tells of positions that went to no reader. Each delivery, here or elsewhere, takes one sequence number.
func (r *receiver) notePlace(s *session, position, sequence uint64) {
	if position <= s.position {
		return
	}
	if sequence > s.sequence && position-s.position > sequence-s.sequence {
		r.losses.noteSkipped(s.position+sequence-s.sequence, position-1)
	}
	s.position, s.sequence = position, sequence
}

func (s *session) pullEnded(m reply) error {
	reason := m.Header.Get("Description")
	count, err := strconv.Atoi(m.Header.Get("Nats-Pending-Messages"))
	switch {
	case m.status() == statusNoResponders || reason == "Consumer Deleted":
		return stale()
	case err == nil:
		bytes, _ := strconv.Atoi(m.Header.Get("Nats-Pending-Bytes"))
		s.credit.ended(m.n, count, bytes, reason == "Message Size Exceeds MaxBytes")
		return nil
	case m.status() == "400" || strings.HasPrefix(reason, "Exceeded"):
		return failure.Errorf(failure.Environment, "the consumer refused a pull: %s", reason)
	}
	return failure.Errorf(failure.Transient, "the server ended a pull: %s %s", m.status(), reason)
}

// parseAckSubject reads a message's position, time and consumer sequence from
//
//	$JS.ACK.[domain.account.]stream.consumer.deliveries.position.sequence.time.left[.more]
func parseAckSubject(subject string) (id transport.Identity, sequence uint64, ok bool) {
	for range tokensBeforePosition(subject) {
		_, subject, _ = strings.Cut(subject, ".")
	}
	var numbers [3]uint64
	for i := range numbers {
		var token string
		token, subject, _ = strings.Cut(subject, ".")
		n, err := strconv.ParseUint(token, 10, 63)
		if err != nil {
			return id, 0, false
		}
		numbers[i] = n
	}
	return transport.Identity{Position: numbers[0], Stored: int64(numbers[2])}, numbers[1], true //nolint:gosec // parsed as 63 bits
}

func tokensBeforePosition(ackSubject string) int {
	if strings.Count(ackSubject, ".") > 8 {
		return 7
	}
	return 5
}
