package timers

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

var persistence = kit.MustLocation("InputRoot.Properties.Persistence")

type control struct {
	pairing
	RequestLocation kit.Location   `key:"requestLocation" default:"InputLocalEnvironment.TimeoutRequest" help:"Where the request is"`
	Persistence     string         `key:"requestPersistence" default:"automatic" oneOf:"automatic,yes,no" help:"Whether a request outlasts a restart of the flow that it notifies; automatic goes by Properties.Persistence"`
	StoredLocation  kit.Location   `key:"storedMessageLocation" help:"The part of the message to store; all of it if not set"`
	Domain          kit.Domain     `key:"messageDomain" help:"How the stored message is parsed; in the domain that it had if not set"`
	Namespaces      kit.Namespaces `key:"nsMappingTable" help:"The prefixes in the locations"`
}

func (n *control) Prepare(s *flow.Setup) {
	n.policy(s)
	n.Namespaces.Resolve(s, &n.RequestLocation, &n.StoredLocation)
	s.UseQueue(config.DefaultBroker, n.queue())
}

func (n *control) NewNode() flow.Node { return n }

func (n *control) Process(c *flow.Context, m *message.Message) error {
	trees := kit.TreesOf(c, m)
	folder, err := n.RequestLocation.Find(trees)
	if folder == nil {
		return cmp.Or(err, fmt.Errorf("there is no timeout request at %s", n.RequestLocation))
	}
	var entry note
	var body []byte
	if entry.request, err = readRequest(folder, time.Now()); err == nil && entry.Action == set {
		body, err = n.store(&entry, trees, m)
		entry.Headers = c.Stored(entry.Headers)
	}
	if err == nil {
		err = c.Put(config.DefaultBroker, n.queue(), message.New(body, entry.headers(), message.Blob))
	}
	if err != nil {
		return err
	}
	return c.Send(flow.Out, m)
}

// store completes the note of a SET, and returns the body to keep with it.
func (n *control) store(entry *note, trees *kit.Trees, m *message.Message) ([]byte, error) {
	persistent := n.Persistence == "yes"
	if n.Persistence == "automatic" {
		v, err := persistence.Value(trees)
		if err != nil {
			return nil, err
		}
		persistent = v.IsNull() || v.IsTrue() || v.Kind() == value.Integer && v.Int() != 0
	}
	if !persistent {
		entry.Made = time.Now()
	}
	body, format, err := n.part(trees, m)
	entry.Serial, entry.Headers, entry.Format = rand.Text(), m.Headers(), cmp.Or(message.Format(n.Domain), format)
	return body, err
}

func (n *control) part(trees *kit.Trees, m *message.Message) ([]byte, message.Format, error) {
	if at := n.StoredLocation; at.Tree == "" || at.Tree == kit.Root && at.IsWhole() {
		body, err := m.Bytes()
		return body, m.Format(), err
	}
	e, err := n.StoredLocation.Find(trees)
	if e == nil {
		return nil, "", cmp.Or(err, fmt.Errorf("there is no message to store at %s", n.StoredLocation))
	}
	domain := e.Domain()
	if !tree.IsBodyDomain(domain) {
		domain = "XMLNSC"
	}
	format := map[string]message.Format{"JSON": message.JSON, "XMLNSC": message.XML, "BLOB": message.Blob}[domain]
	if e.First() == nil && e.Value().Kind() == value.Blob {
		return []byte(e.Value().Raw()), message.Blob, nil
	}
	if e.Name() != domain {
		if e, err = documentOf(e, domain); err != nil {
			return nil, "", err
		}
	}
	body, err := tree.Write(e, tree.Options{})
	return body, format, err
}

// documentOf makes a body of a part of one.
func documentOf(part *tree.Element, domain string) (*tree.Element, error) {
	body, err := tree.NewDomain(domain)
	if err != nil {
		return nil, err
	}
	top, _, err := part.Clone()
	if err != nil {
		return nil, err
	}
	if domain == "JSON" {
		top.SetName("Data")
	}
	body.Append(top)
	return body, nil
}
