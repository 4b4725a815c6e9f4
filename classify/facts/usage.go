package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// poolRounds is how many rounds of growth rule a pool out, where no batches followed them.
const poolRounds = 24

// Usage is what a service kept of what it took, under cancel or repeat.
type Usage struct {
	// Unit names what the probe counts, and Taker what takes a resource.
	Unit, Taker string
	// Rounds starts with the service at rest. A batch counts as one.
	Rounds []Round
	// Served is the index of the last round that was served.
	Served int
	// Fresh, if set, is the request that a fresh process served after a lasting refusal.
	Fresh *evidence.Observation

	Handlers, Producers, Bodies, OtherTasks *Resource
	Transactions, Sessions                  *Resource
	OpenFiles, Sockets, Files, ClosedFiles  *Resource
	Children, Unreaped, Threads             *Resource
	// Resources lists those that count on their own.
	Resources []*Resource

	// spans has the indexes between which growth is judged, if there were batches:
	// the first round, the last before the batches, and each batch.
	spans []int
	// fillsPools is the least count at which growth through the batches rules a pool out.
	fillsPools int
	// lastDumps has the stacks of a service that gives them only as its last act.
	lastDumps []lastDump
	// perSpareThread is the count for which a runtime may add one thread of its own.
	perSpareThread int
}

// Round is one request or a batch of them, and what the service had afterwards.
type Round struct {
	All                                                      evidence.Observations
	Request, Stacks, Descriptors, Files, Sessions, Processes *evidence.Observation
	// Count is how many requests were served so far.
	Count int
}

func (u *Usage) addRound(in evidence.Observations) {
	r, n := Round{
		All: in, Request: in.Requests(evidence.RoleStream, evidence.RoleRequest).Last(), Stacks: in.Of(evidence.KindStacks).Last(), Descriptors: in.Of(evidence.KindDescriptors).Last(),
		Files: in.Of(evidence.KindFiles).Last(), Sessions: in.Of(evidence.KindSessions).Last(), Processes: in.Of(evidence.KindProcesses).Last(),
	}, len(u.Rounds)
	if r.Stacks != nil && r.Request != nil && r.Request.HTTP.Outcome == evidence.HungUp && r.Stacks.End <= r.Request.End {
		r.Stacks = nil // It shows the stream while that was open.
	}
	switch batch := batchOf(in); {
	case n == 0:
	case batch != nil:
		if u.spans == nil {
			u.spans = []int{1, n - 1}
		}
		u.spans, u.Served = append(u.spans, n), n
		r.Request, r.Count = cmp.Or(r.Request, u.Final().Request), u.Final().Count+batch.Event.Count
	case r.Request != nil && r.Request.HTTP.Served():
		u.Served, r.Count = n, u.Final().Count+1
	default:
		r.Count = u.Final().Count
	}
	u.Rounds = append(u.Rounds, r)
}

// measure follows the resources through the rounds, and returns the last request.
func (u *Usage) measure(all evidence.Observations) *evidence.Observation {
	last := u.Final().Request
	if last.HTTP.RateLimited && u.spans != nil && u.Refused() {
		// It says that a quota is used up, and only the batches did that.
		u.Rounds = u.Rounds[:u.Served+1]
	}
	u.lastDumps = u.readLastDumps(all.In(evidence.StepCompare))
	u.trackResources()
	return last
}

// Final is the last round.
func (u *Usage) Final() Round { return u.Rounds[len(u.Rounds)-1] }

// Load names the number of disconnects or requests.
func (u *Usage) Load() string { return evidence.Plural(u.Final().Count, u.Unit) }

// LoadOf names the load after which a resource was counted, which for last stacks is a fresh process's.
func (u *Usage) LoadOf(r *Resource) string {
	return evidence.Plural(cmp.Or(r.load, u.Final().Count), u.Unit)
}

// Refused reports a lasting refusal: the driver waits out the settling time at the first.
func (u *Usage) Refused() bool { return u.Served < len(u.Rounds)-1 }

// PoolsRuledOut reports whether growth that a pool could explain has gone on too long for that.
func (u *Usage) PoolsRuledOut() bool {
	return u.Refused() || u.spans != nil && u.Final().Count >= u.fillsPools || len(u.Rounds) > poolRounds
}

// Leaks reports growth that no pool or cache explains. A few streams are enough to show it of files.
func (u *Usage) Leaks(r *Resource) bool {
	return r.Grows && (r.Unpooled || u.PoolsRuledOut() || u.fillsPools == 0 && (r == u.OpenFiles || r == u.ClosedFiles))
}

// rateLimited reports a refusal that a rate limit could explain, with nothing kept that explains it better.
func (u *Usage) rateLimited(last *evidence.Observation) bool {
	switch e := last.HTTP; {
	case u.keepsUnpooled():
		return false
	case e.RateLimited:
		return u.Refused() || slices.ContainsFunc(u.Resources, func(r *Resource) bool { return r.Grows })
	case e.Status == 429, evidence.Millis(e.RetryAfter)*1000 > last.At-u.Rounds[u.Served].Request.End:
		return !u.OpenFiles.Grows
	}
	return false
}

func (u *Usage) keepsUnpooled() bool {
	return slices.ContainsFunc(u.Resources, func(r *Resource) bool { return r.Grows && r.Unpooled })
}

// TurnedAway reports whether requests are refused at once, as by a count of places. A pool makes its callers wait.
func (u *Usage) TurnedAway() bool {
	last := u.Final().Request
	_, waiters := u.WaitingForPool()
	return u.Refused() && len(waiters) == 0 && (last.HTTP.Status == 503 || last.HTTP.Status == 429) && last.Took() < evidence.MinWindow
}

// UsedUpPool reports whether each request took a session of its own until
// none was left, although the only sockets that remain are those of the sessions.
func (u *Usage) UsedUpPool() bool {
	first, last := u.Sessions.First, u.Sessions.Last
	if !u.Refused() || u.TurnedAway() || u.Sessions.Kept == nil || u.Sockets.Kept == nil ||
		u.Sockets.Grows && u.Sockets.Count() > u.Sessions.Count() {
		return false
	}
	used := slices.DeleteFunc(slices.Clone(last.Sessions.List), func(s evidence.Session) bool { return !strings.HasPrefix(s.State, "idle") || s.Age > last.At-first.End })
	return len(used) > 1 && len(used) == u.Final().Count
}

// WaitingForPool finds a refused round, or the last, whose handler was seen in a pool's acquire.
func (u *Usage) WaitingForPool() (*evidence.Observation, stacks.Tasks) {
	var dumps evidence.Observations
	for _, r := range u.Rounds[min(u.Served+1, len(u.Rounds)-1):] {
		dumps = append(dumps, r.All.Of(evidence.KindStacks).First())
	}
	if len(u.lastDumps) > 0 {
		dumps = append(dumps, u.lastDumps[0].Observation)
	}
	for _, dump := range dumps {
		if waiters := tasksOf(dump).Doing(stacks.Acquiring); len(waiters) > 0 {
			return dump, waiters
		}
	}
	return nil, nil
}

// NoHolderLeft reports whether stacks show that nothing is left running which could still be using what was kept.
func (u *Usage) NoHolderLeft() bool {
	return u.Handlers.Flat() && !u.OtherTasks.Grows && !u.Children.Grows && !u.Unreaped.Grows
}
