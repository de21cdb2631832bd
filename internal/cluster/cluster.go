// Package cluster makes servers that share a NATS JetStream act as one. All that they share is in a key-value bucket and an
// object store, and every decision is one compare-and-set there. No member leads, and no clocks are compared.
//
//	member.ID   a lease, which its member renews and any other may remove once it has stood still for too long
//	quota.NAME  who holds how much of a limit
//	state       what is deployed
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

// Config describes a cluster, and this server's part in it.
type Config struct {
	Name string
	// Member has no ID yet.
	Member   Member
	Replicas int
	// Answer gives what this member says of itself to Ask.
	Answer func() []byte
	Log    zerolog.Logger
}

// Cluster is this server's membership.
type Cluster struct {
	cfg      Config
	conn     *nats.Conn
	js       jetstream.JetStream
	bucket   *bucket
	archives jetstream.ObjectStore
	identity string

	lease   atomic.Pointer[lease]
	changed chan struct{}
	renew   chan struct{}

	ctx     context.Context // ends at Leave
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	self    Member
	members map[string]Member // by ID
	claims  map[string]*Claim // by key
	// changes counts those of members.
	changes int
}

// New makes a member that has yet to join. It takes charge of conn, which must reconnect by itself.
func New(conn *nats.Conn, cfg Config) (*Cluster, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		cfg: cfg, conn: conn, js: js, self: cfg.Member, changed: make(chan struct{}, 1), renew: make(chan struct{}, 1),
		members: map[string]Member{}, claims: map[string]*Claim{},
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	// However short the lease, to give up on a slow broker sooner would only add to its load.
	c.bucket = &bucket{timeout: min(max(cfg.Member.Lease/5, time.Second), 2*time.Second), entries: map[string]entry{}, changed: c.noteChange}
	c.lease.Store(&lease{trouble: errors.New("it has not joined yet")})
	_, err = conn.Subscribe(c.subject(), c.answer) // before the others know of it, and ask
	return c, err
}

// Join returns once this server is a member. It waits for a broker that is down.
func (c *Cluster) Join(ctx context.Context) error {
	for tries := 0; ; tries++ {
		err := c.tryJoin(ctx, firstAttempt<<min(tries/2, 3))
		if err == nil || failure.KindOf(err) == failure.Environment || ctx.Err() != nil {
			return c.named(cmp.Or(ctx.Err(), err))
		}
		if tries >= 4 && tries&(tries-1) == 0 { // the first few may only have lost races to make the stores
			c.cfg.Log.Warn().Err(err).Str("cluster", c.cfg.Name).Msg("cannot join the cluster yet; still trying")
		}
		pause(ctx, min(50*time.Millisecond<<min(tries, 8), c.beat()))
	}
}

func (c *Cluster) tryJoin(ctx context.Context, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := c.openStores(ctx); err != nil {
		return err
	}
	watcher, err := c.bucket.load(c.ctx)
	if err != nil {
		return err
	}
	if err := c.renewLease(); err != nil {
		watcher.stop()
		return err
	}
	c.running.Go(func() { c.bucket.follow(c.ctx, watcher, max(3*c.beat(), 2*c.bucket.timeout)) })
	c.running.Go(c.keepLease)
	c.running.Go(c.expireOthers)
	return nil
}

// Changed is signalled when the state, the members or this member's lease may have changed.
func (c *Cluster) Changed() <-chan struct{} { return c.changed }

func (c *Cluster) noteChange(key string) {
	if id, isMember := strings.CutPrefix(key, memberPrefix); isMember {
		c.noteMember(id)
		return
	}
	if key == stateKey {
		signal(c.changed)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if claim := c.claims[key]; claim != nil {
		signal(claim.wake)
	}
}

// wakeAll has everything look again, after a change of the members.
func (c *Cluster) wakeAll() {
	signal(c.changed)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, claim := range c.claims {
		signal(claim.wake)
	}
}

// Leave ends the membership, so that the others need not wait for its lease. Nothing that it has claimed may be in use.
func (c *Cluster) Leave() {
	c.cancel()
	c.running.Wait()
	if id, err := c.ID(); err == nil {
		// Failing that, the lease runs out.
		_, _ = c.bucket.swap(context.Background(), memberPrefix+id, c.bucket.get(memberPrefix+id), nil)
	}
	c.conn.Close()
}

func (c *Cluster) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cluster %s: %w", c.cfg.Name, err)
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

func pause(ctx context.Context, d time.Duration) (elapsed bool) {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
