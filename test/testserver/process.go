package testserver

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

// startPatience is how long a server may take to set up its folder, or to start. Both need seconds of
// CPU, for which they compete with every running test: RabbitMQ can then take over a minute.
const startPatience = 4 * time.Minute

// A command describes a program to run in a server's folder.
type command struct {
	path  string
	args  []string
	ready string         // what a server logs once it accepts connections
	stop  syscall.Signal // shuts it down cleanly, without waiting for clients
	kill  syscall.Signal // ends it and its children at once
	env   []string
	// asCaller keeps it from changing user, for a program that may run as root and lies in a home folder.
	asCaller bool
}

// A process is a running command.
type process struct {
	command command
	cmd     *exec.Cmd
	log     processLog
	exited  chan struct{}
	err     error // how it exited; set before exited closes
}

func (c command) spawn(dir folder) (*process, error) {
	p := &process{command: c, cmd: exec.Command(c.path, c.args...), exited: make(chan struct{})}
	p.log.awaited, p.log.seen = []byte(c.ready), make(chan struct{})
	p.cmd.Dir = string(dir)
	p.cmd.Env = append(environment(dir), c.env...)
	p.cmd.Stdout, p.cmd.Stderr = &p.log, &p.log
	p.cmd.SysProcAttr = processAttributes(c.kill, isRoot() && !c.asCaller)
	p.cmd.WaitDelay = 10 * time.Second

	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the thread that forked
		// ends, so keep other goroutines from taking it and ending it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		started <- err
		if err == nil {
			p.err = p.cmd.Wait()
			close(p.exited)
		}
	}()
	return p, <-started
}

// run runs a command to its end.
func (c command) run(dir folder) error {
	p, err := c.spawn(dir)
	if err != nil {
		return err
	}
	if !p.wait(startPatience) {
		p.kill()
		return p.failure("did not finish in " + startPatience.String())
	}
	if p.err != nil {
		return p.failure("failed")
	}
	return nil
}

// serve starts a server and waits until its own log says that it is ready.
// Probing the port instead could reach a stranger who got there first.
func (c command) serve(dir folder) (*process, error) {
	p, err := c.spawn(dir)
	if err != nil {
		return nil, err
	}
	if err := p.awaitReady(); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *process) awaitReady() error {
	select {
	case <-p.log.seen:
		return nil
	case <-p.exited:
		if strings.Contains(strings.ToLower(p.log.String()), "address already in use") {
			return fmt.Errorf("%w: %w", errPortTaken, p.failure("exited"))
		}
		return p.failure("exited")
	case <-time.After(startPatience):
		p.kill()
		return p.failure("was not ready in " + startPatience.String())
	}
}

func (p *process) stop() error {
	p.signal(p.command.stop)
	if !p.wait(patience) {
		p.kill()
		return p.failure("did not stop in " + patience.String())
	}
	return nil
}

func (p *process) kill() {
	p.signal(p.command.kill)
	if !p.wait(patience) {
		p.signal(syscall.SIGKILL)
		<-p.exited
	}
}

func (p *process) signal(s syscall.Signal) {
	if p.cmd.Process.Signal(s) != nil {
		_ = p.cmd.Process.Kill() // Windows has no signals; elsewhere it has exited already
	}
}

func (p *process) wait(limit time.Duration) (exited bool) {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// failure describes a process that has exited.
func (p *process) failure(what string) error {
	return fmt.Errorf("%s %s (%s); its log ends:\n%s", p.command.path, what, p.cmd.ProcessState, &p.log)
}

// environment passes on only what a program needs to load, so that no setting
// of the developer's reaches a server, and its log is in English.
func environment(dir folder) []string {
	env := []string{"LC_ALL=C", "TZ=UTC", "HOME=" + string(dir), "TMPDIR=" + string(dir)}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

const logTail = 8 << 10

// A processLog keeps the end of a program's output, and watches for one phrase.
type processLog struct {
	seen chan struct{}

	mu      sync.Mutex
	awaited []byte // empty once seen
	tail    []byte
}

func (l *processLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tail = append(l.tail, data...)
	if len(l.awaited) > 0 && bytes.Contains(l.tail, l.awaited) {
		l.awaited = nil
		close(l.seen)
	}
	l.tail = l.tail[max(len(l.tail)-logTail, 0):]
	return len(data), nil
}

func (l *processLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.tail)
}
