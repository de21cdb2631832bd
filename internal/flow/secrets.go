package flow

import (
	"maps"
	"slices"

	"github.com/integrationserver/integrationserver/pkg/message"
)

// Masked returns an error without the server's secrets. Every error of a node or a unit passes through here
// before it goes anywhere.
func (r *Resources) Masked(err error) error {
	at, placed := err.(*Error) //nolint:errorlint // its parts are read one by one, so the mask has to go inside
	if !placed {
		return r.Secrets.Error(err)
	}
	if !r.Secrets.Finds(at.Err) {
		return err
	}
	return &Error{Node: at.Node, Err: r.Secrets.Error(at.Err), Operation: at.Operation}
}

// Stored returns headers as a queue may have them: without the credentials that an HTTP caller has sent.
func (c *Context) Stored(headers message.Headers) message.Headers {
	transit := c.Transit()
	if transit.Input == nil || transit.Input.Route == "" {
		return headers
	}
	for name, values := range transit.Headers {
		if message.IsSecret(name) && slices.Equal(headers[name], values) {
			headers = maps.Clone(headers)
			delete(headers, name)
		}
	}
	return headers
}
