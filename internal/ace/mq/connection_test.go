package mq_test

import (
	"crypto/sha1"
	"encoding/hex"
	"os"
	"strings"
	"testing"
)

func TestTheServersDefaultQueueManager(t *testing.T) {
	r := newRig(t)
	r.files["P/policy.descriptor"] = []byte("<d/>")
	r.files["P/Far.policyxml"] = []byte(`<policies><policy policyType="MQEndpoint" policyName="Far">` +
		"<destinationQueueManagerName>QM2</destinationQueueManagerName></policy></policies>")
	for _, c := range []struct{ conf, attributes, want string }{
		{"defaultQueueManager: QM1", "", "QM1"},
		{"defaultQueueManager: QM1", "destinationQueueManagerName=QM2", "QM2"},
		{"defaultQueueManager: QM3", "", "default"},
		{"defaultQueueManager:", "", "default"},
		{"remoteDefaultQueueManager: '{Other}:QM1'", "", "QM1"},
		{"remoteDefaultQueueManager: '{P}:Far'", "", "QM2"},
		{"remoteDefaultQueueManager: '{P}:Far'", "destinationQueueManagerName=QM1", "QM1"},
	} {
		r.conf = "Brokers: {QM1: {listen: none}, QM2: {listen: none}}\n" + c.conf
		if got := r.compile("in: MQInput queueName=IN " + c.attributes).Graph.Inputs[0].Broker; got != c.want {
			t.Errorf("%v: got %s", c, got)
		}
	}
	r.conf = "remoteDefaultQueueManager: '{P}:Gone'"
	contains(t, r.compile("in: MQInput queueName=IN").Notes, "there is no MQEndpoint policy {P}:Gone")
}

func TestTheDigestOfTheHostsNameIsAUserVariable(t *testing.T) {
	r := newRig(t)
	host, err := os.Hostname()
	must(t, err)
	sum := sha1.Sum([]byte(host))
	r.files["v.esql"] = []byte(`DECLARE "sha1sum-hostname" EXTERNAL CHARACTER;`)
	mark := []string{"in: MQInput queueName=IN", `mark = SET OutputRoot.MQMD.CorrelId = CAST("sha1sum-hostname" AS BLOB) || X'00000000'; ` + say(`"sha1sum-hostname"`),
		"put: MQOutput queueName=MARKED", "in -> mark", "mark -> put"}
	r.run("in: MQInput queueName=MARKED matchCorrelId='[iib.user-sha1sum-hostname]'", "put: MQOutput queueName=OUT", "in -> put")
	f := r.run(mark...)
	r.put("IN", "")
	r.expect("OUT", hex.EncodeToString(sum[:]))

	stop(f)
	r.conf = "UserVariables: {sha1sum-hostname: " + strings.Repeat("ab", len(sum)) + "}"
	r.run(mark...)
	r.put("IN", "")
	r.await("IN", 0)
	r.expect("MARKED", strings.Repeat("ab", len(sum)))
}

func TestANodeThatAsksForTLSIsRefusedOnABrokerWithoutIt(t *testing.T) {
	r := newRig(t)
	r.files["P/policy.descriptor"] = []byte("<d/>")
	r.files["P/all.policyxml"] = []byte(`<policies>
		<policy policyType="MQEndpoint" policyName="Secure"><useSSL>true</useSSL></policy>
		<policy policyType="MQEndpoint" policyName="Plain"><useSSL>false</useSSL></policy>
		<policy policyType="Kafka" policyName="Events"><securityProtocol>SSL</securityProtocol></policy></policies>`)
	after := func(node string) []string { return []string{"in: MQInput queueName=IN", "n: " + node, "in -> n"} }
	asking := [][]string{
		{"in: MQInput queueName=IN useSSL=true"},
		{"in: MQInput queueName=IN policyUrl={P}:Secure"},
		after("MQOutput queueName=OUT useSSL=true"),
		after("MQReply useSSL=true"),
		after("MQGet queueName=OUT policyUrl={P}:Secure"),
		{"in: KafkaMsgConsumer topicName=IN securityProtocol=SASL_SSL"},
		after("KafkaMsgProducer topicName=OUT policyUrl={P}:Events"),
	}
	for broker, refused := range map[string]bool{
		"{}": true, "{url: 'ibmmq://qm'}": true, "{url: 'kafka://k'}": true, "{url: 'tls://a,nats://b'}": true,
		"{url: 'amqps://r'}": false, "{url: 'kafka://k', tls: {}}": false, "{url: 'tls://a'}": false,
	} {
		r.conf = "Brokers: {default: " + broker + "}"
		for _, lines := range asking {
			problems := r.compile(lines...).Problems
			if len(problems) > 0 != refused || refused && !strings.Contains(problems.Error(), "Brokers.default.tls") {
				t.Errorf("%s on %s: %v", lines, broker, problems)
			}
		}
	}
	r.conf = "Brokers: {default: {url: 'amqps://r'}, QM2: {url: 'ibmmq://qm'}}"
	contains(t, r.compile(after("MQOutput queueName=OUT useSSL=true queueManagerName=QM2")...).Problems, "broker QM2 has no TLS")
	r.conf = ""
	same(t, len(r.compile("in: MQInput queueName=IN useSSL=true policyUrl={P}:Plain").Problems), 0)
}
