package facts

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Crowd is the tasks that do one thing at one line of the program.
type Crowd struct {
	stacks.Tasks
	// Rank says how far it stands out. From Notable on it is worth a suspect.
	Rank float64
}

// Notable is the rank that takes more than one sign, or else very many tasks.
const Notable = 40

// setting is what a crowd is compared with.
type setting struct {
	total, sockets int
	// working has the crews of which some member is at work.
	working map[string]bool
}

// rankCrowds ranks every task of the dump, the highest first.
func (s *Stacks) rankCrowds() {
	all := setting{total: s.Tasks.Count(), sockets: s.Tasks.Where(onSocket).Count(), working: map[string]bool{}}
	for _, g := range s.Tasks.AtWork().Where(Busy) {
		all.working[crew(g)] = true
	}
	for _, same := range s.Tasks.ByLine() {
		s.Crowds = append(s.Crowds, Crowd{same, s.rank(same, all)})
	}
	slices.SortStableFunc(s.Crowds, func(a, b Crowd) int { return cmp.Compare(b.Rank, a.Rank) })
}

// A pool of up to largestPool workers is taken for a choice, and a greater one for a pile.
const largestPool = 1024

// rank adds up the signs.
func (s *Stacks) rank(same stacks.Tasks, all setting) float64 {
	g, n := same[0], same.Count()
	counts, gain := s.Growth(same...)
	brief, aged := isBrief(g), same.Minutes() > 0
	rank := 10*math.Log10(float64(n)) + 30*float64(n)/float64(max(all.total, 10))
	for _, sign := range []struct {
		seen   bool
		points float64
	}{
		{gain >= 5 && s.Accumulates(same, counts), 25},
		{s.Abandoned(same), 20},
		{brief && aged, 40},
		{brief && !aged && g.Activity != stacks.Locking && (g.Is(stacks.Handler) || !g.Is(stacks.Produces)) && s.Unmoved(same...) > 0, 20},
		// Somebody has picked these few out of a dump.
		{brief && !s.Whole && len(s.Tasks) < 10, 25},
		{brief && !g.AtWork(), 15},

		{Idle(g), -15},
		{Idle(g) && all.working[crew(g)], -15},
		{g.Activity == stacks.Housekeeping, -20},
		{IsStream(g) || g.Is(stacks.WatchesClient|stacks.KeepsConnection), -45},
		{s.Moving(same), -25},
		// A server has a task or two for each connection.
		{!brief && !g.Is(stacks.Handler) && n <= 2*all.sockets, -15},
		{n >= 3 && gain == 0 && n <= largestPool && startedTogether(same), -15},
	} {
		if sign.seen {
			rank += sign.points
		}
	}
	return rank
}

// isBrief reports whether a task is in a wait that should not last.
func isBrief(g *stacks.Group) bool {
	switch g.Activity {
	case stacks.Housekeeping, stacks.Computing, stacks.HoldingBody:
		return false
	case stacks.Sending, stacks.Locking, stacks.Acquiring, stacks.Draining:
		return true
	case stacks.Querying:
		return g.Is(stacks.UsesConnection | stacks.Handler)
	case stacks.RoundTrip:
		return !g.Is(stacks.ReadsBody) || g.Is(stacks.Handler) && !IsStream(g)
	}
	return g.Is(stacks.WantsSlot|stacks.Produces) || g.Is(stacks.Handler) && !IsStream(g) && !g.Is(stacks.Selects) || isClosing(g)
}

func onSocket(g *stacks.Group) bool {
	return (g.Activity == stacks.InputOutput || g.State == "IO wait") && !g.Is(stacks.KeepsConnection)
}

// isClosing goes by the names that every language gives to the call that ends something.
func isClosing(g *stacks.Group) bool {
	return slices.ContainsFunc(innermost(g, func(f *stacks.Frame) bool { return !f.Library() }), func(f *stacks.Frame) bool {
		name := f.Func[strings.LastIndexByte(f.Func, '.')+1:]
		return strings.EqualFold(name, "close") || strings.EqualFold(name, "stop") || strings.EqualFold(name, "shutdown")
	})
}

// waitingWords are in the names of most functions whose job is to wait for the next event.
var waitingWords = []string{"stream", "watch", "subscri", "event", "poll", "listen", "recv", "receive", "next", "follow", "tail", "socket", "pump", "loop", "serve", "run", "work", "sse"}

func namedForWaiting(f stacks.Frame) bool {
	name := strings.ToLower(strings.TrimPrefix(f.Func, f.Package()))
	return slices.ContainsFunc(waitingWords, func(word string) bool { return strings.Contains(name, word) })
}

// IsStream reports whether a handler looks to be waiting, rightly, for its client's next event. The wait is then in a
// streaming library, in the handler's own body, or in a helper that is named for it. That lowers a rank, and proves nothing.
func IsStream(g *stacks.Group) bool {
	if !g.Is(stacks.Handler) || g.Activity != stacks.InputOutput && !g.Is(stacks.Selects) {
		return false
	}
	site := slices.IndexFunc(g.Frames, func(f *stacks.Frame) bool { return !f.Library() })
	if g.Is(stacks.Streams) || site < 0 || site == len(g.Frames)-1 {
		return true
	}
	inBody := g.Runtime == stacks.Go && g.Frames[site+1].Origin != g.Frames[site].Origin
	return !g.Is(stacks.WantsSlot) && (inBody || namedForWaiting(*g.Frames[site]))
}

// Accumulates reports whether growth from these counts is more than load: those that were there before still are.
func (s *Stacks) Accumulates(tasks stacks.Tasks, counts []int) bool {
	before := counts[len(counts)-2]
	return (counts[0] > 0 || len(counts) > 2) && (s.Previous == nil || tasks[0].Activity == stacks.Sleeping || 10*s.Unmoved(tasks...) >= 9*before)
}

// Abandoned reports whether most of the tasks have outlived the requests, tasks or executors that they were started for.
func (s *Stacks) Abandoned(tasks stacks.Tasks) bool {
	const several, executors = 3, 50
	if tasks.Count() < several || tasks[0].Is(stacks.Handler) || onSocket(tasks[0]) {
		return false
	}
	if tasks[0].Pool != "" {
		return len(stacks.Partition(tasks, func(g *stacks.Group) string { return g.Pool })) >= executors
	}
	return 2*s.Orphans(tasks) > tasks.Count() && (len(tasks.Parents()) >= several || s.parent(tasks[0].Parents[0]) != nil)
}

// startedTogether reports whether the tasks have ids as close as those of a pool's workers.
func startedTogether(tasks stacks.Tasks) bool {
	lowest, highest := int64(math.MaxInt64), int64(0)
	for _, g := range tasks {
		for _, id := range g.IDs {
			lowest, highest = min(lowest, id), max(highest, id)
		}
	}
	const slack = 64 // Go hands each processor a batch of ids.
	return highest > 0 && !tasks[0].Is(stacks.Handler) && len(tasks.Parents()) == 1 && highest-lowest <= 2*int64(tasks.Count())+slack
}
