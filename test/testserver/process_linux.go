package testserver

import "syscall"

// processAttributes has the kernel signal the child if the test process dies
// without cleaning up, as it does on a panic or a time-out.
func processAttributes(onOrphaned syscall.Signal, asNobody bool) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Pdeathsig: onOrphaned}
	if asNobody {
		attributes.Credential = &syscall.Credential{Uid: unprivileged, Gid: unprivileged}
	}
	return attributes
}
