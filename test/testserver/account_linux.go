package testserver

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// asOtherAccount changes one thread's file-system uid, which the sockets that it makes get as their owner.
func asOtherAccount(do func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, err := unix.SetfsuidRetUid(OtherUID)
	if err != nil {
		return cannotChangeAccounts()
	}
	defer func() { _ = unix.Setfsuid(own) }() // going back needs no privilege
	// The call reports no refusal, so only a second one shows whether the first had effect.
	now, _ := unix.SetfsuidRetUid(OtherUID)
	if now != OtherUID || own == OtherUID {
		return cannotChangeAccounts()
	}
	return do()
}
