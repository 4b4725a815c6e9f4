package facts

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Nearness is how close a task is to the code that waits. Nothing in Go's dumps
// marks the holder of a lock, so it is sought by this.
type Nearness int

// The degrees of nearness. PastTheLock is further on in the very function that waits, and Named is the holder that the runtime prints.
const (
	Unrelated Nearness = iota
	SamePackage
	SameType
	PastTheLock
	Named
)

// Holder is a group that could be holding what another waits for.
type Holder struct {
	*stacks.Group
	// Frame is the one that is near the waiting code.
	Frame    stacks.Frame
	Nearness Nearness
	// doubtful is set for a crowd, for an idle task that has moved, and for one that may be waiting for the waiters.
	doubtful bool
	// stranger is set for a task in the background that has nothing to do with the type whose lock is wanted.
	stranger bool
}

// Place is the code to read first: the program's that took the lock or runs under it, or else the dependency's that took it.
func (h Holder) Place() stacks.Frame {
	site, taken := h.Site(), h.Index(h.Frame)
	if h.Frame.Own() {
		return h.Frame
	}
	if h.Nearness > SamePackage && (!site.Own() || h.Index(site) > taken) {
		for _, f := range h.Frames[max(0, taken):] {
			if !f.Library() {
				return *f
			}
		}
	}
	return site
}

// neighbours indexes groups by the functions, types and packages on their stacks.
type neighbours struct {
	byFunction, byType, byPackage map[string][]Holder
}

// maxNeighbours keeps the search linear in a dump with very many stacks.
const maxNeighbours = 48

func (s *Stacks) indexNeighbours(tasks stacks.Tasks) neighbours {
	n := neighbours{map[string][]Holder{}, map[string][]Holder{}, map[string][]Holder{}}
	enter := func(index map[string][]Holder, key string, h Holder) {
		if list := index[key]; key != "" && len(list) < maxNeighbours && (len(list) == 0 || list[len(list)-1].Group != h.Group) {
			index[key] = append(list, h)
		}
	}
	// Holders are few and busy, so those get the places.
	tasks = slices.SortedStableFunc(slices.Values(tasks), func(a, b *stacks.Group) int { return a.Count - b.Count })
	for _, g := range append(tasks.Where(Busy), tasks.Where(func(g *stacks.Group) bool { return !Busy(g) })...) {
		frames := g.Frames
		if len(frames) == 0 {
			frames = []*stacks.Frame{&g.CreatedBy}
		}
		// A handler with a timeout runs in a task of its own, and holds what its request's task had taken.
		if g.Is(stacks.Handler) && !g.Is(stacks.InRequest) && len(g.Parents) > 0 {
			if parent := s.parent(g.Parents[0]); parent != nil && parent.Is(stacks.InRequest) && !parent.Is(stacks.Handler) {
				frames = slices.Concat(frames, parent.Frames)
			}
		}
		for _, f := range frames {
			if f.Origin != stacks.Internal {
				enter(n.byFunction, f.Source(), Holder{Group: g, Frame: *f, Nearness: PastTheLock})
				enter(n.byType, f.Receiver(), Holder{Group: g, Frame: *f, Nearness: SameType})
				enter(n.byPackage, f.Package(), Holder{Group: g, Frame: *f, Nearness: SamePackage})
			}
		}
	}
	return n
}

// near yields the groups that are near a waiting frame, the nearest first.
func (n neighbours) near(waiting stacks.Frame) iter.Seq[Holder] {
	return func(yield func(Holder) bool) {
		for _, h := range n.byFunction[waiting.Source()] {
			if h.isPast(waiting) && !yield(h) {
				return
			}
		}
		for _, h := range slices.Concat(n.byType[waiting.Receiver()], n.byPackage[waiting.Package()]) {
			if h.Frame.Source() != waiting.Source() && !yield(h) {
				return
			}
		}
		// These are at an earlier line, where they may have taken the same lock.
		for _, h := range n.byFunction[waiting.Source()] {
			if h.Nearness = SamePackage; !h.isPast(waiting) && !yield(h) {
				return
			}
		}
	}
}

// nearest returns the first of near, or an unrelated holder.
func (n neighbours) nearest(waiting stacks.Frame) Holder {
	for h := range n.near(waiting) {
		return h
	}
	return Holder{}
}

// isPast also holds on the line of the wait itself, for one that has just been let through or is inside a Once.
func (h Holder) isPast(waiting stacks.Frame) bool {
	return h.Frame.Line > waiting.Line || h.Frame.Line == waiting.Line && (h.Activity == stacks.Computing || h.Is(stacks.InOnce))
}

// lockFrames returns the stack from the function that asks for the lock
// outwards. A wrapper that only takes the lock for its caller is passed over.
func lockFrames(g *stacks.Group) []*stacks.Frame {
	i := slices.IndexFunc(g.Frames, func(f *stacks.Frame) bool {
		name := strings.ToLower(f.Func[strings.LastIndexByte(f.Func, '.')+1:])
		return f.Origin != stacks.Internal && name != "lock" && name != "rlock"
	})
	if i < 0 {
		return []*stacks.Frame{new(g.Site())}
	}
	return g.Frames[i:]
}

// LockFrame is the function in which a group asks for its lock.
func LockFrame(g *stacks.Group) stacks.Frame { return *lockFrames(g)[0] }

// holdersOf returns who could hold the lock that the waiters ask for at one
// line: the best of each kind, the likeliest first.
func (s *Stacks) holdersOf(waiters stacks.Tasks, n neighbours) []Holder {
	if len(waiters.With(stacks.Leaked)) > 0 {
		return nil
	}
	frame, minutes, stayed, locks := LockFrame(waiters[0]), waiters.Minutes(), s.Unmoved(waiters...) > 0, 1
	for _, g := range waiters {
		locks = max(locks, len(g.Wants))
	}
	shared := len(waiters.With(stacks.WantsSharedLock)) > 0
	parents, workers := waiters.Parents(), len(waiters.With(stacks.Handler)) == 0
	var best [8]Holder
	for h := range n.near(frame) {
		busy, computing := Busy(h.Group), h.Activity == stacks.Computing
		// What has moved while the waiters have not is less likely to hold them.
		moved := h.Minutes < minutes || stayed && h.Activity != stacks.Sleeping && s.Unmoved(h.Group) == 0
		// A mutex has one holder, so a crowd is outside it.
		crowd := !shared && h.Count > locks && !computing
		// A type's lock is seldom taken by an idle loop that is not that type's.
		stranger := h.Nearness == SamePackage && h.Frame.Source() != frame.Source() && (moved || frame.Receiver() != "")
		awaitsWaiters := h.Parked() && (workers && h.Is(stacks.Handler) || slices.ContainsFunc(h.IDs, func(id int64) bool { return parents[id] && !h.Is(stacks.Main) }))
		h.stranger = stranger && !h.Is(stacks.Handler) && h.Activity == stacks.Sleeping
		switch {
		case h.Nearness == PastTheLock && !crowd:
		case !busy && (crowd || stranger), h.Activity == stacks.Housekeeping && h.State != "running":
			continue
		case busy && awaitsWaiters:
			h.Nearness, h.doubtful = SamePackage, true
		case crowd, !busy, h.Is(stacks.Main), moved && !computing, isTimerLoop(h.Group):
			h.Nearness, h.doubtful = SamePackage, crowd || moved && !busy
		}
		if kind := bits(busy, h.Is(stacks.Main), computing); best[kind].Group == nil || h.merit() > best[kind].merit() {
			best[kind] = h
		}
	}
	return byMerit(slices.DeleteFunc(best[:], func(h Holder) bool { return h.Group == nil }))
}

// farHolder looks beyond the lock's own code, as for an exported lock, for a lone task that has been in a slow wait as long as the waiters.
func (s *Stacks) farHolder(waiters stacks.Tasks) (Holder, Odds) {
	minutes, stayed := waiters.Minutes(), s.Unmoved(waiters...) > 0
	candidates := s.Tasks.Lacking(stacks.Main).Where(func(g *stacks.Group) bool {
		awaitsReply := g.Activity == stacks.Receiving && !g.Is(stacks.Selects) && g.Depth() > 1 && g.Call() == nil
		slow := isBrief(g) && g.Activity != stacks.Locking || awaitsReply
		return slow && g.Count == 1 && g.Minutes >= minutes && (!stayed || s.Unmoved(g) > 0)
	})
	if len(candidates) == 0 || len(waiters.With(stacks.Leaked)) > 0 {
		return Holder{}, NoHolder
	}
	// The waiters began to gather when the holder stopped, so its wait is hardly longer.
	best := slices.MinFunc(candidates, func(a, b *stacks.Group) int { return cmp.Or(a.Minutes-b.Minutes, bits(Idle(a))-bits(Idle(b))) })
	h := Holder{Group: best, Frame: best.Site()}
	if minutes > 0 && best.Minutes <= minutes+1 || minutes == 0 && Busy(best) && len(candidates.Where(Busy)) == 1 {
		return h, Likely
	}
	return h, Possible
}

func byMerit(holders []Holder) []Holder {
	return slices.SortedStableFunc(slices.Values(holders), func(a, b Holder) int { return b.merit() - a.merit() })
}

// isTimerLoop matches a background task that sleeps between its rounds.
func isTimerLoop(g *stacks.Group) bool {
	return g.Activity == stacks.Sleeping && !g.Is(stacks.Handler) && g.Depth() <= 1
}

// merit orders holders: by nearness, and then those in a slow wait of their own.
func (h Holder) merit() int {
	return int(h.Nearness)<<6 + bits(!h.doubtful, !h.Is(stacks.Main), Busy(h.Group), !isTimerLoop(h.Group), h.Activity != stacks.Computing, h.Count == 1)
}

// bits reads truths as a binary number, so that the first counts for most.
func bits(truths ...bool) (n int) {
	for _, truth := range truths {
		if n <<= 1; truth {
			n++
		}
	}
	return n
}
