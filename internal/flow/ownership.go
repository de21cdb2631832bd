package flow

import (
	"errors"

	"github.com/integrationserver/integrationserver/internal/evidence"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// passingError is a failure that a flow may handle only because a caller cannot wait for it to pass.
type passingError struct{ error }

func (e passingError) Unwrap() error { return e.error }

// MayPass reports whether an error was handed to the flow for a waiting caller, and is not known to be the message's own.
func MayPass(err error) bool { return errors.As(err, new(passingError)) }

// Declined reports whether work was turned down for the moment, with no wait asked for.
// It was not done, so one more try is safe, and quick enough for a caller who waits.
func Declined(err error) bool {
	wait, _ := failure.RetryAfter(err)
	return failure.KindOf(err) == failure.Overload && wait == 0
}

// Attribute returns an error of a node as the message's own if the flow is to handle it: when evidence has shown
// that it is, or when a caller waits. It returns any other error as it is.
func (t *Transit) Attribute(node string, err error) error {
	switch kind := failure.KindOf(err); {
	case kind == failure.Own, kind == failure.Transient, kind == failure.Deadlock, kind == failure.Shutdown:
		return err
	case t.OnPassingFailure != nil && !t.Suspected && Declined(err):
		return err
	case t.OnPassingFailure != nil:
		t.OnPassingFailure()
		return failure.Mark(failure.Own, passingError{err})
	case node == t.BlamedAt && evidence.Doubtful(err):
		return failure.Mark(failure.Own, err)
	}
	return err
}

// Attribute is Transit.Attribute for an error of this node. The engine does that to any that the node returns.
func (c *Context) Attribute(err error) error { return c.Transit().Attribute(c.step.Name, err) }

// Inconclusive says that the node has not seen its service work, even if the message goes on. The message is
// then no evidence against others that fail here.
func (c *Context) Inconclusive() { c.inconclusive = true }

// Handled reports whether anyone is ready for an error of the node that is the message's own: its Failure
// terminal, a Catch terminal or a guard upstream, or a caller who waits.
func (c *Context) Handled() bool {
	return c.Guarded() || c.walker.catches > 0 || c.Transit().OnPassingFailure != nil
}
