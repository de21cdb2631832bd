package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	limitSetting = "max.message.bytes"
	// usualLimit is Kafka's default, for a topic whose settings we may not read.
	usualLimit = 1 << 20
	// headroom leaves room for headers, and in a backout copy for the reason as well.
	headroom = 128 << 10
)

type topic struct {
	// limit is the largest batch that it takes; zero until it is declared.
	limit int
	// group is that of its latest reader, if that named one.
	group string
}

func (b *Broker) known(name string) topic {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.topics[name]
}

func (b *Broker) update(name string, change func(*topic)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := b.topics[name]
	change(&t)
	b.topics[name] = t
}

func (b *Broker) forget(name string) {
	b.update(name, func(t *topic) { t.limit = 0 })
	b.client.PurgeTopicsFromProducing(name)
}

func (b *Broker) batchLimit(name string) int32 {
	const most = 96 << 20 // within what the client writes at once
	return int32(min(max(cmp.Or(b.known(name).limit, usualLimit), 512), most))
}

// groupOf names the readers of a queue. They are one group unless they say otherwise, and so share its messages.
func groupOf(queue, named string) string { return cmp.Or(named, "integrationserver."+queue) }

var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// checkTopicName blames the message for a name that Kafka would refuse, so that one which names its own topic cannot pause a flow.
func checkTopicName(name string) error {
	if err := transport.CheckQueueName(name); err != nil || topicName.MatchString(name) {
		return err
	}
	return failure.Errorf(failure.Own, "queue name %q cannot be a topic's, which has up to 249 of the letters A to Z, digits, dots, hyphens and underscores", name)
}

// Declare implements transport.Broker.
func (b *Broker) Declare(ctx context.Context, queue transport.Queue) error {
	_, err := b.declare(ctx, queue)
	return err
}

func (b *Broker) declare(ctx context.Context, queue transport.Queue) (detail kadm.TopicDetail, err error) {
	if err := cmp.Or(checkTopicName(queue.Name), b.Health()); err != nil {
		return detail, err
	}
	bounded, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	detail, err = b.describe(bounded, queue.Name)
	limit := 0
	if errors.Is(err, kerr.UnknownTopicOrPartition) && b.cfg.CreateQueues {
		detail, limit, err = b.create(bounded, queue)
	}
	var settings map[string]kadm.Config
	if err == nil && limit == 0 {
		settings, err = b.readSettings(bounded, queue.Name)
		limit = limitIn(settings)
	}
	if err != nil {
		return detail, b.explain(ctx, queue.Name, err)
	}
	if queue.Backout {
		if err := b.keepForEver(bounded, queue.Name, settings); err != nil {
			return detail, b.named(err)
		}
	}
	b.update(queue.Name, func(t *topic) { t.limit = limit })
	return detail, nil
}

func (b *Broker) describe(ctx context.Context, name string) (kadm.TopicDetail, error) {
	details, err := b.admin.ListTopics(ctx, name)
	return details[name], cmp.Or(err, details[name].Err)
}

func (b *Broker) create(ctx context.Context, queue transport.Queue) (detail kadm.TopicDetail, limit int, err error) {
	limit = b.cfg.MaxMessageSize + headroom
	partitions, settings := int32(-1), map[string]*string{}
	if queue.Backout {
		// Nothing reads it until someone has looked, however long that takes.
		partitions, limit, settings["cleanup.policy"] = 1, limit+headroom, new("delete")
		for _, name := range retentionSettings {
			settings[name] = new(unlimited)
		}
	}
	settings[limitSetting] = new(strconv.Itoa(limit))
	created, err := b.admin.CreateTopic(ctx, partitions, -1, settings, queue.Name)
	if errors.Is(err, kerr.TopicAlreadyExists) {
		detail, err = b.describe(ctx, queue.Name)
		return detail, 0, err
	}
	return kadm.TopicDetail{Topic: queue.Name, ID: created.ID}, limit, err
}

// readSettings returns none if we may not read them.
func (b *Broker) readSettings(ctx context.Context, name string) (map[string]kadm.Config, error) {
	settings := map[string]kadm.Config{}
	resources, err := b.admin.DescribeTopicConfigs(ctx, name)
	for _, resource := range resources {
		err = cmp.Or(err, resource.Err)
		for _, setting := range resource.Configs {
			settings[setting.Key] = setting
		}
	}
	if _, forbidden := errors.AsType[*kadm.AuthError](err); forbidden {
		err = nil
	}
	return settings, err
}

func limitIn(settings map[string]kadm.Config) int {
	setting := settings[limitSetting]
	limit, err := strconv.Atoi(setting.MaybeValue())
	if err != nil || limit <= 0 {
		return usualLimit
	}
	return limit
}

// Inspect implements transport.Inspector. The depth is the lag of the queue's group.
func (b *Broker) Inspect(ctx context.Context, queue string) (transport.QueueState, error) {
	state := transport.QueueState{Name: queue}
	if err := b.Health(); err != nil {
		return state, err
	}
	bounded, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	if _, err := b.describe(bounded, queue); err != nil {
		return state, b.explain(ctx, queue, err)
	}
	committed, err := b.committedOffsets(bounded, queue, groupOf(queue, b.known(queue).group))
	starts, startErr := b.admin.ListStartOffsets(bounded, queue)
	ends, endErr := b.admin.ListCommittedOffsets(bounded, queue)
	if err := cmp.Or(err, startErr, endErr, starts.Error(), ends.Error()); err != nil {
		return state, b.explain(ctx, queue, err)
	}
	for partition, end := range ends[queue] {
		state.Depth += uint64(max(0, end.Offset-max(starts[queue][partition].Offset, committed[partition].Offset)))
	}
	for _, r := range b.receivers.All() {
		if r.input.Queue == queue {
			state.Held += r.holding()
		}
	}
	return state, nil
}

// Queues implements transport.Inspector.
func (b *Broker) Queues(ctx context.Context) (states []transport.QueueState, err error) {
	b.mu.Lock()
	names := slices.Sorted(maps.Keys(b.topics))
	b.mu.Unlock()
	for _, name := range names {
		switch state, err := b.Inspect(ctx, name); {
		case err == nil:
			states = append(states, state)
		case !errors.Is(err, transport.ErrNoQueue):
			return nil, err
		}
	}
	return states, nil
}
