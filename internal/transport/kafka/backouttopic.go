package kafka

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

// unlimited is the value of a retention setting that removes nothing.
const unlimited = "-1"

var retentionSettings = []string{"retention.ms", "retention.bytes"}

// keepForEver makes sure that a backout topic which someone else created removes no record. A limit that
// it only has from the cluster's defaults is lifted, if we may create topics. One that somebody chose is refused.
func (b *Broker) keepForEver(ctx context.Context, topic string, settings map[string]kadm.Config) error {
	refuse := func(setting, wanted string) error {
		has := settings[setting]
		return failure.Errorf(failure.Environment,
			"topic %s would remove backed-out messages, since its %s is %s; "+
				"set that to %s, or name another backoutQueue",
			topic, setting, has.MaybeValue(), wanted)
	}
	if policy := settings["cleanup.policy"]; strings.Contains(policy.MaybeValue(), "compact") {
		return refuse("cleanup.policy", "delete")
	}
	for _, name := range retentionSettings {
		setting, readable := settings[name]
		if !readable || strings.HasPrefix(setting.MaybeValue(), "-") {
			continue
		}
		if setting.Source == kmsg.ConfigSourceDynamicTopicConfig || !b.cfg.CreateQueues {
			return refuse(name, unlimited)
		}
		lift := []kadm.AlterConfig{{Op: kadm.SetConfig, Name: name, Value: new(unlimited)}}
		answers, err := b.admin.AlterTopicConfigs(ctx, lift, topic)
		for _, answer := range answers {
			err = cmp.Or(err, answer.Err)
		}
		if err != nil {
			return fmt.Errorf("%w (we could not: %w)", refuse(name, unlimited), err)
		}
		b.log.Info().Str("queue", topic).Msgf("set %s to %s, since it is a backout topic", name, unlimited)
	}
	return nil
}
