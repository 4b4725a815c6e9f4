package trial

import (
	"slices"
	"strings"
	"time"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/evidence"
)

// leastBet is the shortest Target.Settle that is worth a bet.
const leastBet = 200 * time.Millisecond

// A bet is that the service does nothing in the background. The first copy then spends the time of its rest
// on trials, and holds their records back until that time has passed with no point that they do not explain.
type bet struct {
	until time.Time
	// known has the keys of the points that each request reached before its first reply.
	known map[*request]map[string]bool
	// sent has the requests since the gate was last read.
	sent      []*request
	held      evidence.Observations
	surprised bool
	lost      bool
}

// watch starts the gate's record afresh.
func (r *replica) watch(decide gate.Decider) {
	points, b := r.Gate.Watch(decide), r.bet
	if b == nil {
		return
	}
	for _, p := range points {
		// A ROLLBACK or a COMMIT is explained if the statement before it is.
		explained := p.Begins || strings.Contains(p.Key, "\n") || slices.ContainsFunc(b.sent, func(q *request) bool { return b.known[q] == nil || b.known[q][p.Key] })
		b.surprised = b.surprised || !explained
	}
	b.sent = nil
}

func (r *replica) keep(observations ...*evidence.Observation) {
	if r.bet == nil {
		r.Keep(observations...)
	} else {
		r.bet.held = append(r.bet.held, observations...)
	}
}

// stands reports whether the bet is not lost, and settles it if that can be done or now must be. A surprise may
// have been a branch that only a race takes, so the rest is then taken after all.
func (r *replica) stands(now bool) bool {
	b := r.bet
	if b == nil || b.lost {
		return b == nil
	}
	if now && !b.surprised {
		r.Pause(time.Until(b.until), nil)
		r.forget()
	}
	switch {
	case b.surprised:
		for _, q := range r.fit() {
			r.ask(q, r.newKey(), 0, r.Target.StartTimeout)
			r.reset(q)
		}
		if b.lost = r.Until(r.restTime(), func() bool { return len(r.Gate.Points()) > 0 }); b.lost {
			return false
		}
	case time.Now().Before(b.until) && !now:
		return true
	}
	r.bet = nil
	r.Keep(b.held...)
	return true
}
