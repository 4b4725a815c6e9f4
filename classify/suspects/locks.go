package suspects

import (
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence/stacks"
)

const asleep = "fatal error: all goroutines are asleep - deadlock!"

// allAsleep takes the runtime at its word.
func allAsleep(s *scene) []lead {
	if s.Dump.Crash != asleep {
		return nil
	}
	p := &proof{
		summary: "The runtime found every goroutine blocked, with none left to wake another.",
		ruledOut: []diagnosis.Rival{{
			Cause: diagnosis.LockHeldAcrossWait, Because: "no timer, I/O or running goroutine could end any wait", Evidence: []string{s.ID},
		}},
	}
	waiters := s.unexplained(stacks.Locking)
	others := s.all(func(m *member) bool { return m.activity != stacks.Locking && m.activity != stacks.Housekeeping })
	if len(waiters) == 0 {
		p.repair = "Give each send a receiver and each Wait its Done, and close a channel when its sender has finished."
		// One that waits for the others to finish is their victim.
		slices.SortStableFunc(others, func(a, b *member) int { return rank(a.activity == stacks.Joining) - rank(b.activity == stacks.Joining) })
	}
	if waiters = append(waiters, others...); len(waiters) == 0 {
		return nil
	}
	return []lead{{
		cause: diagnosis.LockDeadlock, role: Waiter, at: waiters[0].site, waiters: waiters, weight: certain, proof: p,
		why: fmt.Sprintf("It is %s, and the runtime says that all goroutines are asleep.", waiters[0].activity),
	}}
}

// queue is the goroutines that ask for a lock at one line, and who could hold it.
type queue struct {
	waiters []*member
	holders []candidate
}

func (q queue) nearness() nearness {
	if len(q.holders) == 0 {
		return unrelated
	}
	return q.holders[0].nearness
}

// locks explains goroutines that wait for a mutex, by a holder or by the lack of one.
func locks(s *scene) []lead {
	waiters := s.unexplained(stacks.Locking)
	if len(waiters) == 0 {
		return nil
	}
	others := indexNeighbours(s.all(func(m *member) bool {
		return m.activity != stacks.Locking && (m.activity != stacks.Housekeeping || m.depth > 0)
	}))
	var held, unheld []queue
	for _, same := range partition(waiters, byLockFrame) {
		if q := (queue{same, others.holdersOf(same)}); q.nearness() >= sameType {
			held = append(held, q)
		} else {
			unheld = append(unheld, q)
		}
	}
	held, unheld = followChains(held, unheld)
	return append(heldLocks(held), unheldLocks(s, unheld)...)
}

// followChains gives a queue the holder of another, if both wait for one
// address or a waiter in the other could be holding this one's lock.
func followChains(held, unheld []queue) (chained, left []queue) {
	const longestChain = 3
	for range longestChain {
		var explained []*member
		holderOf, holderAt := map[*member][]candidate{}, map[uint64][]candidate{}
		for _, q := range held {
			for _, w := range q.waiters {
				explained, holderOf[w] = append(explained, w), q.holders
				for _, address := range w.Locks {
					holderAt[address] = q.holders
				}
			}
		}
		index, before := indexNeighbours(explained), len(held)
		unheld = slices.DeleteFunc(unheld, func(q queue) bool {
			var holders []candidate
			if locks := q.waiters[0].Locks; len(locks) > 0 {
				holders = holderAt[locks[0]]
			}
			if near := index.nearest(byLockFrame(q.waiters[0])); holders == nil && near.nearness >= sameType {
				holders = holderOf[near.member]
			}
			if holders != nil {
				held = append(held, queue{q.waiters, holders})
			}
			return holders != nil
		})
		if len(held) == before {
			break
		}
	}
	return held, unheld
}

// convoy is the number of requests behind a running holder that is more than
// a moment's contention.
const convoy = 100

func heldLocks(queues []queue) (leads []lead) {
	var waiters []*member
	holderOf := map[*member]candidate{}
	for _, q := range queues {
		for _, w := range q.waiters {
			waiters, holderOf[w] = append(waiters, w), q.holders[0]
		}
	}
	for _, behind := range partition(waiters, func(w *member) *member { return holderOf[w].member }) {
		holder := holderOf[behind[0]]
		requests := filter(behind, func(w *member) bool { return w.handling })
		if holder.activity == stacks.Computing && minutes(behind) == 0 && count(requests) < convoy && unmoved(requests) == 0 {
			continue // a moment's contention
		}
		leads = append(leads, heldBy(holder, behind, strong))
		if c := findCycle(behind); c.why != "" && holder.nearness < pastTheLock {
			leads = append(leads, c.lead(behind, likely))
		}
	}
	return leads
}

func heldBy(holder candidate, waiters []*member, weight float64) lead {
	where := map[nearness]string{
		pastTheLock: "further on in a function that takes the lock",
		sameType:    "in a method of the type whose lock is wanted",
		samePackage: "in the package whose lock is wanted",
	}[holder.nearness]
	at := holder.frame
	if holder.nearness == samePackage || at.Library() {
		at = holder.site
	}
	return lead{
		cause: diagnosis.LockHeldAcrossWait, role: Holder, at: at, weight: weight,
		holders: []*member{holder.member}, waiters: waiters,
		why: fmt.Sprintf("It is %s%s, %s. Behind it: %s in %s%s.", holder.activity, lasting([]*member{holder.member}), where,
			goroutines(count(waiters)), short(byLockFrame(waiters[0]).Func), lasting(waiters)),
		check: "See whether that line runs between a Lock and its Unlock; /debug/pprof/mutex names holders, where it is switched on.",
	}
}

// unheldLocks judges the waiters for whose lock there is no convincing holder.
func unheldLocks(s *scene, queues []queue) []lead {
	var waiters []*member
	var possibles []candidate
	for _, q := range queues {
		waiters, possibles = append(waiters, q.waiters...), append(possibles, q.holders...)
	}
	if len(waiters) == 0 {
		return nil
	}
	slices.SortStableFunc(possibles, byMerit)
	c := findCycle(waiters)
	// Where the waiters explain each other, only a goroutine at work is a rival.
	possibles = slices.DeleteFunc(possibles, func(p candidate) bool {
		return c.why != "" && (p.main || !p.busy()) || p.main && p.idle && receiverOf(p.frame.Func) == ""
	})
	running := slices.ContainsFunc(possibles, func(p candidate) bool { return p.activity == stacks.Computing && !p.main })
	if running && minutes(waiters) == 0 && !c.isReentry() && unmoved(waiters) < count(waiters) {
		return nil // a moment's contention
	}
	deadlock := c.lead(waiters, specific)
	if c.why == "" {
		deadlock.weight, deadlock.at = likely, waiters[0].site
		deadlock.why = fmt.Sprintf("Nobody is at work under the lock for which %s wait%s: it was taken twice, or never released.",
			goroutines(count(waiters)), lasting(waiters))
	}
	if len(possibles) == 0 {
		deadlock.proof = proveDeadlock(s, waiters, c)
		return []lead{deadlock}
	}
	holder := possibles[0]
	// Any other is reason enough to doubt a deadlock, but not to be named.
	named := holder.busy() && (!holder.main || holder.depth > 1) || holder.State == "chan receive" && receiverOf(holder.frame.Func) != ""
	switch {
	case !named || holder.doubtful:
		return []lead{deadlock}
	case c.firm || c.why != "" && holder.isTimerLoop():
		return []lead{deadlock, heldBy(holder, waiters, possible)}
	}
	deadlock.weight = possible
	return []lead{deadlock, heldBy(holder, waiters, likely)}
}

// proveDeadlock returns a proof if the waiters have stayed, and the dump is
// whole and shows nobody, even far from them, who has been stuck as long.
func proveDeadlock(s *scene, waiters []*member, c cycle) *proof {
	// A library's lock may be held by one of its own goroutines, which are set aside.
	if !s.whole || !anyStuck(filter(waiters, func(w *member) bool { return !byLockFrame(w).Library() })) {
		return nil
	}
	waited := minutes(waiters)
	if c.why == "" && slices.ContainsFunc(s.members, func(m *member) bool {
		return m.busy() && m.activity != stacks.Locking && m.stuck() && m.Minutes >= waited
	}) {
		return nil
	}
	return &proof{
		summary: fmt.Sprintf("Nobody is at work who could release the lock that blocks %s%s.", goroutines(count(waiters)), lasting(waiters)),
		ruledOut: []diagnosis.Rival{{
			Cause: diagnosis.LockHeldAcrossWait, Evidence: []string{s.ID},
			Because: "no goroutine is sleeping, computing or doing I/O in the code that uses the lock",
		}},
	}
}

// cycle is a way in which lock waiters could be holding each other up.
type cycle struct {
	// members are the waiters that would hold a lock too.
	members []*member
	why     string
	// firm is set where a type or addresses tie the waiters to their locks.
	firm bool
}

func (c cycle) isReentry() bool { return c.firm && c.members[0].calls("sync.(*RWMutex).RLock") }

func (c cycle) lead(waiters []*member, weight float64) lead {
	l := lead{
		cause: diagnosis.LockDeadlock, role: Waiter, waiters: waiters, why: c.why, weight: weight,
		check: "See which locks that function and its callers already hold.",
	}
	if len(c.members) > 0 {
		l.role, l.at, l.holders = Holder, c.members[0].site, c.members
		l.why += fmt.Sprintf(" Blocked: %s%s.", goroutines(count(waiters)), lasting(waiters))
	}
	return l
}

func findCycle(waiters []*member) cycle {
	// Those in a cycle are few; their victims are many, and came later.
	waiters = slices.Clone(waiters)
	slices.SortStableFunc(waiters, func(a, b *member) int {
		if a.Minutes != b.Minutes {
			return b.Minutes - a.Minutes
		}
		return a.Count - b.Count
	})
	if c := findReentry(waiters); c.why != "" {
		return c
	}
	return findOppositeOrders(waiters)
}

// findReentry looks for RLock under another method of the same type, while a
// writer waits for that type's readers to leave.
func findReentry(waiters []*member) cycle {
	writers := map[string]*member{}
	for _, w := range slices.Backward(waiters) {
		if w.calls("sync.(*RWMutex).Lock") && !w.calls("sync.(*Mutex).") {
			writers[ownerOf(byLockFrame(w))] = w
		}
	}
	for _, w := range waiters {
		frames := w.lockFrames()
		writer := writers[ownerOf(frames[0])]
		if writer == nil || !w.calls("sync.(*RWMutex).RLock") {
			continue
		}
		for _, outer := range frames[1:] {
			if ownerOf(outer) == ownerOf(frames[0]) && !isWrapper(outer) && !strings.Contains(outer.Func, ".func") {
				return cycle{members: []*member{w, writer}, firm: receiverOf(outer.Func) != "", why: fmt.Sprintf(
					"It asks for a read lock under %s, which may hold it already, while the writer %s waits between the two.",
					short(outer.Func), short(byLockFrame(writer).Func))}
			}
		}
	}
	return cycle{}
}

// ownerOf returns the type, or else the package, whose lock a function would take.
func ownerOf(f stacks.Frame) string {
	if receiver := receiverOf(f.Func); receiver != "" {
		return receiver
	}
	return packageOf(f.Func)
}

// findOppositeOrders looks for waiters on two different mutexes. Without
// addresses, it takes two that each wait alone at a line of their own.
func findOppositeOrders(waiters []*member) cycle {
	const why = "It waits for one lock while %s waits for another; each may hold what the other wants."
	addressed := filter(waiters, func(w *member) bool { return len(w.Locks) > 0 })
	for _, w := range addressed {
		if first := addressed[0]; len(w.Locks) > 1 {
			return cycle{members: []*member{w}, firm: true, why: fmt.Sprintf(why, "another goroutine on the same line")}
		} else if w.Locks[0] != first.Locks[0] {
			return cycle{members: []*member{first, w}, firm: true, why: fmt.Sprintf(why, short(byLockFrame(w).Func))}
		}
	}
	if len(addressed) == len(waiters) {
		return cycle{}
	}
	var alone []*member
	for _, same := range partition(waiters, byLockFrame) {
		// A lone writer among readers is how any held RWMutex looks.
		if count(same) == 1 && !same[0].calls("sync.(*RWMutex).RLock") {
			alone = append(alone, same[0])
		}
	}
	if len(alone) < 2 {
		return cycle{}
	}
	return cycle{members: alone[:2], why: fmt.Sprintf("It and %s each wait alone for a lock; each may hold what the other wants.", short(byLockFrame(alone[1]).Func))}
}
