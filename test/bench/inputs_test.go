//go:build linux

package bench

import (
	"bytes"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testbroker"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// An input is a way for orders to reach the flow that stores them.
type input struct {
	// config and node go into server.conf.yaml and the flow.
	config, node string
	// fill lays the orders down while the flow is stopped, or send sends them once it runs.
	fill, send func(*harness.Server, load)
}

func (a *arena) queueOn(b testbroker.Broker, settings string) input {
	queue := b.Prefix + "IN"
	return input{config: fmt.Sprintf("Brokers: {default: {url: %q, %s}}", b.Direct, settings), node: "type: queueInput, queue: " + queue, fill: func(s *harness.Server, l load) {
		var batch []server.Message
		for id := 1; id <= l.count; id++ {
			if batch = append(batch, server.Message{Data: l.message(id)}); len(batch) == 1000 || id == l.count {
				check(a.t, s.API.Queue("default", queue).Put(a.t.Context(), batch))
				batch = nil
			}
		}
	}}
}

const noPort = "Brokers: {default: {listen: none}}\n"

func (a *arena) file() input {
	return input{config: noPort, node: "type: fileInput, directory: in, quietFor: 0", fill: func(s *harness.Server, l load) {
		var text []byte
		for id := 1; id <= l.count; id++ {
			text = append(append(text, l.message(id)...), '\n')
		}
		s.Write("in/orders.jsonl", string(text))
	}}
}

func (a *arena) table() input {
	a.db.Exec(a.t, "DROP TABLE IF EXISTS events; CREATE TABLE events (LIKE orders INCLUDING ALL)")
	return input{config: noPort, node: "type: databaseInput, dataSource: DB, tables: events, delete: true", fill: func(_ *harness.Server, l load) {
		a.db.Exec(a.t, fmt.Sprintf(`INSERT INTO events SELECT id, 'C' || to_char(id %% 50000, 'FM00000'), 'SKU-' || to_char(id %% 5000, 'FM0000'),
			1 + id %% 9, (100 + id %% 9900) / 100.0, NULL, '%s' FROM generate_series(1, %d) id; ANALYZE events`, l.row(1).Note, l.count))
	}}
}

func (a *arena) requests() input {
	const clients = 64
	port := testserver.FreePort(a.t)
	return input{config: noPort + fmt.Sprintf("ResourceManagers: {HTTPConnector: {ListenerPort: %d}}", port), node: "type: httpInput, path: /orders", send: func(_ *harness.Server, l load) {
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
		defer client.CloseIdleConnections()
		var sending sync.WaitGroup
		for first := range clients {
			sending.Go(func() {
				for id := first + 1; id <= l.count; id += clients {
					response, err := client.Post(fmt.Sprintf("http://127.0.0.1:%d/orders", port), "application/json", bytes.NewReader(l.message(id)))
					if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusNoContent {
						a.t.Errorf("order %d: %v, %v", id, response, err)
						return
					}
				}
			})
		}
		sending.Wait()
	}}
}

// Each input feeds the same flow, with default settings, until the last row has committed.
func TestInputs(t *testing.T) {
	a := newArena(t, "postgres")
	inputs := map[string]func() input{
		"NATS":     func() input { return a.queueOn(testbroker.NATS(t), "") },
		"Kafka":    func() input { return a.queueOn(testbroker.Kafka(t, 1), "") },
		"RabbitMQ": func() input { return a.queueOn(testbroker.RabbitMQ(t), "messageIds: true") },
		"file":     a.file, "table": a.table, "HTTP": a.requests,
	}
	var contenders []contender
	for _, name := range sized([]string{"NATS", "Kafka", "RabbitMQ", "file", "table", "HTTP"}, []string{"table"}) {
		contenders = append(contenders, contender{name: name})
	}
	a.compare(func(c contender) []figure {
		a.db.Exec(t, "DROP TABLE IF EXISTS integrationserver_keys, integrationserver_format") // or the same rows would be repeats
		in, l := inputs[c.name](), load{count: sized(50_000, 100)}
		s := harness.NewServer(t, fmt.Sprintf("%s\nDataSources: {DB: {url: %q}}\nDeploy: [bench]", in.config, a.db.URL))
		s.Write("bench/move.flow.yaml", "workload: {startMode: manual}\nnodes:\n  - {name: read, "+in.node+"}"+storeNodes)
		s.Start()
		defer s.Stop()
		if in.fill != nil {
			in.fill(s, l)
		}
		start := time.Now()
		must(s.API.Start(t.Context(), "bench/move"))(t)
		if in.send != nil {
			in.send(s, l)
		}
		testserver.Eventually(t, "all are stored", func() bool {
			var stored int64
			for _, bucket := range must(s.API.Latency(t.Context(), "bench/move"))(t) { // unlike a status, this asks no broker
				stored += bucket.Count
			}
			return stored == int64(l.count)
		})
		rate := float64(l.count) / time.Since(start).Seconds()
		a.verify(l)
		return []figure{{perSecond, rate}}
	}, contenders...)
}
