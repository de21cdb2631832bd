// Command loop is the least that a Go program must do to move the benchmark's
// orders. It handles no failure, and stands for the limit of what is possible.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func main() {
	batchSize := flag.Int("batch", 500, "most messages in a transaction")
	linger := flag.Duration("linger", 0, "longest wait for a batch to fill")
	workers := flag.Int("workers", 1, "batches in progress at once")
	ledger := flag.Bool("ledger", false, "claim each message in a ledger table")
	flag.Parse()

	ctx := context.Background()
	js := must(jetstream.New(must(nats.Connect(os.Getenv("BENCH_BROKER")))))
	write := func(batch []jetstream.Msg) { forward(js, batch) }
	if url := os.Getenv("BENCH_DATABASE"); url != "" {
		write = openStore(url, *workers, *ledger).write
	}

	consumer := must(js.CreateOrUpdateConsumer(ctx, os.Getenv("BENCH_STREAM"), jetstream.ConsumerConfig{
		Durable: "loop", AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: 4096,
	}))
	arrivals := make(chan jetstream.Msg, 1000)
	must(consumer.Consume(func(m jetstream.Msg) { arrivals <- m }, jetstream.PullMaxMessages(1000)))

	free := make(chan struct{}, *workers)
	for {
		free <- struct{}{}
		batch := gather(arrivals, *batchSize, *linger)
		go func() {
			write(batch)
			for _, m := range batch {
				check(m.Ack())
			}
			<-free
		}()
	}
}

func gather(arrivals <-chan jetstream.Msg, size int, linger time.Duration) []jetstream.Msg {
	batch := append(make([]jetstream.Msg, 0, min(size, 1+len(arrivals))), <-arrivals)
	if linger == 0 {
		for len(batch) < size && len(arrivals) > 0 {
			batch = append(batch, <-arrivals)
		}
		return batch
	}
	for late := time.After(linger); len(batch) < size; {
		select {
		case m := <-arrivals:
			batch = append(batch, m)
		case <-late:
			return batch
		}
	}
	return batch
}

// forward publishes a batch, and waits until the broker has confirmed all of it.
func forward(js jetstream.JetStream, batch []jetstream.Msg) {
	queue := os.Getenv("BENCH_OUTPUT")
	confirmations := make([]jetstream.PubAckFuture, len(batch))
	for i, m := range batch {
		confirmations[i] = must(js.PublishAsync(queue, m.Data()))
	}
	for _, c := range confirmations {
		select {
		case <-c.Ok():
		case err := <-c.Err():
			log.Fatal(err)
		}
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
