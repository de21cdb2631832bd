package natsjs

import (
	"context"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/transport"
)

// QueuesUnder implements transport.Store.
func (b *Broker) QueuesUnder(ctx context.Context, prefix string) ([]string, error) {
	l, err := b.link()
	if err != nil {
		return nil, b.named(err)
	}
	pattern := prefix + ".>"
	var names []string
	for offset := 0; ; {
		page, err := request[struct {
			Total   int
			Streams []jetstream.StreamInfo
		}](ctx, l, "STREAM.LIST", fields{"subject": pattern, "offset": offset})
		if err != nil {
			return nil, b.named(err)
		}
		for i := range page.Streams {
			for _, subject := range page.Streams[i].Config.Subjects {
				if transport.CheckQueueName(subject) == nil && covers([]string{pattern}, subject) {
					names = append(names, subject)
				}
			}
		}
		offset += len(page.Streams)
		if offset >= page.Total || len(page.Streams) == 0 {
			slices.Sort(names)
			return names, nil
		}
	}
}
