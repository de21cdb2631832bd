//go:build unix

package testserver

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

const natsNodeConfig = "nats.conf"

// Elections says how soon a NATS cluster replaces a leader that has gone silent.
type Elections string

// The paces of elections.
const (
	// QuickElections take one or two seconds.
	QuickElections Elections = "quick"
	// UsualElections are those of nats-server as it is shipped, four to nine seconds.
	UsualElections Elections = "usual"
)

// A NATSCluster is three JetStream servers, each a process of its own.
type NATSCluster struct {
	// URL lists them all.
	URL   string
	Nodes []*NATSNode
}

// A NATSNode is one server of a cluster. One goroutine at a time may stop and start it.
type NATSNode struct {
	// Name is what JetStream calls it, as when it says who leads a stream.
	Name, Addr string

	dir     folder
	command command
	process *process // nil while stopped
}

// ClusteredNATS starts a cluster for the rest of the test, and returns once it has a leader.
func ClusteredNATS(t testing.TB, elections Elections) *NATSCluster {
	t.Helper()
	program, err := Build("./test/testserver/natsnode", false)
	require(t, err)
	var routes, urls []string
	for range 3 {
		routes = append(routes, fmt.Sprint(loopback, ":", FreePort(t)))
	}
	c := &NATSCluster{}
	for i, route := range routes {
		n := &NATSNode{Name: fmt.Sprint("nats", i+1), Addr: fmt.Sprint(loopback, ":", FreePort(t)), dir: memoryFolder(t), command: command{
			path: program, args: []string{natsNodeConfig, string(elections)}, env: []string{"GOMAXPROCS=1"}, asCaller: true,
			ready: "natsnode: JetStream is current", stop: syscall.SIGINT, kill: syscall.SIGKILL,
		}}
		require(t, os.WriteFile(n.dir.path(natsNodeConfig), fmt.Appendf(nil, `server_name: %s
listen: %q
jetstream: {store_dir: %q}
cluster: {name: test, listen: %q, routes: ["nats://%s"], no_advertise: true}
`, n.Name, n.Addr, n.dir, route, strings.Join(routes, `", "nats://`)), 0o600))
		n.process, err = n.command.spawn(n.dir)
		require(t, err)
		t.Cleanup(n.Kill)
		c.Nodes, urls = append(c.Nodes, n), append(urls, "nats://"+n.Addr)
	}
	for _, n := range c.Nodes {
		require(t, n.process.awaitReady())
	}
	c.URL = strings.Join(urls, ",")
	return c
}

// memoryFolder spares the disk the syncs of replication, where the system has a folder in memory.
func memoryFolder(t testing.TB) folder {
	path, err := os.MkdirTemp("/dev/shm", "testserver-")
	if err != nil {
		return folder(t.TempDir())
	}
	t.Cleanup(folder(path).remove)
	return folder(path)
}

// Start brings a stopped server back with the same ports and store, and returns once it has caught up.
func (n *NATSNode) Start(t testing.TB) {
	t.Helper()
	if n.process != nil {
		t.Fatal("testserver: the server is running already")
	}
	var err error
	n.process, err = n.command.serve(n.dir)
	require(t, err)
}

// Stop shuts the server down cleanly, which hands on what it leads.
func (n *NATSNode) Stop(t testing.TB) {
	t.Helper()
	require(t, n.process.stop())
	n.process = nil
}

// Kill is kill -9. It is harmless on a server that is not running.
func (n *NATSNode) Kill() {
	if n.process != nil {
		n.process.kill()
		n.process = nil
	}
}

// Freeze stops the process where it is, with its connections open, until thaw is called.
func (n *NATSNode) Freeze() (thaw func()) {
	p := n.process
	p.signal(syscall.SIGSTOP)
	return func() { p.signal(syscall.SIGCONT) }
}
