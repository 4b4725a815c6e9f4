package suspects

import (
	"iter"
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
	// doubtful is set for a crowd, and for an idle goroutine that has moved.
	doubtful bool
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
			enter(n.byFunction, f.Func, candidate{member: m, frame: f, nearness: pastTheLock})
			enter(n.byType, receiverOf(f.Func), candidate{member: m, frame: f, nearness: sameType})
			enter(n.byPackage, packageOf(f.Func), candidate{member: m, frame: f, nearness: samePackage})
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

// near yields the groups that are near a waiting frame, the nearest first.
func (n neighbours) near(waiting stacks.Frame) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		for _, c := range n.byFunction[waiting.Func] {
			if c.isPast(waiting) && !yield(c) {
				return
			}
		}
		for _, list := range [][]candidate{n.byType[receiverOf(waiting.Func)], n.byPackage[packageOf(waiting.Func)]} {
			for _, c := range list {
				if c.frame.Func != waiting.Func && !yield(c) {
					return
				}
			}
		}
		// These are at an earlier line, where they may have taken the same lock.
		for _, c := range n.byFunction[waiting.Func] {
			if c.nearness = samePackage; !c.isPast(waiting) && !yield(c) {
				return
			}
		}
	}
}

// nearest returns the first of near, or an unrelated candidate.
func (n neighbours) nearest(waiting stacks.Frame) candidate {
	for c := range n.near(waiting) {
		return c
	}
	return candidate{}
}

// isPast also holds on the line of the wait itself, for one that has just been
// let through or is inside a Once.
func (c candidate) isPast(waiting stacks.Frame) bool {
	return c.frame.Line > waiting.Line || c.frame.Line == waiting.Line && (c.activity == stacks.Computing || c.calls("sync.(*Once)."))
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
// lock frame, ask for: the best candidate of each kind, the likeliest first.
func (n neighbours) holdersOf(waiters []*member) []candidate {
	w := wait{frame: byLockFrame(waiters[0]), locks: 1, minutes: minutes(waiters), stayed: unmoved(waiters) > 0}
	for _, m := range waiters {
		w.locks = max(w.locks, len(m.Locks))
		w.shared = w.shared || m.calls("sync.(*RWMutex).")
	}
	var best [8]candidate
	for c := range n.near(w.frame) {
		kind := rank(c.busy())<<2 + rank(c.main)<<1 + rank(c.activity == stacks.Computing)
		if c = w.weigh(c); c.nearness != unrelated && (best[kind].member == nil || c.merit() > best[kind].merit()) {
			best[kind] = c
		}
	}
	found := slices.DeleteFunc(best[:], func(c candidate) bool { return c.member == nil })
	slices.SortStableFunc(found, byMerit)
	return slices.Clone(found)
}

// wait is what is known of the goroutines that ask for a lock at one line.
type wait struct {
	frame          stacks.Frame
	locks, minutes int
	stayed, shared bool
}

// weigh lowers the nearness of a candidate that is unlikely to be the holder.
func (w wait) weigh(c candidate) candidate {
	// What has moved while the waiters have not is less likely to hold them.
	moved := c.Minutes < w.minutes || w.stayed && c.unmoved == 0 && c.activity != stacks.Sleeping
	// A mutex has one holder, so a crowd is outside it.
	crowd := !w.shared && c.Count > w.locks && c.activity != stacks.Computing
	// A type's lock is seldom taken by an idle loop that is not that type's.
	stranger := c.nearness == samePackage && c.frame.Func != w.frame.Func && (moved || receiverOf(w.frame.Func) != "")
	switch {
	case c.nearness == pastTheLock && !crowd:
	case !c.busy() && (crowd || stranger), c.activity == stacks.Housekeeping && c.State != "running":
		c.nearness = unrelated
	case crowd, !c.busy(), c.main, moved && c.activity != stacks.Computing, c.isTimerLoop():
		c.nearness, c.doubtful = samePackage, crowd || moved && !c.busy()
	}
	return c
}

func byMerit(a, b candidate) int { return b.merit() - a.merit() }

// isTimerLoop matches a background goroutine that sleeps between its rounds.
func (m *member) isTimerLoop() bool {
	return m.activity == stacks.Sleeping && !m.handling && m.depth <= 1
}

// merit orders candidates: by nearness, then those in a slow wait of their own.
func (c candidate) merit() int {
	return int(c.nearness)<<6 + rank(!c.doubtful)<<5 + rank(!c.main)<<4 + rank(c.busy())<<3 + rank(!c.isTimerLoop())<<2 +
		rank(c.activity != stacks.Computing)<<1 + rank(c.Count == 1)
}
