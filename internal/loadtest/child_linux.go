package loadtest

import "syscall"

// childAttributes keeps Ctrl-C from reaching the server, and has the kernel end it if the load test is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
