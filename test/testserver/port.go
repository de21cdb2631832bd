package testserver

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"testing"
)

const (
	loopback = "127.0.0.1"

	// By default no system gives outgoing connections a port in this range.
	firstPort, lastPort = 10_000, 32_767
)

var errPortTaken = errors.New("another program took the port")

// FreePort returns a loopback TCP port with no listener. Until the test ends,
// no other caller in any process gets it, and it lies outside the range that
// the kernel gives to outgoing connections and to listeners on port 0.
func FreePort(t testing.TB) int {
	t.Helper()
	p, err := reservePort()
	require(t, err)
	t.Cleanup(p.release)
	return p.number
}

// A port is a reserved TCP port. The reservation is a socket on the UDP port of
// the same number: every process sees it, it leaves the TCP port free, and it
// cannot outlive its owner.
type port struct {
	number int
	claim  net.PacketConn
}

func reservePort() (port, error) {
	var err error
	low, high := ephemeralPorts()
	for range 1000 {
		p := port{number: firstPort + rand.IntN(lastPort-firstPort+1)}
		if low > firstPort && low <= p.number && p.number <= high {
			continue
		}
		if p.claim, err = net.ListenPacket("udp", p.addr()); err != nil {
			continue
		}
		var probe net.Listener
		if probe, err = net.Listen("tcp", p.addr()); err == nil {
			probe.Close()
			return p, nil
		}
		p.release()
	}
	return port{}, errors.Join(errors.New("found no free port"), err)
}

// ephemeralPorts returns the kernel's own range on Linux, where it is often
// widened, or zeros. One that covers all of our range cannot be avoided.
func ephemeralPorts() (low, high int) {
	text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if err != nil {
		return 0, 0
	}
	if _, err := fmt.Sscan(string(text), &low, &high); err != nil {
		return 0, 0
	}
	return low, high
}

func (p port) String() string { return strconv.Itoa(p.number) }

func (p port) addr() string { return net.JoinHostPort(loopback, p.String()) }

func (p port) release() { p.claim.Close() }

// onFreePort calls start with a reserved port, and again with another if an
// unrelated program takes that one first.
func onFreePort(start func(port) error) (port, error) {
	for attempt := 1; ; attempt++ {
		p, err := reservePort()
		if err != nil {
			return port{}, err
		}
		if err = start(p); err == nil {
			return p, nil
		}
		p.release()
		if !errors.Is(err, errPortTaken) || attempt == 5 {
			return port{}, err
		}
	}
}
