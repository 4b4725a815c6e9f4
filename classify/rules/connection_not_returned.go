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
	Explains: symptoms(promises.KeptTransactions, promises.KeptSessions, promises.StreamsRefused),
	Suspect:  suspectLostConnections,
	Prove: func(p *Pass) *Finding {
		c := p.Cancel
		if c.TurnedAway() {
			p.leaves(promises.StreamsRefused)
		}
		var f *Finding
		switch dump, waiters := c.WaitingForPool(); {
		case c.Handlers.Kept == nil && c.UsedUpPool():
			p.ties(promises.KeptSockets)
			return p.found("Each of %s took a connection that was never used again, and then the pool had none to give.", c.Load()).
				From(c.Sessions.First, c.Sessions.Last, c.Final().Stream).Timed(true).
				Not(DisconnectNotNoticed, "the streams' sockets are closed", c.Sockets.Last)
		case !c.NoHolderLeft():
			return nil
		case p.breach(promises.KeptTransactions) != nil:
			f = p.found("A disconnect leaves a transaction open with nobody to end it: %s.", c.Transactions).
				From(c.Transactions.Last).Showing(dump, waiters).At(waiters).Hence(c.Refused() && !c.TurnedAway(), "Later streams are refused.")
		case len(waiters) > 0 && c.Refused():
			f = p.found("After %s the pool has no connection to give, and nothing is using one.", c.Load()).
				From(c.Final().Stream, c.Sessions.Last).Showing(dump, waiters).At(waiters)
		case p.breach(promises.KeptSessions) != nil && !c.TurnedAway() && c.Served > 1:
			f = p.found("Each disconnect costs a database connection: %s so far.", c.Sessions).
				From(c.Sessions.First, c.Sessions.Last).Hence(c.Refused() && !c.TurnedAway(), "Later streams are refused.")
		default:
			return nil
		}
		p.ties(promises.KeptSockets)
		return f.Not(DisconnectNotNoticed, "no handler is left that could hold them", c.Handlers.Last)
	},
	Narrows: func(f *promises.Flaw) string {
		if f.Symptom == promises.NeverRecovers && f.Injected > 1 && f.Next.Points == 0 {
			return "It lasted for some failures, and then no request reached the database: each failure costs a pooled connection."
		}
		return when(f.Symptom == promises.KeptTransactions, "The error path neither ends what it began on the connection nor closes it.")
	},
	Absent: Absence{evidence.Cancel, "no session is left in a transaction", func(p *Pass) shown { return shown{p.Cancel.Final().Sessions} }},
}

func suspectLostConnections(s *facts.Stacks) (suspects []Suspect) {
	if pool := s.Pool; pool != nil && len(pool.Users) == 0 && pool.Odds != facts.Convincing {
		suspect := Suspect{
			At: pool.Waiters[0].Site(), Role: diagnosis.Waiter, Waiters: pool.Waiters, Weight: likely, Check: checkSessions,
			Why: fmt.Sprintf("Nobody is using a connection, yet the pool has none for %s%s: a Rollback, Close or Release may be missing.",
				goroutines(pool.Waiters), s.Lasting(pool.Waiters...)),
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
