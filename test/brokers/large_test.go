package brokers

import (
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/integrationserver/integrationserver/test/testbroker"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// One record fits the backout topic only compressed, and another only in parts.
func TestLargeKafkaRecordsAreBackedOutBrowsedAndReplayed(t *testing.T) {
	t.Parallel()
	b := broker{Broker: testbroker.Kafka(t, 1)}
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Proxy.Addr()), kgo.DefaultProduceTopic(b.Prefix+"A"),
		kgo.ProducerBatchMaxBytes(20<<20), kgo.ProducerBatchCompression(kgo.GzipCompression()))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	small := map[string]*string{"max.message.bytes": new("100000")}
	if _, err := kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, small, b.Prefix+"BAD"); err != nil {
		t.Fatal(err)
	}
	s := store(t, b, testserver.SQLite(t), "")

	noise := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	bad := []string{strings.Repeat("x", 5_000_000), "x" + hex.EncodeToString(noise)}
	if err := client.ProduceSync(t.Context(), kgo.StringRecord(bad[0]), kgo.StringRecord(bad[1]), kgo.StringRecord("1")).FirstErr(); err != nil {
		t.Fatal(err)
	}
	expectBackouts := func(count int) {
		testserver.Eventually(t, "the good one is stored, and the others have failed", func() bool {
			f := s.Flow("app/store")
			return f.Processed == 1 && int(f.BackedOut) == count
		})
		testserver.Eventually(t, "browse shows both whole", func() bool {
			return s.Run("", "browse", b.Prefix+"BAD") == strings.Join(bad, "\n")+"\n"
		})
	}
	expectBackouts(2)
	contains(t, s.Run("", "replay", b.Prefix+"BAD"), "moved 2 messages")
	expectBackouts(4)
}
