package sockowner

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"os"

	"github.com/mdlayher/netlink"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const supported = true

// socket is what the kernel says of a TCP socket.
type socket struct {
	connected bool
	uid       uint32
	// inode is zero once no process has the socket open.
	inode uint64
}

func (s socket) owner() (uid uint32, err error) {
	if !s.connected || s.inode == 0 {
		return 0, errNoSocket
	}
	return s.uid, nil
}

func clientOwner(server, client netip.AddrPort) (uid uint32, err error) {
	found, err := lookUp(client, server)
	if err == nil {
		return found.owner()
	}
	// A kernel without sock_diag answers as if the socket were gone. One that has it always finds the server's end.
	_, err = lookUp(server, client)
	if err == nil {
		return 0, errNoSocket
	}
	found, scanErr := scan(client, server)
	if scanErr != nil {
		return 0, fmt.Errorf("sock_diag: %w; %w", err, scanErr)
	}
	return found.owner()
}

// These are the layouts of inet_diag_sockid, inet_diag_req_v2 and inet_diag_msg: see sock_diag(7).
type (
	socketID struct {
		LocalPort, RemotePort [2]byte
		Local, Remote         [16]byte
		Interface             uint32
		Cookie                uint64
	}
	diagRequest struct {
		Family, Protocol uint8
		_                [2]byte
		States           uint32
		ID               socketID
	}
	diagAnswer struct {
		_          [4]byte
		ID         socketID
		_          [12]byte
		UID, Inode uint32
	}
)

// lookUp finds a socket in the kernel's hash table, in a time that does not depend on how many there are.
// If there is no such connection, the kernel gives a socket that listens on the local address.
func lookUp(local, remote netip.AddrPort) (socket, error) {
	const anyCookie = math.MaxUint64
	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, ID: socketID{Cookie: anyCookie}}
	if local.Addr().Is4() {
		request.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(request.ID.LocalPort[:], local.Port())
	binary.BigEndian.PutUint16(request.ID.RemotePort[:], remote.Port())
	copy(request.ID.Local[:], local.Addr().AsSlice())
	copy(request.ID.Remote[:], remote.Addr().AsSlice())

	answer, err := ask(request)
	if err != nil {
		return socket{}, err
	}
	connected := answer.ID.RemotePort == request.ID.RemotePort
	return socket{connected: connected, uid: answer.UID, inode: uint64(answer.Inode)}, nil
}

func ask(request diagRequest) (answer diagAnswer, err error) {
	data, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return answer, err
	}
	conn, err := netlink.Dial(unix.NETLINK_SOCK_DIAG, nil)
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	header := netlink.Header{Type: unix.SOCK_DIAG_BY_FAMILY, Flags: netlink.Request}
	replies, err := conn.Execute(netlink.Message{Header: header, Data: data})
	if err != nil {
		return answer, err
	}
	if len(replies) != 1 {
		return answer, fmt.Errorf("%d replies to one request", len(replies))
	}
	_, err = binary.Decode(replies[0].Data, binary.NativeEndian, &answer)
	return answer, err
}

// scan finds a socket in /proc, which lists them all. It is for sandboxes and kernels that have no sock_diag.
//
//nolint:staticcheck // procfs deprecates these calls in favour of sock_diag
func scan(local, remote netip.AddrPort) (socket, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return socket{}, err
	}
	sockets, err := proc.NetTCP()
	if err != nil {
		return socket{}, err
	}
	sockets6, err := proc.NetTCP6()
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return socket{}, err
	}
	for _, s := range append(sockets, sockets6...) {
		if isAt(local, s.LocalAddr, s.LocalPort) && isAt(remote, s.RemAddr, s.RemPort) {
			return socket{connected: true, uid: uint32(s.UID), inode: s.Inode}, nil //nolint:gosec // a uid has 32 bits
		}
	}
	return socket{}, nil
}

func isAt(address netip.AddrPort, ip net.IP, port uint64) bool {
	return uint64(address.Port()) == port && ip.Equal(address.Addr().AsSlice())
}
