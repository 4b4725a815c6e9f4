package suspects

import (
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Nothing in a dump marks the holder of a lock, so it is sought by nearness to
// the code that waits.
type nearness int

const (
	unrelated nearness = iota
	samePackage
	sameType
	pastTheLock // further on in the very function that takes the lock
)

// candidate is a group that could be holding what another waits for.
type candidate struct {
	*member
	frame    stacks.Frame
	nearness nearness
}

// neighbours indexes groups by the functions, types and packages on their stacks.
type neighbours struct {
	byFunction, byType, byPackage map[string][]candidate
}

// maxNeighbours keeps the search linear in a dump with very many stacks.
const maxNeighbours = 48

func indexNeighbours(members []*member) neighbours {
	n := neighbours{map[string][]candidate{}, map[string][]candidate{}, map[string][]candidate{}}
	// Holders are few and busy, so those get the places.
	members = slices.Clone(members)
	slices.SortStableFunc(members, func(a, b *member) int {
		if a.busy() != b.busy() {
			return rank(b.busy()) - rank(a.busy())
		}
		return a.Count - b.Count
	})
	for _, m := range members {
		frames := m.Frames
		if len(frames) == 0 {
			frames = []stacks.Frame{m.CreatedBy}
		}
		for _, f := range frames {
			if isPlumbing(f) {
				continue
			}
			enter(n.byFunction, f.Func, candidate{m, f, pastTheLock})
			enter(n.byType, receiverOf(f.Func), candidate{m, f, sameType})
			enter(n.byPackage, packageOf(f.Func), candidate{m, f, samePackage})
		}
	}
	return n
}

func enter(index map[string][]candidate, key string, c candidate) {
	list := index[key]
	if key != "" && len(list) < maxNeighbours && (len(list) == 0 || list[len(list)-1].member != c.member) {
		index[key] = append(list, c)
	}
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}

// near returns the groups that are near a waiting frame, the nearest first.
func (n neighbours) near(waiting stacks.Frame) []candidate {
	var found []candidate
	for _, c := range n.byFunction[waiting.Func] {
		// One that runs on the line of the wait has just been let through.
		if c.frame.Line > waiting.Line || c.frame.Line == waiting.Line && c.activity == stacks.Computing {
			found = append(found, c)
		}
	}
	for _, c := range slices.Concat(n.byType[receiverOf(waiting.Func)], n.byPackage[packageOf(waiting.Func)]) {
		if c.frame.Func != waiting.Func { // it has not come to the wait yet, or is listed above
			found = append(found, c)
		}
	}
	return found
}

// isPlumbing matches the frames through which every wait passes.
func isPlumbing(f stacks.Frame) bool {
	return strings.HasPrefix(f.Func, "runtime.") || strings.HasPrefix(f.Func, "sync.") || strings.HasPrefix(f.Func, "internal/") || isWrapper(f)
}

// lockFrames returns the stack from the function that asks for the lock
// outwards. A wrapper that only takes the lock for its caller is passed over.
func (m *member) lockFrames() []stacks.Frame {
	i := slices.IndexFunc(m.Frames, func(f stacks.Frame) bool {
		name := strings.ToLower(f.Func[strings.LastIndexByte(f.Func, '.')+1:])
		return !isPlumbing(f) && name != "lock" && name != "rlock"
	})
	if i < 0 {
		return []stacks.Frame{m.site}
	}
	return m.Frames[i:]
}

func byLockFrame(m *member) stacks.Frame { return m.lockFrames()[0] }

// holdersOf returns who could hold the lock that the waiters, who share a
// lock frame, ask for. The likeliest is first.
func (n neighbours) holdersOf(waiters []*member) []candidate {
	locks, shared := 1, false
	for _, w := range waiters {
		locks = max(locks, len(w.Locks))
		shared = shared || w.calls("sync.(*RWMutex).")
	}
	wanted, waited, stayed := byLockFrame(waiters[0]), minutes(waiters), unmoved(waiters) > 0
	var found []candidate
	for _, c := range n.near(wanted) {
		// What has moved while the waiters have not is less likely to hold them.
		moved := c.Minutes < waited || stayed && c.unmoved == 0 && c.activity != stacks.Sleeping
		// A mutex has one holder, so a crowd is outside it.
		crowd := !shared && c.Count > locks && c.activity != stacks.Computing
		// A type's lock is seldom taken by an idle loop that is not that type's.
		stranger := c.nearness == samePackage && receiverOf(wanted.Func) != "" && !slices.ContainsFunc(c.own, func(f stacks.Frame) bool {
			return receiverOf(f.Func) == receiverOf(wanted.Func)
		})
		switch {
		case c.nearness == pastTheLock && !crowd:
		case !c.busy() && (moved || crowd || stranger), c.activity == stacks.Housekeeping && c.State != "running":
			continue
		case crowd, !c.busy(), c.main, moved && c.activity != stacks.Computing, c.isTimerLoop():
			c.nearness = samePackage
		}
		found = append(found, c)
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return b.merit() - a.merit() })
	return found
}

// isTimerLoop matches a background goroutine that sleeps between its rounds.
func (m *member) isTimerLoop() bool {
	return m.activity == stacks.Sleeping && !m.handling && len(m.own) <= 1
}

// merit orders candidates: by nearness, then those in a slow wait of their own.
func (c candidate) merit() int {
	return int(c.nearness)<<5 + rank(!c.main)<<4 + rank(c.busy())<<3 + rank(!c.isTimerLoop())<<2 +
		rank(c.activity != stacks.Computing)<<1 + rank(c.Count == 1)
}
