// Package failure says what is known of an error's cause. From that, and from how other messages fare, the
// engine decides whether to back a message out, try again, or pause the flow.
package failure

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Kind is the cause of an error, as far as that is known. Own is blamed on the message at once. Transient, Deadlock
// and Shutdown never are. The others are if one message keeps drawing them while other messages pass the same node.
type Kind int

const (
	// Own is the message's own fault, such as bad JSON or a broken constraint.
	// It is the only kind that a flow can handle, or that leads to a backout.
	Own Kind = iota

	// Transient is a passing fault that no message causes, such as a lock wait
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

	// Doubtful may be the message's fault or the environment's: an unlisted code, a lost connection, an HTTP 500.
	Doubtful
)

// Pauses reports whether the kind is in the environment class.
func (k Kind) Pauses() bool { return k == Unreachable || k == Environment }

func (k Kind) String() string {
	names := [...]string{
		"own", "transient", "deadlock", "overload", "timeout", "unreachable", "environment", "shutdown", "doubtful",
	}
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

type askedToWait struct {
	error
	wait time.Duration
}

func (a askedToWait) Unwrap() error { return a.error }

// WithRetryAfter returns err as an Overload whose source has asked to be left alone for a time, which may be zero.
// The flow waits that long, and the error is never blamed on a message.
func WithRetryAfter(wait time.Duration, err error) error {
	return marked{askedToWait{err, wait}, Overload}
}

// RetryAfter returns the wait that WithRetryAfter has attached to err, if it has.
func RetryAfter(err error) (wait time.Duration, asked bool) {
	a, asked := errors.AsType[askedToWait](err)
	return a.wait, asked
}
