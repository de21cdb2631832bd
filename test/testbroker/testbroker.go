// Package testbroker gives a test each kind of broker, behind a fault proxy.
package testbroker

import (
	"crypto/rand"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/integrationserver/integrationserver/internal/faultproxy"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// Broker is a running broker.
type Broker struct {
	// URL leads through Proxy, and Direct past it, except on Kafka.
	URL, Direct string
	Proxy       *faultproxy.Proxy
	// Prefix must start the name of each queue, since some brokers are shared.
	Prefix string
}

func behindProxy(t testing.TB, scheme, credentials, addr string) Broker {
	t.Helper()
	proxy, err := faultproxy.Start(addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Close)
	return Broker{URL: scheme + "://" + credentials + proxy.Addr(), Direct: scheme + "://" + credentials + addr, Proxy: proxy, Prefix: rand.Text()[:8] + "."}
}

// NATS is a real nats-server.
func NATS(t testing.TB) Broker { return behindProxy(t, "nats", "", testserver.NATS(t).Addr) }

// RabbitMQ is a real RabbitMQ.
func RabbitMQ(t testing.TB) Broker {
	r := testserver.RabbitMQ(t)
	return behindProxy(t, "amqp", r.User+":"+r.Password+"@", r.Addr)
}

// Kafka is franz-go's kfake, whose topics have that many partitions.
func Kafka(t testing.TB, partitions int, options ...kfake.Opt) Broker {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	b := behindProxy(t, "kafka", "", listener.Addr().String())
	// Clients go where the cluster says that it is.
	advertised, _ := net.ResolveTCPAddr("tcp", b.Proxy.Addr())
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.DefaultNumPartitions(partitions), kfake.GroupMinSessionTimeout(100*time.Millisecond),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return disguised{listener, advertised}, nil }))...)
	if err != nil {
		t.Fatal(fmt.Errorf("kfake: %w", err))
	}
	t.Cleanup(cluster.Close)
	return b
}

type disguised struct {
	net.Listener
	addr net.Addr
}

func (d disguised) Addr() net.Addr { return d.addr }
