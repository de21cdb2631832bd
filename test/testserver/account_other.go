//go:build !linux

package testserver

func asOtherAccount(func() error) error { return cannotChangeAccounts() }
