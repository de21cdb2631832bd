package harness

import (
	"os/exec"
	"runtime"
)

// Spawn starts a command that cannot outlive the tests. The channel closes when
// it has ended, and its ProcessState is set.
func Spawn(cmd *exec.Cmd) (exited chan struct{}, err error) {
	cmd.SysProcAttr = childAttributes()
	exited = make(chan struct{})
	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that forked, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the status is in ProcessState
		}
	}()
	return exited, <-started
}
