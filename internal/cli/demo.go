package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const (
	demoOrders = 1000
	// One order in this many has a third line that the database refuses.
	demoBadEvery = 250
)

func (p Program) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Run the orders sample on embedded parts, and report", Args: cobra.NoArgs,
		Long: "Send orders through the embedded broker and the orders sample into SQLite, and balance the books.\n" +
			"It works in a temporary folder and opens no port.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			dir, err := os.MkdirTemp("", "integrationserver-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir) //nolint:errcheck // the system clears its temporary folder in time
			if err := p.copySamples(dir); err != nil {
				return err
			}
			cfg, err := config.Load(dir, func(string) (string, bool) { return "", false })
			if err != nil {
				return err
			}
			cfg.Brokers[0].Value.Listen = ""
			log := newLogger(cmd.ErrOrStderr(), config.Log{OutputFormat: "text", Level: "error"}, cfg.Secrets())
			s, err := server.Open(cfg, p.NodeTypes, log)
			if err != nil {
				return err
			}
			defer s.Close(context.Background())
			if err := s.Resume(ctx); err != nil {
				return err
			}
			return demo{s, cmd.OutOrStdout()}.run(ctx)
		},
	}
}

type demo struct {
	server *server.Server
	out    io.Writer
}

func demoOrder(n int) server.Message {
	thirdQuantity := 1 + n%5
	if n%demoBadEvery == 0 {
		thirdQuantity = 0
	}
	return server.Message{Data: fmt.Appendf(nil, `{"reference":"DEMO-%d","customer":"C%d","lines":[`+
		`{"sku":"LANTERN","qty":2,"price":3.39},{"sku":"CANDLE","qty":6,"price":0.85},{"sku":"VASE","qty":%d,"price":7.65}]}`,
		n, 1+n%3, thirdQuantity)}
}

func (d demo) run(ctx context.Context) error {
	fmt.Fprintf(d.out, "Sending %d orders of three lines to ORDERS.IN. %d of them have a bad third line.\n", demoOrders, demoOrders/demoBadEvery)
	orders := make([]server.Message, demoOrders)
	for i := range orders {
		orders[i] = demoOrder(i + 1)
	}
	start := time.Now()
	if err := d.process(ctx, orders); err != nil {
		return err
	}
	fmt.Fprintf(d.out, "Done in %s.\n\n", time.Since(start).Round(time.Millisecond))
	status := d.server.Status(ctx)
	printStatus(d.out, status)
	return d.balance(ctx, status)
}

func (d demo) process(ctx context.Context, orders []server.Message) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	queue, err := d.server.Queue("", "ORDERS.IN")
	if err != nil {
		return err
	}
	if err := queue.Put(ctx, orders); err != nil {
		return err
	}
	for {
		if state, err := queue.Inspect(ctx); err != nil || state.Depth == 0 {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (d demo) balance(ctx context.Context, status server.Status) error {
	stored, lines, err := d.countRows(ctx)
	if err != nil {
		return err
	}
	depths := map[string]int64{}
	for _, queue := range status.Queues {
		depths[queue.Name] = int64(queue.Depth)
	}
	confirmed, backedOut := depths["ORDERS.STORED"], depths["ORDERS.IN.BACKOUT"]
	fmt.Fprintf(d.out, "SQLite holds %d orders with %d lines. %d are confirmed, and %d backed out:\n", stored, lines, confirmed, backedOut)

	backout, err := d.server.Queue("", "ORDERS.IN.BACKOUT")
	if err != nil {
		return err
	}
	failed, err := backout.Browse(ctx, 0, 1)
	if err != nil {
		return err
	}
	for _, m := range failed {
		fmt.Fprintf(d.out, "  node %s: %s\n", m.Headers.Get(transport.BackoutNode), m.Headers.Get(transport.BackoutError))
	}
	if stored+backedOut != demoOrders || confirmed != stored || lines != 3*stored {
		return fmt.Errorf("the books do not balance: %d orders were sent", demoOrders)
	}
	fmt.Fprintln(d.out, "\nThe books balance. To try it yourself: integrationserver init myserver")
	return nil
}

func (d demo) countRows(ctx context.Context) (orders, lines int64, err error) {
	statement, err := database.ParseStatement("SELECT (SELECT count(*) FROM orders) AS orders, count(*) AS lines FROM order_lines")
	if err != nil {
		return 0, 0, err
	}
	session, err := d.server.DataSource("ORDERS").Acquire(ctx)
	if err != nil {
		return 0, 0, err
	}
	defer session.Release()
	rows, err := session.Query(ctx, statement, nil, 1)
	if err != nil {
		return 0, 0, err
	}
	counts := rows[0].(*message.Object).Fields()
	return counts[0].Value.(int64), counts[1].Value.(int64), nil
}
