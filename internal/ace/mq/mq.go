// Package mq has ACE's nodes for IBM MQ and Kafka. They work on any entry under Brokers.
package mq

import (
	"maps"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// Kinds lists them.
func Kinds() []kit.Kind {
	return []kit.Kind{
		mqKind(inputKind()), mqKind(outputKind()), mqKind(replyKind()), mqKind(getKind()), headerKind(),
		kafkaKind(consumerKind()), kafkaKind(producerKind()),
	}
}

// mqKind adds what all nodes that reach a queue manager have. The entry under Brokers says how to connect.
func mqKind(kind kit.Kind) kit.Kind {
	kind.Stored = []string{"ComIbm" + kind.Name}
	kind.Inert = append(kind.Inert,
		"connection", "listenerPortNumber", "channelName", "securityIdentity", "SSLPeerName", "SSLCipherSpec", "SSLCertificateLabel",
		"MQApplName", "reconnectOption", "CCDTUrl", "connectorName", "agentId")
	return kind
}

func with(only, more map[string][]string) map[string][]string {
	maps.Copy(more, only)
	return more
}

// child returns the first of a name under an element that is open, or nil if either is missing.
func child(e *tree.Element, name string) *tree.Element {
	if e == nil {
		return nil
	}
	return e.Child(tree.Match{Name: name}, 1)
}

// childrenOf an element that is open or nil.
func childrenOf(e *tree.Element) (children []*tree.Element) {
	if e != nil {
		for c := e.First(); c != nil; c = c.Next() {
			children = append(children, c)
		}
	}
	return children
}

// valueOf is NULL for a missing field.
func valueOf(e *tree.Element, name string) value.Value {
	if e = child(e, name); e == nil {
		return value.Value{}
	}
	return e.Value()
}

// textOf is empty for NULL.
func textOf(v value.Value) string { return string(v.AppendPlain(nil)) }
