// Package faultproxy is a TCP proxy that makes a network slow, broken or
// silent on demand. Tests and the load tester put it in front of a database or
// a broker.
package faultproxy

import (
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// acceptPause spaces attempts to accept while the process is out of descriptors.
const acceptPause = 10 * time.Millisecond

// A Proxy forwards connections from a loopback port to a target. It is safe
// for concurrent use.
type Proxy struct {
	listener net.Listener
	running  sync.WaitGroup
	delay    atomic.Int64 // a time.Duration
	traps    traps

	mu           sync.Mutex // guards the fields below; taken before any link's mutex
	target       string
	connectDelay time.Duration
	refusing     bool
	silence      chan struct{} // nil unless silenced; closed when the silence ends
	closed       bool
	accepted     int
	links        map[*link]struct{}
}

// Start listens on a free loopback port and forwards to target, a host:port.
func Start(target string) (*Proxy, error) {
	if _, _, err := net.SplitHostPort(target); err != nil {
		return nil, fmt.Errorf("fault proxy target: %w", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("fault proxy: %w", err)
	}
	p := &Proxy{listener: listener, target: target, links: map[*link]struct{}{}}
	p.running.Go(p.serve)
	return p, nil
}

// Addr returns the host:port that clients connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Close stops listening, ends every connection, silenced and held ones
// included, and waits for the proxy's goroutines. A second call is harmless.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	p.cutAll()
	p.mu.Unlock()
	p.listener.Close()
	p.running.Wait()
}

// Accepted returns how many connections have arrived, refused ones included.
func (p *Proxy) Accepted() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.accepted
}

// Open returns how many connections have not ended. A silenced connection
// counts until both its sides are closed.
func (p *Proxy) Open() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.links)
}

// SetDelay adds d to each round trip, on current connections too, by holding
// back what the target sends. Order is kept, and data in flight overlaps as it
// does on a long wire, so bandwidth does not suffer.
func (p *Proxy) SetDelay(d time.Duration) { p.delay.Store(int64(d)) }

// SetConnectDelay makes each new connection wait for d before it reaches the target.
func (p *Proxy) SetConnectDelay(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.connectDelay = d
}

// SetTarget sends new connections to addr, as a failover would.
func (p *Proxy) SetTarget(addr string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = addr
}

// Cut closes both sides of every current connection, silenced ones included.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutAll()
}

// Refuse starts an outage: it cuts, and resets new connections until Restore.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusing = true
	p.cutAll()
	p.endSilence()
}

// Silence makes packets stop. Current connections go silent for good: what
// either side sends is dropped, and neither learns that the other has closed.
// New connections hang until Restore.
func (p *Proxy) Silence() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.silence != nil {
		return
	}
	p.refusing = false
	p.silence = make(chan struct{})
	for l := range p.links {
		l.silent.Store(true)
	}
}

// Restore ends Refuse or Silence for new connections, and lets through those
// that hang and whose client still waits. Delays stay as they were set.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusing = false
	p.endSilence()
}

// Heal closes the target's side of silenced connections, as TCP keep-alive
// finally would. Their clients still hear nothing.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		if l.silent.Load() {
			l.closeTarget()
		}
	}
}

// LoseReply acts once, on the next client data that contains pattern in any
// ASCII case. That data reaches the target, the target's reply is dropped, the
// connection is cut, and the channel closes. It also closes if the connection
// ends before the reply comes.
func (p *Proxy) LoseReply(pattern []byte) <-chan struct{} {
	return p.traps.add(pattern, nil).sprung
}

// HoldAt acts once, on the next client data that contains pattern in any ASCII
// case. It closes reached, and keeps that data and all after it on that
// connection from the target until release is called, even if the client
// closes meanwhile. Releasing early withdraws the hold; releasing twice is harmless.
func (p *Proxy) HoldAt(pattern []byte) (reached <-chan struct{}, release func()) {
	gate := make(chan struct{})
	t := p.traps.add(pattern, gate)
	return t.sprung, sync.OnceFunc(func() {
		p.traps.remove(t)
		close(gate)
	})
}

func (p *Proxy) serve() {
	for {
		client, err := p.listener.Accept()
		switch {
		case err == nil:
			p.admit(client.(*net.TCPConn))
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(acceptPause)
		}
	}
}

func (p *Proxy) admit(client *net.TCPConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.accepted++
	if p.refusing || p.closed {
		reset(client)
		return
	}
	l := newLink(p, client)
	p.links[l] = struct{}{}
	silence, connectDelay := p.silence, p.connectDelay
	p.running.Go(func() {
		l.run(silence, connectDelay)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.links, l)
	})
}

func (p *Proxy) currentTarget() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.target
}

// cutAll needs p.mu held.
func (p *Proxy) cutAll() {
	for l := range p.links {
		l.cut()
	}
	clear(p.links)
}

// endSilence needs p.mu held.
func (p *Proxy) endSilence() {
	if p.silence != nil {
		close(p.silence)
		p.silence = nil
	}
}

// reset closes with a TCP reset, as a port with no listener answers.
func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0) // failing that, an orderly close serves
	conn.Close()
}
