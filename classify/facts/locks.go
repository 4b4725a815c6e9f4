package facts

import (
	"slices"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Lock is some tasks that wait for a mutex, and what could be holding them up.
type Lock struct {
	Waiters stacks.Tasks
	// Holder is the likeliest task outside the waiters, and Odds says how likely that is.
	Holder Holder
	Odds   Odds
	Cycle  Cycle
}

// Odds is how well the evidence supports a holder.
type Odds int

// An Unlikely holder stands in the way of proving that there is none, but is not worth naming.
const (
	NoHolder Odds = iota
	Unlikely
	Possible
	Likely
	Convincing
)

// line is the tasks that ask for a lock at one line, and who could hold it.
type line struct {
	waiters stacks.Tasks
	holders []Holder
}

func (s *Stacks) findLocks() {
	waiters := s.Unexplained.Doing(stacks.Locking).LargestFirst()
	if len(waiters) == 0 {
		return
	}
	others := s.indexNeighbours(s.Tasks.Where(func(g *stacks.Group) bool {
		return g.Activity != stacks.Locking && (g.Activity != stacks.Housekeeping || g.Depth() > 0)
	}))
	var held, unheld []line
	for _, same := range stacks.Partition(waiters, LockFrame) {
		if l := (line{same, s.holdersOf(same, others)}); len(l.holders) > 0 && l.holders[0].Nearness >= SameType {
			held = append(held, l)
		} else {
			unheld = append(unheld, l)
		}
	}
	held, unheld = s.followChains(held, unheld)
	s.addHeld(held)
	s.addUnheld(unheld)
	var explained stacks.Tasks
	for _, l := range s.Locks {
		if explained = append(explained, l.Waiters...); l.Odds >= Possible {
			explained = append(explained, l.Holder.Group)
		}
		if l.Odds == Convincing || l.Odds == Likely && !l.Cycle.Found() {
			s.link(l.Waiters, Mutex, l.Holder.Group)
		}
	}
	s.explain(explained)
}

// followChains gives a line the holder of another, if both wait for one
// address or a waiter at the other could be holding this one's lock.
func (s *Stacks) followChains(held, unheld []line) (chained, left []line) {
	const longestChain = 3
	for range longestChain {
		var explained stacks.Tasks
		holdersOf, holdersAt := map[*stacks.Group][]Holder{}, map[uint64][]Holder{}
		for _, l := range held {
			for _, g := range l.waiters {
				explained, holdersOf[g] = append(explained, g), l.holders
				for _, address := range g.Wants {
					holdersAt[address] = l.holders
				}
			}
		}
		index, before := s.indexNeighbours(explained), len(held)
		unheld = slices.DeleteFunc(unheld, func(l line) bool {
			var holders []Holder
			if locks := l.waiters[0].Wants; len(locks) > 0 {
				holders = holdersAt[locks[0]]
			}
			if near := index.nearest(LockFrame(l.waiters[0])); holders == nil && near.Nearness >= SameType {
				holders = holdersOf[near.Group]
			}
			if holders != nil {
				held = append(held, line{l.waiters, holders})
			}
			return holders != nil
		})
		if len(held) == before {
			break
		}
	}
	return held, unheld
}

// isContention reports whether a lock's holder is running, and the wait behind it may be over in a moment.
func (s *Stacks) isContention(l Lock) bool {
	// A convoy is more than a moment's worth. Threads are dearer than goroutines, so fewer make one.
	convoy, requests := 100, l.Waiters.With(stacks.Handler)
	if l.Holder.Nearness == Named {
		convoy, requests = 10, l.Waiters
	}
	return l.Holder.Activity == stacks.Computing && l.Waiters.Minutes() == 0 && requests.Count() < convoy && s.Unmoved(requests...) == 0
}

// addHeld makes one Lock of all the lines that have the same convincing holder.
func (s *Stacks) addHeld(lines []line) {
	var waiters stacks.Tasks
	holderOf := map[*stacks.Group]Holder{}
	for _, l := range lines {
		for _, g := range l.waiters {
			waiters, holderOf[g] = append(waiters, g), l.holders[0]
		}
	}
	for _, behind := range stacks.Partition(waiters, func(g *stacks.Group) *stacks.Group { return holderOf[g].Group }) {
		lock := Lock{Waiters: behind, Holder: holderOf[behind[0]], Odds: Convincing}
		// Where the waiters form a chain, the lock at its end was taken last.
		for _, g := range behind {
			if h := holderOf[g]; h.Nearness == lock.Holder.Nearness && h.Index(h.Frame) < h.Index(lock.Holder.Frame) {
				lock.Holder = h
			}
		}
		if s.isContention(lock) {
			continue
		}
		if lock.Holder.Nearness < PastTheLock {
			lock.Cycle = findCycle(behind)
		}
		s.Locks = append(s.Locks, lock)
	}
}

// addUnheld makes one Lock of the other lines, whose waiters may be holding each other up.
func (s *Stacks) addUnheld(lines []line) {
	var lock Lock
	var holders []Holder
	for _, l := range lines {
		lock.Waiters, holders = append(lock.Waiters, l.waiters...), append(holders, l.holders...)
	}
	// The JVM names the holders in a deadlock, so a few background threads with none are in a moment's contention.
	if len(lock.Waiters) == 0 || s.Tasks.Runtime() == stacks.JVM && lock.Waiters.Count() < 3 && lock.Waiters.Sum((*stacks.Group).Depth) == 0 && !s.Stuck(lock.Waiters...) {
		return
	}
	lock.Cycle = findCycle(lock.Waiters)
	// Where the waiters explain each other, only a task at work is a rival.
	holders = slices.DeleteFunc(byMerit(holders), func(h Holder) bool {
		return lock.Cycle.Found() && (h.Is(stacks.Main) || !Busy(h.Group)) || h.Is(stacks.Main) && Idle(h.Group) && h.Frame.Receiver() == ""
	})
	running := slices.ContainsFunc(holders, func(h Holder) bool { return h.Activity == stacks.Computing && !h.Is(stacks.Main) })
	if running && lock.Waiters.Minutes() == 0 && !lock.Cycle.isReentry() && s.Unmoved(lock.Waiters...) < lock.Waiters.Count() {
		return // It is a moment's contention.
	}
	if len(holders) > 0 {
		lock.Holder, lock.Odds = holders[0], oddsOf(holders[0], lock.Cycle)
	}
	if lock.Odds <= Unlikely && !lock.Cycle.Found() {
		if h, odds := s.farHolder(lock.Waiters); odds > lock.Odds {
			lock.Holder, lock.Odds = h, odds
		}
	}
	s.Locks = append(s.Locks, lock)
}

func oddsOf(h Holder, c Cycle) Odds {
	atWork := Busy(h.Group) && (!h.Is(stacks.Main) || h.Depth() > 1)
	inHelper := h.Depth() > 1 && h.Site().Receiver() == h.Frame.Receiver() && !namedForWaiting(h.Site())
	awaitsReply := h.Activity == stacks.Receiving && (!h.Is(stacks.Selects) || inHelper) && h.Frame.Receiver() != ""
	switch {
	case h.doubtful || !atWork && !awaitsReply:
		return Unlikely
	case c.firm || h.stranger || c.Found() && isTimerLoop(h.Group):
		return Possible
	}
	return Likely
}

// findUnseenLocks is for Python, whose dumps show a wait for a lock only as a wait at a line of the program's.
func (s *Stacks) findUnseenLocks() {
	waiting := s.Unexplained.Doing(stacks.Unknown).With(stacks.Handler)
	if waiting.Runtime() != stacks.Python {
		return
	}
	for _, same := range waiting.BySite() {
		if h, odds := s.farHolder(same); odds == Likely && h.AtWork() {
			s.link(same, LikelyLock, h.Group)
		}
	}
}
