package faultproxy

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	patience = 30 * time.Second
	// glance is how long a test listens for what must not come. A slow machine
	// can make such a check miss a bug, but never fail.
	glance = 30 * time.Millisecond
)

// A peer is one end of a connection, played by the test.
type peer struct {
	t testing.TB
	*net.TCPConn
}

func (p peer) send(text string) {
	p.t.Helper()
	_, err := p.Write([]byte(text))
	must(p.t, err)
}

func (p peer) read(n int, wait time.Duration) (string, error) {
	p.t.Helper()
	must(p.t, p.SetReadDeadline(time.Now().Add(wait)))
	data := make([]byte, n)
	n, err := io.ReadFull(p, data)
	return string(data[:n]), err
}

func (p peer) expect(text string) {
	p.t.Helper()
	if got, err := p.read(len(text), patience); got != text {
		p.t.Fatalf("read %.80q (%v), want %.80q", got, err, text)
	}
}

func (p peer) expectClosed() {
	p.t.Helper()
	if got, err := p.read(1, patience); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		p.t.Fatalf("read %q (%v), want a closed connection", got, err)
	}
}

func (p peer) expectNothing() {
	p.t.Helper()
	if got, err := p.read(1, glance); !errors.Is(err, os.ErrDeadlineExceeded) {
		p.t.Fatalf("read %q (%v), want an open and quiet connection", got, err)
	}
}

// A rig is a proxy with the test on both sides of it.
type rig struct {
	t testing.TB
	*Proxy
	target *net.TCPListener
}

func newRig(t testing.TB) *rig {
	t.Helper()
	target := listen(t)
	proxy, err := Start(target.Addr().String())
	must(t, err)
	t.Cleanup(proxy.Close)
	return &rig{t, proxy, target}
}

func listen(t testing.TB) *net.TCPListener {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// dial returns once the proxy has seen the connection.
func (r *rig) dial() peer {
	r.t.Helper()
	before := r.Accepted()
	conn, err := net.Dial("tcp", r.Addr())
	must(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	r.until("the connection is accepted", func() bool { return r.Accepted() > before })
	return peer{r.t, conn.(*net.TCPConn)}
}

func (r *rig) accept() peer {
	r.t.Helper()
	must(r.t, r.target.SetDeadline(time.Now().Add(patience)))
	conn, err := r.target.AcceptTCP()
	must(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	return peer{r.t, conn}
}

// connect returns the two ends of a connection that has carried data both ways.
func (r *rig) connect() (client, server peer) {
	r.t.Helper()
	client, server = r.dial(), r.accept()
	exchange(client, server)
	return client, server
}

func exchange(client, server peer) {
	client.t.Helper()
	client.send("ping")
	server.expect("ping")
	server.send("pong")
	client.expect("pong")
}

func (r *rig) expectNoConnection() {
	r.t.Helper()
	must(r.t, r.target.SetDeadline(time.Now().Add(glance)))
	if conn, err := r.target.Accept(); err == nil {
		conn.Close()
		r.t.Fatal("a connection reached the target")
	}
}

// expectReset allows for the reset arriving before the dial has returned.
func (r *rig) expectReset() {
	r.t.Helper()
	if conn, err := net.Dial("tcp", r.Addr()); err == nil {
		defer conn.Close()
		peer{r.t, conn.(*net.TCPConn)}.expectClosed()
	}
}

func (r *rig) expectOpen(n int) {
	r.t.Helper()
	r.until("the count of open connections settles", func() bool { return r.Open() == n })
}

func (r *rig) until(what string, cond func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !cond(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func await(t *testing.T, event <-chan struct{}) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(patience):
		t.Fatal("the trap did not spring")
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
