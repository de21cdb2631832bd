package cluster

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"time"
)

const memberPrefix = "member."

// Member is one server of a cluster.
type Member struct {
	// ID is new each time that the server joins.
	ID    string        `json:"id"`
	Name  string        `json:"name"`
	Tags  []string      `json:"tags,omitempty"`
	Lease time.Duration `json:"lease"`
	// Unfit names the applications that cannot run there.
	Unfit []string `json:"unfit,omitempty"`
}

// Members lists those that have a lease, this one among them, by name.
func (c *Cluster) Members() []Member {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(maps.Values(c.members), func(a, b Member) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
}

// Changes counts how often Members has changed.
func (c *Cluster) Changes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.changes
}

// SetUnfit tells the others which applications cannot run here.
func (c *Cluster) SetUnfit(applications []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(c.self.Unfit, applications) {
		c.self.Unfit = applications
		signal(c.renew)
	}
}

func (c *Cluster) noteMember(id string) {
	c.mu.Lock()
	// Read under the lock, so that of two changes at once the later stands.
	var member Member
	old, e := c.members[id], c.bucket.get(memberPrefix+id)
	if e.exists() && json.Unmarshal(e.value, &member) == nil {
		c.members[id] = member
	} else {
		delete(c.members, id)
	}
	changed := !reflect.DeepEqual(old, member)
	if changed {
		c.changes++
	}
	c.mu.Unlock()
	if changed {
		c.wakeAll()
	}
}

// expireOthers removes the leases that have stood still. Time counts only while this member's own holds: after an outage of the broker,
// all get a whole lease to come back in.
func (c *Cluster) expireOthers() {
	for pause(c.ctx, c.beat()/2) {
		own := c.lease.Load()
		for _, member := range c.Members() {
			key := memberPrefix + member.ID
			e := c.bucket.get(key)
			if !own.holds() || !e.exists() || min(time.Since(e.seen), time.Since(own.since)) < member.Lease {
				continue
			}
			if _, err := c.bucket.swap(c.ctx, key, e, nil); err == nil {
				c.cfg.Log.Warn().Str("member", member.ID).Msg("a member's lease has run out")
			}
		}
		c.bucket.forgetTombstones()
	}
}

// isGone reports whether a member has left for good. Since the copy of the bucket may lag, the broker is asked to confirm that.
func (c *Cluster) isGone(id string) bool {
	key := memberPrefix + id
	e := c.bucket.get(key)
	if e.exists() {
		return false
	}
	if e.confirmed {
		return true
	}
	_, _ = c.bucket.swap(c.ctx, key, e, nil) // after a conflict, the copy has what is there
	e = c.bucket.get(key)
	return !e.exists() && e.confirmed
}
