package rules

import (
	"fmt"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// HealthStarved is a broad cause. In a dump it shows as a pool that is all in use.
const HealthStarved = promises.HealthStarved

var healthStarved = &Rule{
	Cause:  HealthStarved,
	Doc:    "Health, or the requests themselves, wait for something that no rule names.",
	Repair: "Find what health shares with the slow requests (workers, a lock, a pool) and separate them.",
	Suspect: func(s *facts.Stacks) (suspects []Suspect) {
		if pool := s.Pool; pool != nil && len(pool.Users) > 0 {
			suspects = append(suspects, Suspect{
				At: pool.Users[0].Site(), Role: diagnosis.Holder, Holders: pool.Users, Waiters: pool.Waiters, Weight: possible,
				Why: fmt.Sprintf("It has a pooled connection and is %s%s%s. Waiting for the pool: %s%s.",
					pool.Users[0].Doing(), inCall(pool.Users[0]), s.Lasting(pool.Users...), evidence.Counted(pool.Waiters), s.Lasting(pool.Waiters...)),
				Check: "Look in pg_stat_activity for what those statements wait on.",
			})
		}
		return suspects
	},
}
