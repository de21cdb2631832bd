package nodes

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/state"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const duplicateTerminal = "duplicate"

func deduplicateType() flow.Type {
	return flow.Type{
		Name: "deduplicate",
		Help: "Sends a message to duplicate if another with its key stands for it, and otherwise to out. " +
			"What it remembers is stored with each commit, and shared by all instances and members.",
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

	table *state.Table
}

func (n *deduplicate) Prepare(s *flow.Setup) {
	if n.Content != nil && n.Keep != "changed" {
		s.Problem("content", "content has no effect without keep: changed")
	}
	if n.Keep == "last" && (n.Count != nil || n.Time > 0) {
		s.Problem("keep", "keep: last remembers nothing beyond a unit, so it takes no count or time")
	}
	s.Relays(flow.Traits{Remembers: true, SeesAll: n.Keep == "changed"})
	if n.Keep == "last" {
		s.Previews()
	} else {
		spec := state.Spec{Count: 100_000, Lifetime: n.Time}
		if n.Count != nil {
			spec.Count = *n.Count
		}
		n.table = s.KeepsState(spec)
		s.Ticks()
	}
	s.Supplies()
}

func (n *deduplicate) NewNode() flow.Node {
	if n.Keep == "last" {
		return &keepLast{deduplicate: n, toCome: map[digest]int{}}
	}
	return &keepNew{deduplicate: n, meaning: []byte(n.Keep + "\x00" + n.Key.String() + "\x00")}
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

// keepNew drops what the table already has.
type keepNew struct {
	*deduplicate
	// meaning starts every stored key, so that keys which an earlier version took from another field match nothing.
	meaning []byte
}

func (n *keepNew) Process(c *flow.Context, m *message.Message) error {
	key, err := n.keyOf(c.Scope(m))
	if err != nil {
		return err
	}
	var content string
	if n.Keep == "changed" {
		sum, err := n.contentOf(c.Scope(m))
		if err != nil {
			return fmt.Errorf("content: %w", err)
		}
		content = string(sum[:])
	}
	var terminal string
	err = c.UpdateState(n.table, n.table.Key(slices.Concat(n.meaning, key[:])), func(last state.Entry) (string, bool) {
		terminal = n.choose(last, content, c.Transit())
		return content, terminal == flow.Out
	})
	switch {
	case err != nil:
		return err
	case terminal == "":
		return flow.ErrLater
	}
	return c.Send(terminal, m)
}

// choose returns the terminal for a message, given the last one kept with its key. It returns none to wait.
func (n *keepNew) choose(last state.Entry, content string, transit *flow.Transit) string {
	switch {
	case last.Status == state.InProgress && !last.Mine && n.Keep == "first":
		// With keep: changed the other may be a later message, which an order would keep behind this one.
		return ""
	case last.Status != state.Present, last.Value != content:
		return flow.Out
	case last.Mine && !senderNamed(transit):
		return flow.Out // a message that is delivered again is no copy of itself
	}
	return duplicateTerminal
}

// senderNamed reports whether a message has an id of its sender's choosing, which a copy may have too.
func senderNamed(transit *flow.Transit) bool {
	return transit.Identity.Key != "" && transit.Input != nil && transit.Input.Cut == nil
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
	n.table.Sweep()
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
