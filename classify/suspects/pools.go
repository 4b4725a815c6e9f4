package suspects

import (
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence/stacks"
)

const checkSessions = `Look in pg_stat_activity for sessions that are "idle in transaction", and at their last statements.`

// isWatcher matches the goroutine that database/sql starts for each open
// transaction or result set. Its parent is the one that took the connection.
func (m *member) isWatcher() bool {
	return m.activity == stacks.Housekeeping && m.State != "runnable" && m.calls("database/sql.(*Tx).awaitDone", "database/sql.(*Rows).awaitDone")
}

// pools explains goroutines that wait for a database connection.
func pools(s *scene) []lead {
	waiters := s.unexplained(stacks.Acquiring)
	if len(waiters) == 0 {
		return nil
	}
	users := s.all(func(m *member) bool {
		return m.activity == stacks.Querying && !m.calls("WaitForNotification") || m.calls("pgconn.Connect") ||
			m.activity == stacks.Computing && m.calls("database/sql.", "github.com/jackc/")
	})
	watchers := s.all((*member).isWatcher)
	owners, nested := s.connectionOwners(watchers)
	switch elsewhere := filter(owners, func(m *member) bool { return m.activity != stacks.Acquiring && m.busy() }); {
	case nested > 0:
		holders := filter(owners, func(m *member) bool { return m.activity == stacks.Acquiring })
		l := nestedAcquire(holders, waiters, specific, "database/sql shows that it has a transaction or rows open")
		if s.whole && len(users) == 0 && nested == count(watchers) && anyStuck(holders) {
			l.proof = &proof{
				summary: fmt.Sprintf("Every open transaction or result set (%d) belongs to a goroutine that waits for another connection%s.", nested, lasting(holders)),
				ruledOut: []diagnosis.Rival{{
					Cause: diagnosis.ConnectionNotReturned, Because: "the goroutines that opened them are still there", Evidence: []string{s.ID},
				}},
			}
		}
		return []lead{l}
	case len(users)+len(elsewhere) > 0:
		return busyPool(append(elsewhere, users...), waiters)
	}
	return idlePool(s, waiters, watchers)
}

// connectionOwners returns the groups that started the watchers, and how many
// watchers belong to a goroutine that waits for a connection.
func (s *scene) connectionOwners(watchers []*member) (owners []*member, nested int) {
	seen := map[*member]bool{}
	for _, w := range watchers {
		for _, id := range w.Parents {
			owner := s.goroutine(id)
			if owner == nil {
				continue
			}
			nested += rank(owner.activity == stacks.Acquiring && !owner.begins())
			if !seen[owner] && (owner.activity != stacks.Acquiring || !owner.begins()) {
				owners, seen[owner] = append(owners, owner), true
			}
		}
	}
	return owners, nested
}

// begins reports whether the group waits in order to begin a transaction,
// which is most likely its first connection.
func (m *member) begins() bool {
	for _, f := range m.Frames {
		if !f.Library() {
			break
		}
		if f.Func == "database/sql.(*DB).begin" || receiverOf(f.Func)+".BeginTx" == f.Func {
			return true
		}
	}
	return false
}

func nestedAcquire(holders, waiters []*member, weight float64, sign string) lead {
	return lead{
		cause: diagnosis.NestedPoolAcquire, role: Holder, at: holders[0].site, holders: holders, waiters: waiters,
		weight: weight, check: checkSessions,
		why: fmt.Sprintf("It asks the pool for a connection, and %s. Waiting for the pool: %s%s.", sign, goroutines(count(waiters)), lasting(waiters)),
	}
}

// busyPool reports a pool whose connections are in use, if the wait is more than a moment's.
func busyPool(users, waiters []*member) []lead {
	const backlog = 10
	if minutes(waiters) == 0 && count(waiters) < backlog*count(users) {
		return nil
	}
	return []lead{{
		cause: diagnosis.HealthStarved, role: Holder, at: users[0].site, holders: users, waiters: waiters, weight: possible,
		why: fmt.Sprintf("It has a pooled connection and is %s%s. Waiting for the pool: %s%s.",
			users[0].activity, lasting(users), goroutines(count(waiters)), lasting(waiters)),
		check: "Look in pg_stat_activity for what those statements wait on.",
	}}
}

// idlePool judges an exhausted pool whose connections nobody is using: either
// the waiters hold them, or they were never given back.
func idlePool(s *scene, waiters, watchers []*member) []lead {
	leak := lead{
		cause: diagnosis.ConnectionNotReturned, role: Waiter, at: waiters[0].site, waiters: waiters, weight: likely, check: checkSessions,
		why: fmt.Sprintf("Nobody is using a connection, yet the pool has none for %s%s: a Rollback, Close or Release may be missing.",
			goroutines(count(waiters)), lasting(waiters)),
	}
	second := filter(waiters, func(w *member) bool { return !w.begins() })
	if orphans := sum(watchers, s.orphans); len(second) == 0 || orphans > 0 || count(watchers) > count(second) {
		leak.holders, leak.weight = watchers, strong
		return []lead{leak}
	}
	// Holders are as many as the pool has connections; their victims pile up.
	slices.Reverse(second)
	index := indexNeighbours(second)
	for _, same := range partition(waiters, bySite) {
		if near := index.nearest(same[0].site); near.nearness == pastTheLock {
			return []lead{nestedAcquire([]*member{near.member}, waiters, specific, "is past a line at which others wait for their first")}
		}
	}
	if inside := filter(second, func(w *member) bool { return w.calls(".BeginFunc", ".BeginTxFunc", ".AcquireFunc", ".Transaction") }); len(inside) > 0 {
		return []lead{nestedAcquire(inside, waiters, specific, "runs inside a transaction's callback")}
	}
	// With nothing else to go by, the deepest call is the likeliest second one.
	slices.SortStableFunc(second, func(a, b *member) int { return b.depth - a.depth })
	return []lead{nestedAcquire(second[:1], waiters, strong, "may hold one already, since nobody is using any"), leak}
}

// openTransactions finds transactions and result sets that outlived their request.
func openTransactions(s *scene) []lead {
	watchers := s.all(func(m *member) bool { return !m.explained && m.isWatcher() })
	orphans := sum(watchers, s.orphans)
	if orphans == 0 || orphans < several && !anyStuck(watchers) {
		return nil
	}
	return []lead{{
		cause: diagnosis.ConnectionNotReturned, role: Leaked, at: watchers[0].site, waiters: watchers, weight: likely, check: checkSessions,
		why: fmt.Sprintf("Transactions or rows are still open (%d) after the goroutine or request that opened them has ended%s.", orphans, lasting(watchers)),
	}}
}
