package evidence

import (
	"math/rand/v2"
	"time"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	// After its first strike, a suspect must fail this often, and for this long, before its last attempt.
	failuresToBlame = 2
	timeToBlame     = 1500 * time.Millisecond
	// secondChances is how many more attempts a suspect with enough strikes gets at a site that has failed good messages.
	// The attempts that earn strikes follow a pass closely, which is just when a service with a rate limit refuses.
	secondChances = 5
	// outageStreak is how many failures in a row are taken for an outage.
	outageStreak = 3

	// The wait between attempts doubles from the first to the last. After a slow attempt it can be the longest.
	firstWait, lastWait, longestWait = 125 * time.Millisecond, 2 * time.Second, 30 * time.Second
)

// Failure is one message failing by itself, for a reason that is not known to be its own.
type Failure struct {
	Site Site
	Err  error
	// Message names the message for users.
	Message string
	// Began and Ended bound the attempt.
	Began, Ended time.Time
	// Earlier, if set, is when it failed at the same site together with other messages.
	Earlier time.Time
}

// Suspect is a message that keeps failing at one site. Its log's lock guards it. A nil one is no suspect.
type Suspect struct {
	log     *Log
	history *history
	site    Site
	name    string
	cause   error

	failures        int
	since, failedAt time.Time
	// unjudged is set from a failure until the next new message shows what that was worth.
	unjudged bool
	strikes  int
	// unreliability is the most that its site has had while it was a suspect.
	unreliability int
	// confirmations counts its failures after its first strike, which began at confirmingSince.
	confirmations   int
	confirmingSince time.Time
	// chancesUsed counts its failures since it has had enough strikes.
	chancesUsed int
}

// Finding is what to do after a failure.
type Finding struct {
	// Failures counts those in a row at this site.
	Failures int
	// RetryAt is when to try again, unless the suspect is Ready before that.
	RetryAt time.Time
	// Outage is set if the environment seems to be at fault, so that the flow should slow down.
	Outage bool
	// Stalled is set if the message has failed for a while, and the flow has finished no other in between.
	Stalled bool
	// OthersGoOn is set if the flow has finished other messages since this one last failed.
	OthersGoOn bool
}

// Doubtful reports whether evidence can show an error to be a message's own. That is so of all but those which
// name another cause: a conflict with other work, a request to come back later, or a shutdown.
func Doubtful(err error) bool {
	switch failure.KindOf(err) {
	case failure.Own, failure.Transient, failure.Deadlock, failure.Shutdown:
		return false
	}
	_, askedToWait := failure.RetryAfter(err)
	return !askedToWait
}

// Failed takes in a failure of a message, which may be a suspect already, and returns the suspect that it now is.
func (l *Log) Failed(s *Suspect, f Failure) (*Suspect, Finding) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.historyOf(f.Site)
	isNew := s == nil || s.history != h
	if isNew {
		s.leave()
		s = l.open(h, f)
	}
	othersGoOn := !isNew && l.progressAt.After(s.failedAt)
	s.fail(f)
	unexplained := s.strikes < s.strikesNeeded()
	if unexplained {
		h.streak++
	}

	// A known code shortens the way. Suspects that are tried again while others go on are no sign of an outage,
	// except at a site that is known to fail good messages.
	kind := failure.KindOf(f.Err)
	known := kind.Pauses() || kind == failure.Overload || kind == failure.Timeout
	alike := h.streak >= outageStreak && len(h.suspects) >= outageStreak
	telling := !othersGoOn || s.unreliability > 0 || !Doubtful(f.Err)
	return s, Finding{
		Failures:   s.failures,
		RetryAt:    f.Ended.Add(s.wait(f)),
		Outage:     unexplained && telling && (known || alike),
		Stalled:    unexplained && !othersGoOn && f.Ended.Sub(s.since) >= timeToBlame && Doubtful(f.Err),
		OthersGoOn: othersGoOn,
	}
}

// open adds a suspect. A new message that fails takes the worth out of the failures just before it.
func (l *Log) open(h *history, f Failure) *Suspect {
	for other := range h.suspects {
		other.unjudged = false
	}
	if f.Ended.Sub(h.clearedAt) > siteMemory {
		h.unreliability = 0
	}
	s := &Suspect{log: l, history: h, site: f.Site, name: f.Message, since: f.Ended, unreliability: h.unreliability}
	if !f.Earlier.IsZero() && !h.passedAt.Before(f.Earlier) {
		s.strikes = 1
	}
	h.suspects[s] = struct{}{}
	return s
}

func (s *Suspect) fail(f Failure) {
	s.cause, s.failedAt, s.history.failedAt = f.Err, f.Ended, f.Ended
	s.failures++
	s.unjudged = Doubtful(f.Err)
	if !s.unjudged {
		s.strikes = 0
	}
	s.chancesUsed++
	if s.strikes < s.strikesNeeded() {
		s.chancesUsed = 0
	}
	if s.strikes == 0 {
		s.confirmations = 0
		return
	}
	if s.confirmations == 0 {
		s.confirmingSince = f.Began
	}
	s.confirmations++
}

func (s *Suspect) strikesNeeded() int { return max(s.history.strikesNeeded(), s.unreliability+1) }

// wait has jitter, so that the attempts cannot fall in step with a fault that comes and goes.
func (s *Suspect) wait(f Failure) time.Duration {
	doublings := min(max(s.failures-s.strikes-1, 0), 8)
	wait := min(firstWait<<doublings, lastWait)
	wait -= rand.N(wait / 4)
	// A message that takes long to fail must leave the others most of the time.
	wait = max(wait, min(f.Ended.Sub(f.Began)*time.Duration(s.failures-1), longestWait))
	asked, _ := failure.RetryAfter(f.Err)
	return max(wait, asked)
}

// WantsEvidence reports whether more strikes would be of use. It asks for one to spare, since the need can grow.
func (s *Suspect) WantsEvidence() bool {
	if s == nil {
		return false
	}
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.wantsEvidence()
}

func (s *Suspect) wantsEvidence() bool { return Doubtful(s.cause) && s.strikes <= s.strikesNeeded() }

// Ready reports whether the suspect should be tried at once, since another message has just passed its site.
func (s *Suspect) Ready() bool {
	if s == nil {
		return false
	}
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.wantsEvidence() && !s.history.passedAt.Before(s.failedAt)
}

// Blamed reports whether the suspect's next failure at its site is its own. It is asked before the attempt, so
// that the flow's handlers can be given that failure.
func (s *Suspect) Blamed(now time.Time) (at Site, blamed bool) {
	if s == nil {
		return Site{}, false
	}
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	persistent := s.confirmations >= failuresToBlame && now.Sub(s.confirmingSince) >= timeToBlame
	hadItsChances := s.unreliability == 0 || s.chancesUsed >= secondChances
	return s.site, persistent && hadItsChances && s.strikes >= s.strikesNeeded()
}

// Unexplained reports whether it has too few strikes to be taken for the cause of its failures.
func (s *Suspect) Unexplained() bool {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.strikes < s.strikesNeeded()
}

// Site is where it fails.
func (s *Suspect) Site() Site { return s.site }

// Contradict takes back the strikes, since a message that was only tried for comparison has failed alike.
func (s *Suspect) Contradict() {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	s.strikes, s.confirmations, s.unjudged = 0, 0, false
}

// Clear ends the case of a suspect that has passed after all. Its site has then been seen to fail a good message
// that often, so the others there need several times as many strikes.
func (s *Suspect) Clear(now time.Time) {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	s.leave()
	if !Doubtful(s.cause) {
		return
	}
	h := s.history
	h.unreliability, h.clearedAt = max(h.unreliability, 3*max(s.strikes, 1)), now
	for other := range h.suspects {
		other.unreliability = max(other.unreliability, h.unreliability)
	}
}

// Close ends the case of a suspect that has gone in any other way.
func (s *Suspect) Close() {
	if s == nil {
		return
	}
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	s.leave()
}

func (s *Suspect) leave() {
	if s != nil {
		delete(s.history.suspects, s)
	}
}
