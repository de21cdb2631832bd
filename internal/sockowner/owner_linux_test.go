package sockowner

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

func listen(t testing.TB, host string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil && host == "::1" {
		t.Skipf("no IPv6: %v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

// connection is an accepted connection, with the client's end of it.
type connection struct {
	net.Conn
	server, client netip.AddrPort
}

func connect(t testing.TB, listener net.Listener, dial func(network, address string) (net.Conn, error)) connection {
	t.Helper()
	conn, err := dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { accepted.Close() })
	server, client := accepted.LocalAddr().(*net.TCPAddr), accepted.RemoteAddr().(*net.TCPAddr)
	return connection{conn, server.AddrPort(), client.AddrPort()}
}

func onEachFamily(t *testing.T, test func(*testing.T, net.Listener)) {
	for _, host := range []string{"127.0.0.1", "127.0.0.2", "::1"} {
		t.Run(host, func(t *testing.T) { test(t, listen(t, host)) })
	}
}

func TestOurOwnAccountPasses(t *testing.T) {
	onEachFamily(t, func(t *testing.T, listener net.Listener) {
		c := connect(t, listener, net.Dial)
		if err := Check(c.server, c.client); err != nil {
			t.Error(err)
		}
	})
}

func TestAnotherAccountIsNamed(t *testing.T) {
	onEachFamily(t, func(t *testing.T, listener net.Listener) {
		c := connect(t, listener, testserver.OtherAccount(t).Dial)
		err := Check(c.server, c.client)
		if err == nil || !strings.HasSuffix(err.Error(), "is "+accountName(testserver.OtherUID)) {
			t.Errorf("got %v", err)
		}
		found, err := scan(plain(c.client), plain(c.server))
		if uid, _ := found.owner(); err != nil || uid != testserver.OtherUID {
			t.Errorf("/proc gives %+v, %v", found, err)
		}
	})
}

func TestAClientThatHasGoneHasNoOwner(t *testing.T) {
	for name, linger := range map[string]int{"closed": -1, "reset": 0} {
		t.Run(name, func(t *testing.T) {
			c := connect(t, listen(t, "127.0.0.1"), net.Dial)
			if err := errors.Join(c.Conn.(*net.TCPConn).SetLinger(linger), c.Close()); err != nil {
				t.Fatal(err)
			}
			if err := Check(c.server, c.client); !errors.Is(err, errNoSocket) {
				t.Errorf("got %v", err)
			}
			found, err := scan(plain(c.client), plain(c.server))
			if _, ownerErr := found.owner(); err != nil || ownerErr == nil {
				t.Errorf("/proc gives %+v, %v", found, err)
			}
		})
	}
}

func TestAListenerOnTheClientsPortIsNotTheClient(t *testing.T) {
	address := func() netip.AddrPort { return listen(t, "127.0.0.1").Addr().(*net.TCPAddr).AddrPort() }
	if err := Check(address(), address()); !errors.Is(err, errNoSocket) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkCheck(b *testing.B) {
	for _, connections := range []int{1, 5000} {
		b.Run(fmt.Sprint(2*connections, " sockets"), func(b *testing.B) {
			listener := listen(b, "127.0.0.1")
			var c connection
			for range connections {
				c = connect(b, listener, net.Dial)
			}
			for b.Loop() {
				if err := Check(c.server, c.client); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
