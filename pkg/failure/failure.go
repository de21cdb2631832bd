// Package failure says whose fault an error is. The engine decides from that
// alone whether to back a message out, try again, or pause the flow.
package failure

import (
	"context"
	"errors"
	"fmt"
)

// Kind is the cause of an error. The kinds fall into four classes: the
// message's own, transient, environment and shutdown.
type Kind int

const (
	// Own is the message's own fault, such as bad JSON or a broken constraint.
	// It is the only kind that a flow can handle, or that leads to a backout.
	Own Kind = iota

	// Transient is a passing fault, such as a lost connection or a lock wait
	// that expired. The work is tried again.
	Transient
	// Deadlock is transient, and less likely to recur in a smaller unit.
	Deadlock
	// Overload is transient, and asks the flow to slow down.
	Overload
	// Timeout is a statement that ran out of time while not waiting for a lock.
	// It counts as overload, unless one message alone keeps causing it.
	Timeout

	// Unreachable is an environment fault: no connection can be made.
	Unreachable
	// Environment is a database or broker that answers but cannot do the work:
	// a missing table, revoked rights, a full disk.
	Environment

	// Shutdown is work cut short because its flow is stopping.
	Shutdown
)

// Pauses reports whether the kind is in the environment class.
func (k Kind) Pauses() bool { return k == Unreachable || k == Environment }

func (k Kind) String() string {
	names := [...]string{"own", "transient", "deadlock", "overload", "timeout", "unreachable", "environment", "shutdown"}
	if k < 0 || int(k) >= len(names) {
		return fmt.Sprintf("Kind(%d)", int(k))
	}
	return names[k]
}

type marked struct {
	error
	kind Kind
}

func (m marked) Unwrap() error { return m.error }

// Mark returns err with its kind attached, or nil if err is nil.
func Mark(kind Kind, err error) error {
	if err == nil {
		return nil
	}
	return marked{err, kind}
}

// Errorf formats an error of the given kind.
func Errorf(kind Kind, format string, args ...any) error {
	return marked{fmt.Errorf(format, args...), kind}
}

// KindOf returns the outermost kind marked on err. Of unmarked errors, a
// cancelled context is Shutdown, an expired one is Timeout, and the rest are Own.
func KindOf(err error) Kind {
	if m, ok := errors.AsType[marked](err); ok {
		return m.kind
	}
	switch {
	case errors.Is(err, context.Canceled):
		return Shutdown
	case errors.Is(err, context.DeadlineExceeded):
		return Timeout
	}
	return Own
}
