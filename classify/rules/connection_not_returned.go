package rules

import (
	"fmt"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// ConnectionNotReturned needs more than "idle in transaction", which a live holder would explain.
const ConnectionNotReturned diagnosis.Cause = "connection-not-returned"

var connectionNotReturned = &Rule{
	Cause:    ConnectionNotReturned,
	Doc:      "A database connection never goes back to its pool.",
	Repair:   "Defer the Rollback or Close as soon as the connection is taken.",
	Explains: symptoms(promises.KeptTransactions, promises.KeptSessions, promises.Refuses),
	Suspect:  suspectLostConnections,
	Prove: func(p *Pass) *Finding {
		u := p.Usage
		if u.TurnedAway() {
			p.leaves(promises.Refuses)
		}
		var f *Finding
		switch dump, waiters := u.WaitingForPool(); {
		case u.Handlers.Kept == nil && u.UsedUpPool():
			p.ties(promises.KeptSockets)
			return p.found("Each of %s took a connection that was never used again, and then the pool had none to give.", u.Load()).
				From(u.Sessions.First, u.Sessions.Last, u.Final().Request).Timed(true).
				Not(DisconnectNotNoticed, "the "+u.Taker+"s' sockets are closed", u.Sockets.Last)
		case !u.NoHolderLeft():
			return nil
		case p.breach(promises.KeptTransactions) != nil:
			f = p.found("A %s leaves a transaction open with nobody to end it: %s.", u.Unit, u.Transactions).
				From(u.Transactions.Last).Showing(dump, waiters).At(waiters).Hence(u.Refused() && !u.TurnedAway(), "Later %ss are refused.", u.Taker)
		case len(waiters) > 0 && u.Refused():
			f = p.found("After %s the pool has no connection to give, and nothing is using one.", u.Load()).
				From(u.Final().Request, u.Sessions.Last).Showing(dump, waiters).At(waiters)
		case p.breach(promises.KeptSessions) != nil && !u.TurnedAway() && u.Served > 1:
			f = p.found("Its %ss cost database connections: %s so far.", u.Unit, u.Sessions).
				From(u.Sessions.First, u.Sessions.Last).Hence(u.Refused() && !u.TurnedAway(), "Later %ss are refused.", u.Taker)
		default:
			return nil
		}
		p.ties(promises.KeptSockets)
		return f.Not(DisconnectNotNoticed, "no handler is left that could hold them", u.Handlers.Last)
	},
	Narrows: func(f *promises.Flaw) string {
		if f.Symptom == promises.NeverRecovers && f.Injected > 1 && f.Next.Points == 0 {
			return "It lasted for some failures, and then no request reached the database: each failure costs a pooled connection."
		}
		if f.Symptom == promises.KeptTransactions && f.Locks > 0 {
			return "The error path does not unlock it, and a pooled connection keeps its session's locks."
		}
		return when(f.Symptom == promises.KeptTransactions, "The error path neither ends what it began on the connection nor closes it.")
	},
	Absent: Absence{evidence.Cancel, "no session is left in a transaction", func(p *Pass) shown { return shown{p.Usage.Final().Sessions} }},
}

func suspectLostConnections(s *facts.Stacks) (suspects []Suspect) {
	if pool := s.Pool; pool != nil && len(pool.Users) == 0 && pool.Odds != facts.Convincing {
		suspect := Suspect{
			At: pool.Waiters[0].Site(), Role: diagnosis.Waiter, Waiters: pool.Waiters, Weight: likely, Check: checkSessions,
			Why: fmt.Sprintf("Nobody is using a connection, yet the pool has none for %s%s: a Rollback, Close or Release may be missing.",
				evidence.Counted(pool.Waiters), s.Lasting(pool.Waiters...)),
		}
		if len(pool.Holders) == 0 {
			suspect.Holders, suspect.Weight = pool.Watchers, strong
		}
		suspects = append(suspects, suspect)
	}
	watchers := s.Unexplained.With(stacks.WatchesTransaction)
	if orphans := s.Orphans(watchers); orphans >= several || orphans > 0 && s.Stuck(watchers...) {
		suspects = append(suspects, Suspect{
			At: watchers[0].Site(), Role: diagnosis.Leaked, Waiters: watchers, Weight: likely, Check: checkSessions,
			Why: fmt.Sprintf("Transactions or rows are still open (%d) after the goroutine or request that opened them has ended%s.", orphans, s.Lasting(watchers...)),
		})
	}
	return suspects
}
