package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/transport/natsjs"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// The metadata of the bucket.
const (
	formatKey     = "integrationserver.format"
	formatVersion = 1
	// identityKey tells the bucket from an earlier one of the same name.
	identityKey = "integrationserver.identity"
)

func (c *Cluster) storeName() string { return "integrationserver-" + c.cfg.Name }

// openStores may lose a race with other members that are making them, and is then called again.
func (c *Cluster) openStores(ctx context.Context) (err error) {
	name := c.storeName()
	if c.bucket.kv, err = c.js.KeyValue(ctx, name); errors.Is(err, jetstream.ErrBucketNotFound) {
		err = c.withReplicas(0, func(replicas int) (err error) {
			c.bucket.kv, err = c.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{
				Bucket: name, Description: "Cluster " + c.cfg.Name, Replicas: replicas, LimitMarkerTTL: tombstoneLife,
				Metadata: map[string]string{formatKey: strconv.Itoa(formatVersion), identityKey: rand.Text()},
			})
			return err
		})
	}
	if err != nil {
		return refusal(err)
	}
	if err := c.checkBucket(ctx); err != nil {
		return err
	}
	if _, err = c.js.ObjectStore(ctx, name); errors.Is(err, jetstream.ErrBucketNotFound) {
		// With the member's name in it, a rival's request is refused. The same request would take the first one's answer.
		err = c.withReplicas(0, func(replicas int) error {
			_, err := c.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{
				Bucket: name, Replicas: replicas,
				Description: "Archives of cluster " + c.cfg.Name + ", begun by " + c.cfg.Member.Name,
			})
			return err
		})
	}
	if err != nil {
		return refusal(err)
	}
	if err := errors.Join(c.readFromLeader(ctx, "KV_"+name), c.readFromLeader(ctx, "OBJ_"+name)); err != nil {
		return err
	}
	// A store learns how to read when it is opened.
	if c.bucket.kv, err = c.js.KeyValue(ctx, name); err == nil {
		c.archives, err = c.js.ObjectStore(ctx, name)
	}
	return err
}

// withReplicas asks for each wanted number of replicas above has, until the broker grants one.
func (c *Cluster) withReplicas(has int, ask func(replicas int) error) (err error) {
	for _, replicas := range natsjs.ReplicaCounts(c.cfg.Replicas, c.js.Conn().ConnectedClusterName() != "") {
		if replicas <= has {
			break
		}
		err = ask(replicas)
		if _, refused := errors.AsType[*jetstream.APIError](err); !refused {
			break
		}
	}
	return err
}

// readFromLeader turns off a store's direct gets, which any replica answers, however far behind it is.
// It also raises the replicas of a store that has too few.
func (c *Cluster) readFromLeader(ctx context.Context, name string) error {
	stream, err := c.js.Stream(ctx, name)
	if err != nil {
		return err
	}
	cfg := stream.CachedInfo().Config
	if cfg.AllowDirect {
		cfg.AllowDirect = false
		if _, err := c.js.UpdateStream(ctx, cfg); err != nil {
			return err
		}
	}
	has := cfg.Replicas
	err = c.withReplicas(has, func(replicas int) error {
		cfg.Replicas = replicas
		_, err := c.js.UpdateStream(ctx, cfg)
		return err
	})
	if err != nil && (has == 1 || c.cfg.Replicas > 0) {
		c.cfg.Log.Warn().Err(err).Msgf("the state of cluster %s is kept by only %d of the broker's servers; "+
			"raise that with: nats stream edit %s --replicas N", c.cfg.Name, has, name)
	}
	return nil
}

// refusal marks what waiting will not mend.
func refusal(err error) error {
	const replicasNeedCluster = 10074
	if errors.Is(err, jetstream.ErrLimitMarkerTTLNotSupported) {
		return failure.Errorf(failure.Environment, "a cluster needs NATS 2.11 or later")
	}
	if refused, ok := errors.AsType[*jetstream.APIError](err); ok && refused.ErrorCode == replicasNeedCluster {
		return failure.Errorf(failure.Environment, "the default broker has replicas, but is a single NATS server")
	}
	return err
}

// checkBucket refuses one that this member cannot safely share.
func (c *Cluster) checkBucket(ctx context.Context) error {
	status, err := c.bucket.kv.Status(ctx)
	if err != nil {
		return err
	}
	metadata := status.Metadata()
	switch format, _ := strconv.Atoi(metadata[formatKey]); {
	case format > formatVersion:
		return failure.Errorf(failure.Environment, "its bucket %s was written by a newer release (format %d; this one knows %d)", c.storeName(), format, formatVersion)
	case format == 0:
		return failure.Errorf(failure.Environment, "the bucket %s is there already, and is not a cluster's", c.storeName())
	case c.identity != "" && c.identity != metadata[identityKey]:
		return failure.Errorf(failure.Environment, "its bucket %s was deleted and made anew; restart this member", c.storeName())
	}
	c.identity = metadata[identityKey]
	return nil
}
