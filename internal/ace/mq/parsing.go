package mq

import (
	"fmt"
	"strings"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// parsing is the attributes that say how a message from a queue is read.
type parsing struct {
	Domain kit.Domain `key:"messageDomainProperty" help:"JSON, XMLNSC or BLOB. If not set, the one that an MQRFH2 names, or else BLOB"`
	Timing string     `key:"validateTiming" default:"deferred" oneOf:"deferred,immediate,complete" help:"Unless deferred, a malformed body fails at this node"`
}

// inDomain gives a message the domain that it names, if the node names none. It returns a message after an error too.
func (p *parsing) inDomain(m *message.Message) (*message.Message, error) {
	named := strings.ToUpper(envelope.NamedDomain(m.Headers()))
	if p.Domain != "" || named == "" {
		return m, nil
	}
	if tree.IsUnsupportedDomain(named) {
		return m, fmt.Errorf("the message's MQRFH2 names the %s domain, which is not supported; set messageDomainProperty on the node", named)
	}
	format, parsed := map[string]message.Format{"JSON": message.JSON, "XMLNSC": message.XML}[named]
	if !parsed {
		return m, nil
	}
	data, err := m.Bytes()
	return m.WithBytes(data, format), err
}

// check parses the body now, if the node asks for that.
func (p *parsing) check(trees *kit.Trees) error {
	if p.Timing == "deferred" {
		return nil
	}
	root, err := trees.Input(kit.Root)
	if err != nil {
		return err
	}
	return trees.Open(root.Last())
}
