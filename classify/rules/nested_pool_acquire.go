package rules

import (
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// NestedPoolAcquire joins two sources: sessions that are held and doing nothing, and no task that could hold them but those waiting for another.
const NestedPoolAcquire diagnosis.Cause = "nested-pool-acquire"

var nestedPoolAcquire = &Rule{
	Cause:    NestedPoolAcquire,
	Doc:      "Requests hold a connection while they wait for a second.",
	Repair:   "Hold one connection at a time: query through the open transaction, or before it begins.",
	Explains: starved,
	Suspect:  suspectNesting,
	Prove: proveSuspect(func(p *Pass, v *facts.View, s Suspect) *Finding {
		sample := p.Starve.All.Of(evidence.KindSessions).Last()
		if sample == nil {
			return nil
		}
		held := sample.Sessions
		if len(held.List) == 0 || held.InTransaction()+held.InState("idle") < len(held.List) {
			return nil
		}
		return p.found("The slow requests hold every connection of the pool (%d) and each waits for another.", len(held.List)).
			From(p.Starve.Health, sample).Showing(v.Observation, s.Holders).At(s.Holders).
			Not(LockDeadlock, "they wait in the pool's acquire, not on a mutex", v.Observation).
			Not(UpstreamOnExecutor, "no session is running a statement", sample).
			Hence(p.Starve.Starved(), "%s. %s", p.Starve.Symptom(), p.Starve.Course())
	}),
}

func suspectNesting(s *facts.Stacks) []Suspect {
	pool := s.Pool
	if pool == nil || len(pool.Holders) == 0 {
		return nil
	}
	suspect := Suspect{
		At: pool.Holders[0].Site(), Role: diagnosis.Holder, Holders: pool.Holders, Waiters: pool.Waiters, Weight: possible, Check: checkSessions,
		Why:   fmt.Sprintf("It asks the pool for a connection, and %s. Waiting for the pool: %s%s.", pool.Sign, evidence.Counted(pool.Waiters), s.Lasting(pool.Waiters...)),
		Proof: heldThroughout(s),
	}
	if pool.Odds == facts.Convincing {
		suspect.Weight = specific
	}
	if h, through := pool.Holders[0], pool.Through; through != nil {
		// What sets the holder apart from the task that it waits for is the code that took the connection.
		if i := slices.IndexFunc(h.Frames, func(f *stacks.Frame) bool { return f.Own() && !slices.Contains(through.Frames, f) }); i >= 0 {
			suspect.At = *h.Frames[i]
		}
		suspect.Why = fmt.Sprintf("It has a connection, and waits for %s, and so for %s, which waits for the pool. Waiting for the pool: %s%s.",
			s.Awaited(h), through.Site(), evidence.Counted(pool.Waiters), s.Lasting(pool.Waiters...))
	}
	return []Suspect{suspect}
}

// heldThroughout proves it from a capture: every session has been idle in its transaction
// since before the first snapshot, and as many tasks have been asking for another connection from inside one.
// Stacks alone never do: a result set whose context cannot be cancelled keeps a connection, and leaves no trace in them.
func heldThroughout(s *facts.Stacks) *Finding {
	if len(s.Sessions) < 2 {
		return nil
	}
	first, last := s.Sessions.First(), s.Sessions.Last()
	held, span := last.Sessions, last.At-first.End
	if held.Unattributed || len(held.List) == 0 || held.InTransaction() < len(held.List) ||
		slices.ContainsFunc(held.List, func(s evidence.Session) bool { return s.Age < span }) ||
		max(s.Unmoved(s.Pool.Waiters.With(stacks.InTransaction)...), min(s.Pool.Owned, s.Unmoved(s.Pool.Holders...))) < len(held.List) {
		return nil
	}
	return diagnosis.Found(NestedPoolAcquire, "For %s every connection of the pool (%d) has been idle in a transaction whose holder waits for another.", span, len(held.List)).
		From(first, last).Not(UpstreamOnExecutor, "no session has run a statement", last).Not(ConnectionNotReturned, "the tasks that opened the transactions are still there", s.Cited())
}
