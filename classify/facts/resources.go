package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// Resource is one kind of thing that a stream may take.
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
}

// Count is how many were kept in the end.
func (r *Resource) Count() int { return r.Kept[len(r.Kept)-1] }

func (r *Resource) String() string { return evidence.Plural(r.Count(), r.Noun) + r.State }

// Flat reports whether the resource was seen, and does not grow.
func (r *Resource) Flat() bool { return r.Kept != nil && !r.Grows }

func (c *Cancel) trackResources() {
	c.trackTasks()
	c.Transactions = c.trackSessions(Resource{Noun: "session", State: " idle in transaction", Unpooled: true}, "idle in transaction")
	c.Sessions = c.trackSessions(Resource{Noun: "database session"}, "")
	c.OpenFiles = c.trackDescriptors(Resource{Noun: "file", State: " open"}, evidence.FileDescriptor, evidence.PipeDescriptor, evidence.OtherDescriptor)
	c.Sockets = c.trackDescriptors(Resource{Noun: "socket"}, evidence.SocketDescriptor)
	c.Files = track(c, Resource{Noun: "temporary file"}, func(r Round) *evidence.Observation { return r.Files }, func(o *evidence.Observation) []string { return o.Files.Names })
	open := map[string]bool{}
	for _, d := range cmp.Or(c.OpenFiles.Last, &evidence.Observation{Descriptors: &evidence.Descriptors{}}).Descriptors.List {
		open[d.Name] = true
	}
	c.ClosedFiles = track(c, Resource{Noun: "temporary file"}, func(r Round) *evidence.Observation { return r.Files.If(r.Descriptors != nil) }, func(o *evidence.Observation) []string {
		return slices.DeleteFunc(slices.Clone(o.Files.Names), func(name string) bool { return open["$TMPDIR/"+name] })
	})
	c.trackProcesses()
	c.Resources = []*Resource{
		c.Handlers, c.Producers, c.Transactions, c.Bodies, c.Children, c.Unreaped, c.OpenFiles, c.ClosedFiles, c.OtherTasks, c.Threads, c.Sessions, c.Sockets,
	}
}

// track follows things by identity, so that what is merely slow to go does not count.
func track[T comparable](c *Cancel, r Resource, sample func(Round) *evidence.Observation, list func(*evidence.Observation) []T) *Resource {
	r.First, r.Last = sample(c.Rounds[0]), sample(c.Final())
	if slices.ContainsFunc(c.Rounds, func(r Round) bool { return sample(r) == nil }) {
		return &r
	}
	lasting := map[T]bool{}
	for _, thing := range list(r.Last) {
		lasting[thing] = true
	}
	for _, thing := range list(r.First) {
		delete(lasting, thing)
	}
	for _, round := range c.Rounds {
		r.Kept = append(r.Kept, len(slices.DeleteFunc(slices.Clone(list(sample(round))), func(thing T) bool { return !lasting[thing] })))
	}
	// A cache that replaces what it holds has nothing more than before, however new it all is.
	r.Grows = c.grows(r) && (c.spans == nil || c.Refused() || len(list(r.Last)) > len(list(sample(c.Rounds[c.spans[len(c.spans)-2]]))))
	if r.Grows && c.slows(r) {
		r.Grows, r.Slows = false, true
	}
	return &r
}

// slows reports whether the last two batches kept less than one thing in ten
// disconnects, and at less than half the earlier rate. A leak keeps its rate.
func (c *Cancel) slows(r Resource) bool {
	if r.Unpooled || c.spans == nil || c.Refused() {
		return false
	}
	split := c.spans[len(c.spans)-3]
	early, disconnects := float64(r.Kept[split]), float64(c.Rounds[split].Disconnects)
	rate := (float64(r.Count()) - early) / (float64(c.Final().Disconnects) - disconnects)
	return rate < 0.1 && rate < early/disconnects/2
}

// grows reports growth through the last batches or rounds or, where rounds came to be
// refused, one thing kept for each round that was served.
func (c *Cancel) grows(r Resource) bool {
	n, kept := len(r.Kept)-1, r.Kept
	switch last := len(c.spans) - 1; {
	case c.Refused():
		return kept[c.Served] >= c.Final().Disconnects || r.Unpooled && kept[c.Served] > 2
	case last > 0:
		before, then := kept[c.spans[last-2]], kept[c.spans[last-1]]
		return kept[n] > then && (then > before || r.Unpooled && kept[n] > then+1)
	case r.Unpooled && c.PoolsRuledOut() && kept[n] > kept[n/2] && kept[n/2] > kept[1]:
		return true // It comes with only some disconnects, but does not stop coming.
	}
	stride := max(1, n/8)
	return kept[n] > kept[n-stride] && kept[n-stride] > kept[n-2*stride] && kept[n-2*stride] > kept[n-3*stride]
}

// MayGrow reports growth that a few rounds cannot judge: it is steady but a pool
// could explain it, or it comes only with some disconnects.
func (c *Cancel) MayGrow(r *Resource) bool {
	n, kept := len(r.Kept)-1, r.Kept
	switch {
	case n < 0 || c.PoolsRuledOut():
		return false
	case r.Unpooled:
		return kept[n] > kept[1]
	}
	filledUp := kept[n] == kept[n-1] && kept[n-2] > kept[n-3]
	return kept[n-2] > kept[1] && kept[n] > kept[n-2] && !filledUp
}

func (c *Cancel) trackDescriptors(r Resource, kinds ...evidence.DescriptorKind) *Resource {
	return track(c, r, func(r Round) *evidence.Observation { return r.Descriptors }, func(o *evidence.Observation) (list []evidence.Descriptor) {
		for _, open := range o.Descriptors.List {
			if open.Name = strings.TrimSuffix(open.Name, " (deleted)"); slices.Contains(kinds, open.Kind) {
				list = append(list, open)
			}
		}
		return list
	})
}

// trackSessions follows sessions that stay in one state. One that has moved on was not abandoned.
func (c *Cancel) trackSessions(r Resource, state string) *Resource {
	return track(c, r, func(r Round) *evidence.Observation { return r.Sessions }, func(o *evidence.Observation) (list []evidence.Session) {
		for _, s := range o.Sessions.List {
			if strings.HasPrefix(s.State, state) {
				list = append(list, evidence.Session{PID: s.PID, State: s.State})
			}
		}
		return list
	})
}

// trackProcesses counts threads only where there are no stacks to say more. They have no identity but their number.
func (c *Cancel) trackProcesses() {
	sample := func(r Round) *evidence.Observation { return r.Processes }
	children := func(r Resource) *Resource {
		return track(c, r, sample, func(o *evidence.Observation) (pids []int) {
			for _, p := range o.Processes.List {
				if p.Unreaped == r.Unpooled {
					pids = append(pids, p.PID)
				}
			}
			return pids
		})
	}
	c.Children, c.Unreaped = children(Resource{Noun: "child process"}), children(Resource{Noun: "child process", State: " ended and not reaped", Unpooled: true})
	c.Threads = track(c, Resource{Noun: "thread"}, func(r Round) *evidence.Observation { return r.Processes.If(r.Stacks == nil) }, func(o *evidence.Observation) (numbers []int) {
		for n := range min(o.Processes.Threads(), maxThreads) {
			numbers = append(numbers, n)
		}
		return numbers
	})
	// Runtimes add a thread now and then, and keep it.
	if t := c.Threads; t.Kept != nil && t.Count() <= max(spareThreads, c.Final().Disconnects/10) {
		t.Grows, t.Slows = false, false
	}
}

const spareThreads = 8

// maxThreads is beyond any real process, and bounds the work on a damaged bundle.
const maxThreads = 1 << 17

// trackTasks counts a task as what it is at the end: on its way there it may be anywhere.
func (c *Cancel) trackTasks() {
	var left stacks.Tasks
	rest, last := c.Rounds[0].Stacks, c.Final().Stacks
	sinceRest := func(o *evidence.Observation) stacks.Tasks {
		return o.Stacks.Dump.Tasks.Active().Without(rest.Stacks.Dump.Tasks.Active().Without(stacks.Busy(rest.Stacks.Dump, o.Stacks.Dump)))
	}
	if rest != nil && last != nil {
		// One that waits for a pooled connection is a victim of whatever has kept those.
		left = sinceRest(last).Where(func(g *stacks.Group) bool { return g.Activity != stacks.Acquiring })
	}
	follow := func(r Resource) *Resource {
		left = left.Without(r.Tasks)
		return track(c, r, func(r Round) *evidence.Observation { return r.Stacks }, func(o *evidence.Observation) (ids []int64) {
			for _, g := range sinceRest(o).AlsoIn(r.Tasks) {
				ids = append(ids, g.IDs...)
			}
			return ids
		})
	}
	c.Handlers = follow(Resource{Noun: "handler", Unpooled: true, Tasks: left.With(stacks.Handler)})
	c.Producers = follow(Resource{Noun: "goroutine", Unpooled: true, Tasks: Producers(left)})
	c.Bodies = follow(Resource{Noun: "client connection", Unpooled: true, Tasks: left.Doing(stacks.HoldingBody)})
	c.OtherTasks = follow(Resource{Noun: "goroutine", Tasks: left})
}
