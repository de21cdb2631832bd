package faultproxy

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// An alarm sleeps precisely. On Linux the runtime's timers ring up to a
// millisecond late, since epoll counts whole milliseconds; a timer descriptor
// wakes it on time. The zero value is ready for one goroutine to use.
type alarm struct {
	fd   int
	file *os.File // nil until the first sleep
}

// sleep waits for d, which is positive, or until ctx ends.
func (a *alarm) sleep(ctx context.Context, d time.Duration) {
	if !a.set(d) {
		sleep(ctx, d)
		return
	}
	file := a.file
	defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })()
	var rings [8]byte
	_, _ = file.Read(rings[:]) // fails only when ctx has ended
}

func (a *alarm) set(d time.Duration) bool {
	if a.file == nil {
		fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
		if err != nil {
			return false
		}
		a.fd, a.file = fd, os.NewFile(uintptr(fd), "timer")
	}
	return unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil) == nil
}

func (a *alarm) close() {
	if a.file != nil {
		a.file.Close()
	}
}
