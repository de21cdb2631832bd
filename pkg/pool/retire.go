package pool

import "time"

// A fate is what must become of a connection. Later ones override earlier ones.
type fate int

const (
	reuse   fate = iota
	discard      // it works, but is not wanted
	lost         // it has stopped working
	abandon      // it has stopped answering, and its session may live on
)

// retire closes a connection in the background. Its slot stays taken until the database can have noticed.
// m.link is nil after a connect that timed out, which may also leave a session for a moment.
func (p *Pool) retire(m *member, f fate) {
	counter := &p.closing
	if f == abandon && p.cfg.Hooks.End != nil {
		counter = &p.abandoning
	}
	*counter++

	go func() {
		clean := m.link == nil || m.close(f)
		// A connection that never joined the pool has no session that Hooks.End would know.
		lingers := !clean && p.cfg.Hooks.End != nil && !m.used.IsZero()
		if !lingers {
			time.Sleep(settleTime)
		}
		p.update(func(time.Time) {
			*counter--
			if lingers {
				p.abandoned = append(p.abandoned, &session{id: m.session})
				p.ends.reset()
			}
		})
	}()
}

func (p *Pool) retireIdle() {
	for len(p.idle) > 0 {
		p.retire(p.takeNewest(), discard)
	}
}
