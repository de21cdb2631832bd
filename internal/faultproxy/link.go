package faultproxy

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const readSize = 32 << 10

// A link is one client's connection and its counterpart at the target.
type link struct {
	proxy      *Proxy
	client     *net.TCPConn
	clientGone chan struct{}   // closed when the client has no more to send
	ctx        context.Context // ends when the link is cut
	cancel     context.CancelFunc
	silent     atomic.Bool
	losing     atomic.Pointer[trap] // set while the next reply is to be dropped

	mu     sync.Mutex   // orders the setting of target against its closing
	target *net.TCPConn // nil until connected
}

func newLink(p *Proxy, client *net.TCPConn) *link {
	ctx, cancel := context.WithCancel(context.Background())
	return &link{proxy: p, client: client, clientGone: make(chan struct{}), ctx: ctx, cancel: cancel}
}

// run carries the connection until it ends. The client is read from the start,
// so that one who gives up during a slow connect never reaches the target.
func (l *link) run(silence <-chan struct{}, connectDelay time.Duration) {
	var running sync.WaitGroup
	watch := &watcher{traps: &l.proxy.traps}
	dialled := make(chan struct{})
	requests := newLane(l.ctx, l.writeTarget)
	requests.send(packet{gate: dialled})
	running.Go(func() { l.readClient(requests, watch) })
	running.Go(func() {
		requests.run()
		if l.ctx.Err() == nil && l.reachesTarget() {
			_ = l.target.CloseWrite() // a dead target is noticed by its reader
		}
	})

	connected := l.await(silence, connectDelay) && l.dial()
	close(dialled)
	if connected {
		replies := newLane(l.ctx, l.writeClient)
		running.Go(func() { l.readTarget(replies) })
		replies.run()
	} else if !l.silent.Load() {
		reset(l.client)
	}

	// A silenced client must not learn that the target has gone.
	if !l.silent.Load() {
		l.cut()
	}
	running.Wait()
	l.cut()
	if watch.doom != nil {
		watch.doom.spring()
	}
}

// await sits out the faults that hold up a new connection, and reports whether
// it is still wanted.
func (l *link) await(silence <-chan struct{}, connectDelay time.Duration) bool {
	if silence != nil {
		select {
		case <-silence:
		case <-l.clientGone:
			return false
		case <-l.ctx.Done():
			return false
		}
	}
	if connectDelay > 0 {
		select {
		case <-time.After(connectDelay):
		case <-l.clientGone:
			return false
		case <-l.ctx.Done():
			return false
		}
	}
	return !l.silent.Load()
}

func (l *link) dial() bool {
	var dialer net.Dialer
	conn, err := dialer.DialContext(l.ctx, "tcp", l.proxy.currentTarget())
	if err != nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		conn.Close()
		return false
	}
	l.target = conn.(*net.TCPConn)
	return true
}

func (l *link) readClient(requests *lane, watch *watcher) {
	defer requests.close()
	defer close(l.clientGone)
	buffer := make([]byte, readSize)
	for {
		n, err := l.client.Read(buffer)
		if err != nil {
			return
		}
		if l.silent.Load() {
			continue
		}
		hold, lose := watch.scan(buffer[:n])
		p := packet{data: buffer[:n], lose: lose}
		if hold != nil {
			p.gate = hold.gate
			hold.spring()
		}
		requests.send(p)
	}
}

func (l *link) readTarget(replies *lane) {
	defer replies.close()
	buffer := make([]byte, readSize)
	for {
		n, err := l.target.Read(buffer)
		if t := l.losing.Swap(nil); t != nil {
			if !l.silent.Load() {
				l.cut()
			}
			t.spring()
			continue
		}
		if err != nil {
			return
		}
		p := packet{data: buffer[:n]}
		if delay := time.Duration(l.proxy.delay.Load()); delay > 0 {
			p.due = time.Now().Add(delay)
		}
		replies.send(p)
	}
}

// reachesTarget may be called only once the dial has been decided.
func (l *link) reachesTarget() bool { return l.target != nil && !l.silent.Load() }

func (l *link) writeTarget(p packet) {
	if len(p.data) == 0 || !l.reachesTarget() {
		return
	}
	if p.lose != nil {
		l.losing.Store(p.lose)
	}
	// A failure is left to the target's reader, which first passes on any last words.
	_, _ = l.target.Write(p.data)
}

func (l *link) writeClient(p packet) {
	if l.silent.Load() {
		return
	}
	if _, err := l.client.Write(p.data); err != nil && !l.silent.Load() {
		l.cut()
	}
}

func (l *link) cut() {
	l.cancel()
	l.client.Close()
	l.closeTarget()
}

func (l *link) closeTarget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.target != nil {
		l.target.Close()
	}
}
