package mq

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/flow"
)

// kafkaKind adds what both Kafka nodes have. The entry under Brokers says how to connect.
func kafkaKind(kind kit.Kind) kit.Kind {
	kind.Inert = append(kind.Inert,
		"connectorName", "clientId", "useClientIdSuffix", "sslProtocol", "securityIdentity", "saslConfig", "saslMechanism", "krbServiceName",
		"sslKeystoreLocation", "sslKeystoreType", "sslKeystoreSecurityIdentity", "sslKeySecurityIdentity", "sslTruststoreLocation", "sslTruststoreType",
		"sslTruststoreSecurityIdentity", "sslEnableCertificateHostnameChecking", "oauthTokenEndpointURL", "oauthUseSSLStores",
		"propertiesFilePath", "schemaRegistryPolicyUrl", "transactionalId", "transactionTimeout", "agentId")
	kind.Only = with(kind.Only, map[string][]string{"serializationMode": {"Default"}})
	return kind
}

// cluster is the attributes that say which cluster a node uses.
type cluster struct {
	Servers  string `key:"bootstrapServers" help:"The entry under Brokers whose URL has one of them is used; or else the first that is Kafka; or else the default"`
	Policy   string `key:"policyUrl" help:"A Kafka policy. The entry under Brokers with its name is used, or else its bootstrapServers count"`
	Protocol string `key:"securityProtocol" default:"PLAINTEXT" oneOf:"PLAINTEXT,SASL_PLAINTEXT,SSL,SASL_SSL" help:"With SSL or SASL_SSL, in the policy or else here, a broker without TLS is refused"`

	broker  string
	isKafka bool
}

func (n *cluster) connect(s *flow.Setup) {
	f := kit.FlowOf(s)
	if policy := f.Policies.Find("Kafka", n.Policy); policy != nil {
		n.Servers, n.Protocol = policy.Get("bootstrapServers"), cmp.Or(policy.Get("securityProtocol"), n.Protocol)
	}
	n.broker = f.Broker(policyName(n.Policy))
	if n.broker == config.DefaultBroker {
		var exact bool
		if n.broker, exact = clusterOf(f, n.Servers); !exact && brokerKind(f, n.broker) == config.Kafka {
			f.Note(s, "no entry under Brokers has its bootstrapServers, so it uses broker %s", n.broker)
		}
	}
	if strings.HasSuffix(strings.ToUpper(n.Protocol), "SSL") {
		if err := checkTLS(f, n.broker); err != nil {
			s.Problem("securityProtocol", "securityProtocol is %s: %v", n.Protocol, err)
		}
	}
	if n.isKafka = brokerKind(f, n.broker) == config.Kafka; !n.isKafka {
		f.Note(s, "no entry under Brokers is Kafka's for it, so its topic is a queue on broker %s, where each message goes to one reader, whatever its group", n.broker)
	}
}

func clusterOf(f *kit.Flow, servers string) (broker string, exact bool) {
	if f.Config == nil {
		return config.DefaultBroker, false
	}
	wanted := addresses(servers)
	for _, entry := range f.Config.Brokers {
		if entry.Value.Kind() != config.Kafka {
			continue
		}
		if slices.ContainsFunc(addresses(entry.Value.URL), func(address string) bool { return slices.Contains(wanted, address) }) {
			return entry.Key, true
		}
		broker = cmp.Or(broker, entry.Key)
	}
	return cmp.Or(broker, config.DefaultBroker), false
}

// addresses returns HOST:PORT for each part of a list of servers or URLs.
func addresses(list string) (all []string) {
	for part := range strings.SplitSeq(list, ",") {
		if part = strings.TrimSpace(part); !strings.Contains(part, "://") {
			part = "kafka://" + part
		}
		if u, err := url.Parse(part); err == nil {
			all = append(all, net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), "9092")))
		}
	}
	return all
}
