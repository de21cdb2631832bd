//go:build unix && !linux

package testserver

import "syscall"

// processAttributes cannot ask for a signal on the parent's death here, so a
// test process that panics leaves its servers running.
func processAttributes(_ syscall.Signal, asNobody bool) *syscall.SysProcAttr {
	if !asNobody {
		return nil
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: unprivileged, Gid: unprivileged}}
}
