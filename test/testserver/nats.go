package testserver

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// A NATSServer stands for an outside JetStream broker. It runs in the test's
// process and is reached over loopback TCP. One goroutine at a time may stop
// and start it.
type NATSServer struct {
	// URL is nats://Addr.
	URL, Addr string

	store  string
	tweaks []func(*server.Options)
	port   port
	server *server.Server // nil while stopped
}

// NATS starts a broker for the rest of the test. Each tweak may change its
// options, other than the address, before every start.
func NATS(t testing.TB, tweak ...func(*server.Options)) *NATSServer {
	t.Helper()
	n := &NATSServer{store: t.TempDir(), tweaks: tweak}
	var err error
	n.port, err = onFreePort(n.start)
	require(t, err)
	n.Addr = n.port.addr()
	n.URL = "nats://" + n.Addr
	t.Cleanup(n.port.release)
	t.Cleanup(func() { n.Stop(t) })
	return n
}

// Stop shuts the broker down, if it is running.
func (n *NATSServer) Stop(testing.TB) {
	if n.server != nil {
		n.server.Shutdown()
		n.server.WaitForShutdown()
		n.server = nil
	}
}

// Start brings a stopped broker back with the same port and store.
func (n *NATSServer) Start(t testing.TB) {
	t.Helper()
	if n.server != nil {
		t.Fatal("testserver: the broker is running already")
	}
	require(t, n.start(n.port))
}

func (n *NATSServer) start(p port) error {
	options := &server.Options{JetStream: true, StoreDir: n.store, NoSigs: true}
	for _, tweak := range n.tweaks {
		tweak(options)
	}
	options.Host, options.Port = loopback, p.number
	s, err := server.NewServer(options)
	if err != nil {
		return fmt.Errorf("NATS: %w", err)
	}
	var log natsLog
	s.SetLogger(&log, false, false)
	s.Start()
	if err = log.failure(); err == nil && !s.ReadyForConnections(patience) {
		err = fmt.Errorf("NATS was not ready in %s", patience)
	}
	if err != nil {
		s.Shutdown()
		return err
	}
	n.server = s
	return nil
}

// A natsLog keeps fatal errors, which is the only way the server tells why it did not start.
type natsLog struct {
	mu  sync.Mutex
	err error
}

func (l *natsLog) Fatalf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = errors.Join(l.err, fmt.Errorf("NATS: "+format, args...))
	for _, arg := range args {
		if err, ok := arg.(error); ok && errors.Is(err, syscall.EADDRINUSE) {
			l.err = errors.Join(l.err, errPortTaken)
		}
	}
}

func (l *natsLog) failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

func (*natsLog) Errorf(string, ...any)  {}
func (*natsLog) Warnf(string, ...any)   {}
func (*natsLog) Noticef(string, ...any) {}
func (*natsLog) Debugf(string, ...any)  {}
func (*natsLog) Tracef(string, ...any)  {}
