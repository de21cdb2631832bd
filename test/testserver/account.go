package testserver

import (
	"net"
	"testing"
)

// OtherUID is the account that OtherAccount acts as.
const OtherUID = 54321

// Account makes connections that belong to another account of this machine.
type Account struct{}

// OtherAccount needs Linux and the right to change accounts, or the test is skipped.
func OtherAccount(t testing.TB) Account {
	t.Helper()
	require(t, asOtherAccount(func() error { return nil }))
	return Account{}
}

// Dial connects to an IP address and port.
func (Account) Dial(network, address string) (conn net.Conn, err error) {
	err = asOtherAccount(func() error {
		conn, err = net.Dial(network, address)
		return err
	})
	return conn, err
}

func cannotChangeAccounts() error { return privilegeError{"acting as a second account"} }
