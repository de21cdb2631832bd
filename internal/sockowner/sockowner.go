// Package sockowner tells which account of this machine is at the other end of a loopback TCP connection.
// Listeners that ask for no credentials use it to keep other accounts out.
package sockowner

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/user"
	"strconv"
)

const root = 0

// errNoSocket is also the answer for a socket that its process has closed, for which the kernel may name root.
var errNoSocket = errors.New("no process on this machine has its socket open")

// Check returns nil if the client of a connection runs under this process's account or as root, and otherwise says
// who it is, or why that is unknown. Only Linux can tell, so on other systems every client passes.
func Check(server, client netip.AddrPort) error {
	if !supported {
		return nil
	}
	uid, err := clientOwner(plain(server), plain(client))
	if err != nil {
		return fmt.Errorf("the caller's account is unknown: %w", err)
	}
	if uid != root && int64(uid) != int64(os.Geteuid()) {
		return fmt.Errorf("the caller's account is %s", accountName(uid))
	}
	return nil
}

// plain gives an IPv4 address one form, whichever family its socket has.
func plain(address netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}

func accountName(uid uint32) string {
	id := strconv.FormatUint(uint64(uid), 10)
	account, err := user.LookupId(id)
	if err != nil {
		return "uid " + id
	}
	return account.Username
}
