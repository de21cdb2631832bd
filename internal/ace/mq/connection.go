package mq

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
)

// connection is the attributes that say which queue manager a node uses.
type connection struct {
	Policy       string `key:"policyUrl" help:"An MQEndpoint policy. The entry under Brokers with its name, or else its queue manager's, is used"`
	QueueManager string `key:"destinationQueueManagerName" help:"The entry under Brokers with this name is used, or else the default"`
	Host         string `key:"queueManagerHostname" help:"Never connected to: a note says if no entry under Brokers stands for it"`
	UseSSL       bool   `key:"useSSL" default:"false" help:"If it is true, in the policy or else here, a broker without TLS is refused"`

	flow   *kit.Flow
	broker string
}

func (n *connection) connect(s *flow.Setup) {
	n.flow = kit.FlowOf(s)
	if cfg := n.flow.Config; cfg != nil && n.Policy == "" && n.QueueManager == "" && !isRemote(n.Host) {
		n.Policy, n.QueueManager = cfg.RemoteDefaultQueueManager, cfg.DefaultQueueManager
	}
	name, manager, host := policyName(n.Policy), "", n.Host
	policy := n.flow.Policies.Find("MQEndpoint", n.Policy)
	if policy != nil {
		manager, host = policy.Get("destinationQueueManagerName"), policy.Get("queueManagerHostname")
		n.UseSSL = strings.EqualFold(cmp.Or(policy.Get("useSSL"), strconv.FormatBool(n.UseSSL)), "true")
	}
	n.broker = n.flow.Broker(name, manager, n.QueueManager)
	if _, err := n.route(""); err != nil {
		s.Problem("useSSL", "%v", err)
	}
	if n.broker != config.DefaultBroker {
		return
	}
	switch remedy := cmp.Or(name, n.QueueManager); {
	case n.Policy != "" && policy == nil:
		n.flow.Note(s, "there is no MQEndpoint policy %s, and no entry %s under Brokers, so it uses the default broker", n.Policy, name)
	case isRemote(host) && remedy == "":
		n.flow.Note(s, "it uses the default broker, and not the queue manager on %s", host)
	case isRemote(host):
		n.flow.Note(s, "it uses the default broker, and not the queue manager on %s; an entry %s under Brokers would be used instead", host, remedy)
	}
}

// policyName takes the project off {Project}:Name.
func policyName(reference string) string { return reference[strings.LastIndex(reference, ":")+1:] }

func isRemote(host string) bool {
	return !slices.Contains([]string{"", "localhost", "127.0.0.1", "::1"}, strings.ToLower(host))
}

// route returns the broker of a queue manager that owns a queue: the entry with its name, or else the node's own.
func (n *connection) route(manager string) (string, error) {
	broker := n.flow.Broker(mqName(manager))
	if broker == config.DefaultBroker {
		broker = n.broker
	}
	if n.UseSSL {
		if err := checkTLS(n.flow, broker); err != nil {
			return broker, fmt.Errorf("useSSL is true: %w", err)
		}
	}
	return broker, nil
}

// checkTLS refuses a broker that has none. It passes when there is no server in mind.
func checkTLS(f *kit.Flow, broker string) error {
	if f.Config == nil {
		return nil
	}
	for _, entry := range f.Config.Brokers {
		if entry.Key == broker && !entry.Value.UsesTLS() {
			return fmt.Errorf("broker %s has no TLS; set Brokers.%[1]s.tls in %s, "+
				"or turn TLS off in the node or its policy",
				broker, config.FileName)
		}
	}
	return nil
}

// brokerKind is NATS when there is no server in mind.
func brokerKind(f *kit.Flow, broker string) config.BrokerKind {
	if f.Config != nil {
		for _, entry := range f.Config.Brokers {
			if entry.Key == broker {
				return entry.Value.Kind()
			}
		}
	}
	return config.NATS
}

// mqName takes off the blanks or zeros that MQ pads a name with.
func mqName(name string) string { return strings.Trim(name, " \x00") }

// checkQueue returns the name in an attribute, after reporting one that no broker could have.
func checkQueue(s *flow.Setup, attribute, name string) string {
	name = mqName(name)
	if err := transport.CheckQueueName(name); err != nil {
		s.Problem(attribute, "%s: %v", attribute, err)
	}
	return name
}
