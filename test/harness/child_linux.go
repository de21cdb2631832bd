package harness

import "syscall"

// childAttributes has the kernel kill the child if the test process dies without cleaning up.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
