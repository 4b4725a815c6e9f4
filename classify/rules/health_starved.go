package rules

import (
	"fmt"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// HealthStarved is a broad cause. In a dump it shows as a pool that is all in use, or requests that have waited for minutes.
const HealthStarved = promises.HealthStarved

var healthStarved = &Rule{
	Cause:  HealthStarved,
	Doc:    "Health, or the requests themselves, wait for something that no rule names.",
	Repair: "Find what health shares with the slow requests (workers, a lock, a pool) and separate them.",
	Suspect: func(s *facts.Stacks) (suspects []Suspect) {
		if pool := s.Pool; pool != nil && len(pool.Users) > 0 {
			suspects = append(suspects, Suspect{
				At: pool.Users[0].Site(), Role: diagnosis.Holder, Holders: pool.Users, Waiters: pool.Waiters, Weight: possible,
				Why: fmt.Sprintf("It has a pooled connection and is %s%s. Waiting for the pool: %s%s.",
					pool.Users[0].Activity, s.Lasting(pool.Users...), goroutines(pool.Waiters), s.Lasting(pool.Waiters...)),
				Check: "Look in pg_stat_activity for what those statements wait on.",
			})
		}
		waiting := s.Unexplained.With(stacks.Handler).Doing(stacks.RoundTrip, stacks.Querying, stacks.Joining)
		for _, same := range waiting.Where(func(g *stacks.Group) bool { return g.Minutes > 0 }).BySite() {
			suspects = append(suspects, Suspect{
				At: same[0].Site(), Role: diagnosis.Waiter, Waiters: same, Weight: broad,
				Why:   fmt.Sprintf("It has %s %s%s.", requests(same), same[0].Activity, s.Lasting(same...)),
				Check: "Find what that call waits for, and whether it has a timeout.",
			})
		}
		return suspects
	},
}
