//go:build !linux

package sockowner

import "net/netip"

const supported = false

func clientOwner(_, _ netip.AddrPort) (uid uint32, err error) { return 0, errNoSocket }
