package facts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Cycle is a way in which lock waiters could be holding each other up.
type Cycle struct {
	// Members are the waiters that would hold a lock too.
	Members stacks.Tasks
	Why     string
	// Named is set if the runtime names each member as the holder that the one before waits for.
	Named bool
	// firm is set where a type or addresses tie the waiters to their locks.
	firm bool
}

// Found reports whether there is such a way.
func (c Cycle) Found() bool { return len(c.Members) > 0 }

func (c Cycle) isReentry() bool { return c.firm && c.Members[0].Is(stacks.WantsReadLock) }

func findCycle(waiters stacks.Tasks) Cycle {
	// Those in a cycle are few; their victims are many, and came later.
	waiters = slices.SortedStableFunc(slices.Values(waiters), func(a, b *stacks.Group) int { return cmp.Or(b.Minutes-a.Minutes, a.Count-b.Count) })
	if c := findReentry(waiters); c.Found() || waiters.Runtime() == stacks.JVM {
		return c
	}
	return findOppositeOrders(waiters)
}

// findReentry looks for a read lock under another method of the same type,
// while a writer waits for that type's readers to leave.
func findReentry(waiters stacks.Tasks) Cycle {
	owner := func(f stacks.Frame) string { return cmp.Or(f.Receiver(), f.Package()) }
	writers := map[string]*stacks.Group{}
	for _, g := range slices.Backward(waiters.With(stacks.WantsWriteLock)) {
		writers[owner(LockFrame(g))] = g
	}
	for _, g := range waiters.With(stacks.WantsReadLock) {
		frames := lockFrames(g)
		writer := writers[owner(*frames[0])]
		for _, outer := range frames[1:] {
			if writer != nil && owner(*outer) == owner(*frames[0]) && outer.Origin != stacks.Internal && !strings.Contains(outer.Func, ".func") {
				return Cycle{Members: stacks.Tasks{g, writer}, firm: outer.Receiver() != "", Why: fmt.Sprintf(
					"It asks for a read lock under %s, which may hold it already, while the writer %s waits between the two.", outer.Name(), LockFrame(writer).Name())}
			}
		}
	}
	return Cycle{}
}

// findOppositeOrders looks for waiters on two different mutexes. Without
// addresses, it takes two that each wait alone at a line of their own.
func findOppositeOrders(waiters stacks.Tasks) Cycle {
	const why = "It waits for one lock while %s waits for another; each may hold what the other wants."
	addressed := waiters.Where(func(g *stacks.Group) bool { return len(g.Wants) > 0 })
	for _, g := range addressed {
		if first := addressed[0]; len(g.Wants) > 1 {
			return Cycle{Members: stacks.Tasks{g}, firm: true, Why: fmt.Sprintf(why, "another "+g.Runtime.Noun()+" on the same line")}
		} else if g.Wants[0] != first.Wants[0] {
			return Cycle{Members: stacks.Tasks{first, g}, firm: true, Why: fmt.Sprintf(why, LockFrame(g).Name())}
		}
	}
	var alone stacks.Tasks
	for _, same := range stacks.Partition(waiters, LockFrame) {
		// A lone writer among readers is how any held RWMutex looks.
		if same.Count() == 1 && !same[0].Is(stacks.WantsReadLock) {
			alone = append(alone, same[0])
		}
	}
	if len(alone) < 2 || len(addressed) == len(waiters) {
		return Cycle{}
	}
	return Cycle{Members: alone[:2], Why: fmt.Sprintf("It and %s each wait alone for a lock; each may hold what the other wants.", LockFrame(alone[1]).Name())}
}
