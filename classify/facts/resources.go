package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// Resource is one kind of thing that a request may take.
type Resource struct {
	// Noun is counted, and State follows it.
	Noun, State string
	// Unpooled marks what no pool holds, so that any number of them is too many.
	Unpooled bool
	// Kept counts, for each round, the things that the service had then, had
	// not had at rest, and still has at the end. It is nil if a sample is missing.
	Kept  []int
	Grows bool
	// Slows is set in place of Grows for growth that has fallen off, as that of a pool does near its size.
	Slows bool
	// First and Last are the samples at rest and at the end.
	First, Last *evidence.Observation
	// Tasks are those that were kept.
	Tasks stacks.Tasks
	// Groups has those of them that grow, line by line and the largest first, or else all as one.
	Groups []stacks.Tasks

	// totals counts, for each round, all that the service had then.
	totals []int
	// load is set if Last is from a process with another load than the rounds'.
	load int
	// names are those of the files that were kept.
	names []string
}

// Count is how many were kept in the end.
func (r *Resource) Count() int { return r.Kept[len(r.Kept)-1] }

func (r *Resource) String() string { return evidence.Plural(r.Count(), r.Noun) + r.State }

// Flat reports whether the resource was seen, and does not grow.
func (r *Resource) Flat() bool { return r.Kept != nil && !r.Grows }

func (r *Resource) gainedSince(round int) bool { return r.totals[len(r.totals)-1] > r.totals[round] }

func (u *Usage) trackResources() {
	if !u.compareTasks() {
		u.trackTasks()
	}
	u.Transactions = u.trackSessions(Resource{Noun: "session", State: " idle in transaction", Unpooled: true}, "idle in transaction")
	u.Sessions = u.trackSessions(Resource{Noun: "database session"}, "")
	u.OpenFiles = u.trackDescriptors(Resource{Noun: "file", State: " open"}, evidence.FileDescriptor, evidence.PipeDescriptor, evidence.OtherDescriptor)
	u.Sockets = u.trackDescriptors(Resource{Noun: "socket"}, evidence.SocketDescriptor)
	u.Files = track(u, Resource{Noun: "temporary file"}, func(r Round) *evidence.Observation { return r.Files }, func(o *evidence.Observation) []string { return o.Files.Names })
	open := map[string]bool{}
	for _, d := range cmp.Or(u.OpenFiles.Last, &evidence.Observation{Descriptors: &evidence.Descriptors{}}).Descriptors.List {
		open[d.Name] = true
	}
	u.ClosedFiles = track(u, Resource{Noun: "temporary file"}, func(r Round) *evidence.Observation { return r.Files.If(r.Descriptors != nil) }, func(o *evidence.Observation) []string {
		return slices.DeleteFunc(slices.Clone(o.Files.Names), func(name string) bool { return open["$TMPDIR/"+name] })
	})
	u.nameFiles()
	u.trackProcesses()
	// Each needs a symptom too, in the promises' function leaks.
	u.Resources = []*Resource{
		u.Handlers, u.Producers, u.Transactions, u.Bodies, u.Children, u.Unreaped, u.OpenFiles, u.ClosedFiles, u.OtherTasks, u.Threads, u.Sessions, u.Sockets,
	}
}

// nameFiles notes the names of the files that were not there at rest.
func (u *Usage) nameFiles() {
	if r := u.OpenFiles; r.Kept != nil {
		for _, d := range r.Last.Descriptors.List {
			if d.Kind == evidence.FileDescriptor && !slices.Contains(r.First.Descriptors.List, d) {
				r.names = append(r.names, strings.TrimSuffix(d.Name, " (deleted)"))
			}
		}
	}
	if r := u.ClosedFiles; r.Kept != nil {
		for _, name := range r.Last.Files.Names {
			if !slices.Contains(r.First.Files.Names, name) {
				r.names = append(r.names, "$TMPDIR/"+name)
			}
		}
	}
}

// track follows things by identity, so that what is merely slow to go does not count.
func track[T comparable](u *Usage, r Resource, sample func(Round) *evidence.Observation, list func(*evidence.Observation) []T) *Resource {
	r.First, r.Last = sample(u.Rounds[0]), sample(u.Final())
	if slices.ContainsFunc(u.Rounds, func(r Round) bool { return sample(r) == nil }) {
		return &r
	}
	lasting := map[T]bool{}
	for _, thing := range list(r.Last) {
		lasting[thing] = true
	}
	for _, thing := range list(r.First) {
		delete(lasting, thing)
	}
	for _, round := range u.Rounds {
		had := slices.Clone(list(sample(round)))
		r.totals, r.Kept = append(r.totals, len(had)), append(r.Kept, len(slices.DeleteFunc(had, func(thing T) bool { return !lasting[thing] })))
	}
	// A cache that replaces what it holds has nothing more than before, however new it all is.
	r.Grows = u.grows(r) && (u.spans == nil || u.Refused() || r.gainedSince(u.spans[len(u.spans)-2]))
	if r.Grows && u.slows(r) {
		r.Grows, r.Slows = false, true
	}
	return &r
}

// slows reports whether the last two batches kept less than one thing in ten
// requests, and at less than half the earlier rate. A leak keeps its rate.
func (u *Usage) slows(r Resource) bool {
	if r.Unpooled || u.spans == nil || u.Refused() {
		return false
	}
	split := u.spans[len(u.spans)-3]
	early, count := float64(r.Kept[split]), float64(u.Rounds[split].Count)
	rate := (float64(r.Count()) - early) / (float64(u.Final().Count) - count)
	return rate < 0.1 && rate < early/count/2
}

// grows reports growth through the last batches or rounds or, where rounds came to be
// refused, one thing kept for each round that was served.
func (u *Usage) grows(r Resource) bool {
	n, kept := len(r.Kept)-1, r.Kept
	switch last := len(u.spans) - 1; {
	case u.Refused():
		// What the first request alone added, such as a library that it loaded, is no leak.
		count := u.Final().Count
		return kept[u.Served] >= count && kept[u.Served]-kept[min(1, u.Served)] >= count-1 || r.Unpooled && kept[u.Served] > 2
	case last > 0:
		before, then := kept[u.spans[last-2]], kept[u.spans[last-1]]
		return kept[n] > then && (then > before || r.Unpooled && kept[n] > then+1)
	case r.Unpooled && u.PoolsRuledOut() && kept[n] > kept[n/2] && kept[n/2] > kept[1]:
		return true // It comes with only some requests, but does not stop coming.
	}
	stride := max(1, n/8)
	return kept[n] > kept[n-stride] && kept[n-stride] > kept[n-2*stride] && kept[n-2*stride] > kept[n-3*stride]
}

// MayGrow reports growth that a few rounds cannot judge: it is steady but a pool
// could explain it, or it comes only with some requests.
func (u *Usage) MayGrow(r *Resource) bool {
	n, kept := len(r.Kept)-1, r.Kept
	switch {
	case n < 0 || u.Refused():
		return false
	case u.fillsPools > 0:
		calm := u.calmSince()
		return (!u.PoolsRuledOut() || calm < n-1) && kept[n] > kept[calm] && r.gainedSince(calm) && !u.spare(r)
	case u.PoolsRuledOut():
		return false
	case r.Unpooled:
		return kept[n] > kept[1]
	}
	filledUp := kept[n] == kept[n-1] && kept[n-2] > kept[n-3]
	return kept[n-2] > kept[1] && kept[n] > kept[n-2] && !filledUp
}

// calmSince is the latest round that enough requests followed for a rare leak to show, or else the first.
func (u *Usage) calmSince() int {
	i := len(u.Rounds) - 1
	for i > 1 && u.Final().Count-u.Rounds[i].Count < evidence.CalmRequests {
		i--
	}
	return i
}

func (u *Usage) trackDescriptors(r Resource, kinds ...evidence.DescriptorKind) *Resource {
	return track(u, r, func(r Round) *evidence.Observation { return r.Descriptors }, func(o *evidence.Observation) (list []evidence.Descriptor) {
		for _, open := range o.Descriptors.List {
			if open.Name = strings.TrimSuffix(open.Name, " (deleted)"); slices.Contains(kinds, open.Kind) {
				list = append(list, open)
			}
		}
		return list
	})
}

// trackSessions follows sessions that stay in one state. One that has moved on was not abandoned.
func (u *Usage) trackSessions(r Resource, state string) *Resource {
	return track(u, r, func(r Round) *evidence.Observation { return r.Sessions }, func(o *evidence.Observation) (list []evidence.Session) {
		for _, s := range o.Sessions.List {
			if strings.HasPrefix(s.State, state) {
				list = append(list, evidence.Session{PID: s.PID, State: s.State})
			}
		}
		return list
	})
}

// trackProcesses counts threads only where no leaked task accounts for them. They have no identity but their number.
func (u *Usage) trackProcesses() {
	sample := func(r Round) *evidence.Observation { return r.Processes }
	children := func(r Resource) *Resource {
		return track(u, r, sample, func(o *evidence.Observation) (pids []int) {
			for _, p := range o.Processes.List {
				if p.Unreaped == r.Unpooled {
					pids = append(pids, p.PID)
				}
			}
			return pids
		})
	}
	u.Children, u.Unreaped = children(Resource{Noun: "child process"}), children(Resource{Noun: "child process", State: " ended and not reaped", Unpooled: true})
	// Go adds threads at will, and a leaked one has a goroutine. Other runtimes have threads that their stacks do not show.
	inStacks := u.Handlers.Kept != nil && tasksOf(u.Handlers.Last).Runtime() == stacks.Go || slices.ContainsFunc([]*Resource{u.Handlers, u.Producers, u.OtherTasks}, u.Leaks)
	u.Threads = track(u, Resource{Noun: "thread"}, func(r Round) *evidence.Observation { return r.Processes.If(!inStacks) }, func(o *evidence.Observation) (numbers []int) {
		for n := range min(o.Processes.Threads(), maxThreads) {
			numbers = append(numbers, n)
		}
		return numbers
	})
	if t := u.Threads; t.Kept != nil && u.spare(t) {
		t.Grows, t.Slows = false, false
	}
}

// spare reports threads that are few enough to be the runtime's, which adds one now and then and keeps it.
func (u *Usage) spare(r *Resource) bool {
	return r == u.Threads && r.Count() <= max(spareThreads, u.Final().Count/u.perSpareThread)
}

const spareThreads = 8

// maxThreads is beyond any real process, and bounds the work on a damaged bundle.
const maxThreads = 1 << 17

// trackTasks counts a task as what it is at the end: on its way there it may be anywhere.
func (u *Usage) trackTasks() {
	var left stacks.Tasks
	rest, last := u.Rounds[0].Stacks, u.Final().Stacks
	sinceRest := func(o *evidence.Observation) stacks.Tasks {
		return o.Stacks.Dump.Tasks.Active().Without(rest.Stacks.Dump.Tasks.Active().Without(stacks.Busy(rest.Stacks.Dump, o.Stacks.Dump)))
	}
	if rest != nil && last != nil {
		left = sinceRest(last)
	}
	count := func(r Resource) *Resource {
		return track(u, r, func(r Round) *evidence.Observation { return r.Stacks }, func(o *evidence.Observation) (ids []int64) {
			for _, g := range sinceRest(o).AlsoIn(r.Tasks) {
				ids = append(ids, g.IDs...)
			}
			return ids
		})
	}
	u.sortTasks(left, func(kind Resource) *Resource {
		r := count(kind)
		if !r.Grows && !r.Slows {
			return r
		}
		for _, kind.Tasks = range r.Tasks.BySite() {
			if count(kind).Grows {
				// A pool that has filled does not hide the leak beside it.
				r.Groups, r.Grows, r.Slows = append(r.Groups, kind.Tasks), true, false
			}
		}
		slices.SortStableFunc(r.Groups, func(a, b stacks.Tasks) int { return b.Count() - a.Count() })
		if r.Groups == nil {
			r.Groups = []stacks.Tasks{r.Tasks}
		}
		return r
	})
}

// sortTasks splits the tasks that are left into their kinds, and has each kind judged.
func (u *Usage) sortTasks(left stacks.Tasks, judge func(Resource) *Resource) {
	noun := left.Runtime().Noun()
	// One that waits for a pooled connection is a victim of whatever has kept those.
	left = left.Where(func(g *stacks.Group) bool { return g.Activity != stacks.Acquiring })
	follow := func(kind Resource) *Resource {
		left = left.Without(kind.Tasks)
		return judge(kind)
	}
	u.Handlers = follow(Resource{Noun: "handler", Unpooled: true, Tasks: left.With(stacks.Handler)})
	u.Producers = follow(Resource{Noun: noun, Unpooled: true, Tasks: Producers(left)})
	u.Bodies = follow(Resource{Noun: "client connection", Unpooled: true, Tasks: left.Doing(stacks.HoldingBody)})
	u.OtherTasks = follow(Resource{Noun: noun, Tasks: left})
}
