//go:build linux

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestIdleFlows(t *testing.T) {
	a := newArena(t, "postgres")
	flows := map[string]string{}
	for i := range sized(200, 3) {
		flows[fmt.Sprint("idle", i)] = a.flow(fmt.Sprint("IDLE.", i), "")
	}
	on := func(name, broker string) contender {
		return contender{name: name, command: func(a *arena) *exec.Cmd { return a.server(broker, flows) }}
	}
	a.compare(func(c contender) []figure {
		p := a.start(c.command(a))
		defer p.stop()
		p.until(func() bool { return strings.Count(p.output(), "flow started") == len(flows) })
		time.Sleep(sized(2*time.Second, 0))
		length, before := sized(15*time.Second, time.Millisecond), p.cpu()
		time.Sleep(length)
		return []figure{{"% of a core", 100 * (p.cpu() - before).Seconds() / length.Seconds()}, {"MiB", p.mebibytes("VmRSS")}}
	}, on("outside broker", fmt.Sprintf("{url: %q}", a.broker.URL)), on("embedded broker", "{listen: none}"))
}

// The queue is filled and drained at once, as it must be with a broker inside the contender.
func TestEmbeddedSync(t *testing.T) {
	a := newArena(t, "postgres")
	address := fmt.Sprint("127.0.0.1:", testserver.FreePort(t))
	syncing := func(sync string, count int) contender {
		return contender{name: "sync: " + sync, load: load{count: count}, command: func(a *arena) *exec.Cmd {
			return a.server(fmt.Sprintf("{listen: %q, sync: %s}", address, sync), map[string]string{"move": a.flow(inputQueue, "")})
		}}
	}
	rarely := syncing("2m", *messages)
	a.compare(func(c contender) []figure {
		p := a.start(c.command(a))
		defer p.stop()
		p.until(func() bool { return strings.Contains(p.output(), "flow started") })
		inside := *a
		inside.conn = must(nats.Connect(address))(t)
		defer inside.conn.Close()
		inside.js = must(jetstream.New(inside.conn))(t)
		inside.input = must(inside.js.Stream(t.Context(), must(inside.js.StreamNameBySubject(t.Context(), inputQueue))(t)))(t)

		start := time.Now()
		inside.publish(c.load, 1, c.load.count)
		p.until(func() bool { return inside.depth() == 0 })
		rate := float64(c.load.count) / time.Since(start).Seconds()
		inside.verify(c.load)
		return []figure{{perSecond, rate}}
	}, syncing("always", *messages/20), rarely).ratio(perSecond, "sync: always", rarely)
}

// A backlog is kept up throughout. Each tenth of the time gets a line.
func TestSoak(t *testing.T) {
	a := newArena(t, "postgres")
	a.reset()
	backlog, length := sized(100_000, 500), sized(*soak, time.Second)
	p := a.start(ours("defaults", "").command(a))
	sent, done := 0, 0
	fmt.Printf("\n%-8s %12s %8s %12s %12s\n", "until", perSecond, "MiB", "ledger rows", "ledger KiB")
	for tenth := 1; tenth <= 10; tenth++ {
		start := time.Now()
		p.until(func() bool {
			if missing := backlog - a.depth(); missing > backlog/10 {
				a.publish(load{}, sent+1, sent+missing)
				sent += missing
			}
			return time.Since(start) > length/10 && a.depth() < sent-done
		})
		drained := sent - a.depth() - done
		done += drained
		fmt.Printf("%-8s %12.0f %8.0f %12d %12d\n", time.Duration(tenth)*length/10, float64(drained)/time.Since(start).Seconds(), p.mebibytes("VmRSS"),
			a.db.Int(t, "SELECT count(*) FROM integrationserver_claims"), a.db.Int(t, "SELECT pg_total_relation_size('integrationserver_claims') / 1024"))
	}
	p.until(func() bool { return a.depth() == 0 })
	a.verify(load{count: sent})
}
