package failure

import "errors"

// A summarizer is an error that has words for people outside the server.
type summarizer interface {
	error
	Summary() string
}

type summarized struct {
	error
	summary string
}

func (s summarized) Unwrap() error   { return s.error }
func (s summarized) Summary() string { return s.summary }

// WithSummary returns err with a short cause that anyone may be told, or nil if err is nil.
// An HTTP caller gets that in the place of the error, so it must quote no SQL, expression or address.
func WithSummary(summary string, err error) error {
	if err == nil {
		return nil
	}
	return summarized{err, summary}
}

// Public returns err with its own text as its summary, or nil if err is nil.
func Public(err error) error {
	if err == nil {
		return nil
	}
	return summarized{err, err.Error()}
}

// Summary returns the outermost summary of err, or "" if it has none.
// An error has one from WithSummary, or from a method Summary() string of its own.
func Summary(err error) string {
	if s, ok := errors.AsType[summarizer](err); ok {
		return s.Summary()
	}
	return ""
}
