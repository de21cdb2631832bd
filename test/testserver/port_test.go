package testserver

import (
	"net"
	"testing"
)

func TestFreePortsAreDistinctAndFree(t *testing.T) {
	seen := map[int]bool{}
	for range 500 { // enough for chance alone to repeat one
		p := port{number: FreePort(t)}
		if seen[p.number] || p.number < firstPort || p.number > lastPort {
			t.Fatalf("port %d is repeated or out of range", p.number)
		}
		seen[p.number] = true
		listener, err := net.Listen("tcp", p.addr())
		must(t, err)
		listener.Close()
	}
}
