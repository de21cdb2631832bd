package secret

import "github.com/integrationserver/integrationserver/pkg/failure"

// Finds reports whether an error has a secret in its text or its summary.
func (m *Mask) Finds(err error) bool {
	if m.empty() || err == nil {
		return false
	}
	text := err.Error() + "\n" + failure.Summary(err)
	return m.Text(text) != text
}

// Error returns err without its secrets. Its kind and its causes stay as they are.
func (m *Mask) Error(err error) error {
	if !m.Finds(err) {
		return err
	}
	return &maskedError{cause: err, text: m.Text(err.Error()), summary: m.Text(failure.Summary(err))}
}

type maskedError struct {
	cause         error
	text, summary string
}

func (e *maskedError) Error() string   { return e.text }
func (e *maskedError) Summary() string { return e.summary }
func (e *maskedError) Unwrap() error   { return e.cause }
