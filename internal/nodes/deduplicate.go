package nodes

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const duplicateTerminal = "duplicate"

func deduplicateType() flow.Type {
	return flow.Type{
		Name: "deduplicate",
		Help: "Sends a message to duplicate if another with its key stands for it, and otherwise to out. " +
			"Its memory is shared by all instances, and lasts until the flow is deployed again or the server stops. " +
			"With keep: changed it also ends when the flow stops, or the outcome of a commit is unknown.",
		Terminals:  []string{flow.Out, duplicateTerminal},
		Properties: func() flow.Properties { return &deduplicate{} },
	}
}

type deduplicate struct {
	Key     *expression.Expression `key:"key" required:"true" help:"The value that copies share. Null fails the message"`
	Keep    string                 `key:"keep" default:"first" oneOf:"first,changed,last" help:"Which to keep: the first with its key, each whose content differs from the last one kept, or the last within its unit"`
	Content *expression.Expression `key:"content" help:"With keep: changed, what to compare; the body if not set"`
	Count   *int                   `key:"count" min:"1" max:"100000000" help:"The most keys to remember; 100,000 if not set. The oldest gives way"`
	Time    time.Duration          `key:"time" default:"0" help:"How long to remember a key; 0 for no limit"`

	memory *keyMemory
}

func (n *deduplicate) Prepare(s *flow.Setup) {
	if n.Content != nil && n.Keep != "changed" {
		s.Problem("content", "content has no effect without keep: changed")
	}
	if n.Keep == "last" && (n.Count != nil || n.Time > 0) {
		s.Problem("keep", "keep: last remembers nothing beyond a unit, so it takes no count or time")
	}
	count := 100_000
	if n.Count != nil {
		count = *n.Count
	}
	n.memory = newKeyMemory(count, n.Time)
	if n.Keep == "changed" {
		s.OnDoubt(n.memory.forget) // stale content would drop a change back to it
	}
	s.Relays(flow.Traits{Remembers: true, SeesAll: n.Keep == "changed"})
	if n.Keep == "last" {
		s.Previews()
	} else {
		s.Ticks()
	}
	s.Supplies()
}

func (n *deduplicate) NewNode() flow.Node {
	if n.Keep == "last" {
		return &keepLast{deduplicate: n, toCome: map[digest]int{}}
	}
	return &keepNew{deduplicate: n}
}

func (n *deduplicate) keyOf(scope *expression.Scope) (digest, error) {
	key, err := n.Key.Eval(scope)
	switch {
	case err != nil:
		return digest{}, fmt.Errorf("key: %w", err)
	case key == nil:
		return digest{}, errors.New("the key is null, and all such messages would count as copies of one")
	}
	return digestOf(key)
}

// keepNew drops what the memory already has.
type keepNew struct{ *deduplicate }

func (n *keepNew) Process(c *flow.Context, m *message.Message) error {
	key, err := n.keyOf(c.Scope(m))
	if err != nil {
		return err
	}
	seen := sighting{message: c.Identity()}
	if n.Keep == "changed" {
		if seen.content, err = n.contentOf(c.Scope(m)); err != nil {
			return fmt.Errorf("content: %w", err)
		}
	}
	settle, err := n.memory.claim(n, key, seen)
	switch {
	case err != nil:
		return err
	case settle == nil:
		return c.Send(duplicateTerminal, m)
	}
	c.OnEnd(settle)
	return c.Send(flow.Out, m)
}

func (n *keepNew) contentOf(scope *expression.Scope) (digest, error) {
	read := scope.Message.Body
	if n.Content != nil {
		read = func() (any, error) { return n.Content.Eval(scope) }
	}
	content, err := read()
	if err != nil {
		return digest{}, err
	}
	return digestOf(content)
}

// Tick frees the memory of expired keys.
func (n *keepNew) Tick(*flow.Context) error {
	n.memory.sweep()
	return nil
}

// keepLast drops a message if its unit has a later one with the same key.
type keepLast struct {
	*deduplicate
	toCome map[digest]int
}

func (n *keepLast) Preview(messages iter.Seq[*expression.Scope]) {
	clear(n.toCome)
	for scope := range messages {
		if key, err := n.keyOf(scope); err == nil { // otherwise Process reports it
			n.toCome[key]++
		}
	}
}

func (n *keepLast) Process(c *flow.Context, m *message.Message) error {
	key, err := n.keyOf(c.Scope(m))
	if err != nil {
		return err
	}
	if n.toCome[key]--; n.toCome[key] > 0 {
		return c.Send(duplicateTerminal, m)
	}
	return c.Send(flow.Out, m)
}
