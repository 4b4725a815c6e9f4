package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// MinRounds is the fewest disconnects that can show growth.
const MinRounds = 3

// poolRounds is how many rounds of growth rule a pool out, where no batches followed them.
const poolRounds = 24

// Cancel is what the cancel probe shows.
type Cancel struct {
	// Rounds starts with the service at rest. A batch of disconnects counts as one.
	Rounds []Round
	// Served is the index of the last round that got its stream.
	Served int

	Handlers, Producers, Bodies, OtherTasks *Resource
	Transactions, Sessions                  *Resource
	OpenFiles, Sockets, Files, ClosedFiles  *Resource
	Children, Unreaped, Threads             *Resource
	// Resources lists those that count on their own.
	Resources []*Resource

	// spans has the indexes between which growth is judged, if there were batches:
	// the first round, the last before the batches, and each batch.
	spans []int
}

// Round is one disconnect or a batch of them, and what the service had afterwards.
type Round struct {
	All                                                     evidence.Observations
	Stream, Stacks, Descriptors, Files, Sessions, Processes *evidence.Observation
	// Disconnects counts the streams that were served so far.
	Disconnects int
}

func readCancel(all evidence.Observations) (*Cancel, *Doubt) {
	c := &Cancel{}
	c.addRound(all.In(evidence.StepRest))
	for _, round := range all.In(evidence.StepRound, evidence.StepMore).Rounds() {
		c.addRound(round)
	}
	n := len(c.Rounds) - 1
	if n < MinRounds || slices.ContainsFunc(c.Rounds[1:], func(r Round) bool { return r.Stream == nil }) {
		return nil, Lacking("three or more rounds, each with its request")
	}
	last := c.Final().Stream
	if last.HTTP.RateLimited && c.spans != nil && c.Refused() {
		// It says that a quota is used up, and only the further streams did that.
		c.Rounds = c.Rounds[:c.Served+1]
	}
	c.trackResources()
	switch {
	case c.Served == 0:
		return nil, Doubtful("Declare a stream request that succeeds.", "No round got its stream (%s).", c.Rounds[1].Stream.Describe())
	case c.Served == n-1:
		return nil, Missed("Only the last round was refused, which is not yet a lasting refusal.")
	case c.Served < n && c.rateLimited(last):
		return nil, Doubtful("Lift any rate limit for the check, or raise stream.settle past it. If there is none, see where a stream's place is given back.",
			"Later streams were turned away (%s). That may be a rate limit, or places that are never given back.", last.Describe())
	case c.Refused() && last.HTTP.TurnedDown():
		return nil, Doubtful("Declare a stream request that can be repeated.", "Later rounds were turned down (%s).", last.Describe())
	}
	return c, nil
}

func (c *Cancel) addRound(in evidence.Observations) {
	r, n := Round{
		All: in, Stream: in.Requests(evidence.RoleStream).Last(), Stacks: in.Of(evidence.KindStacks).Last(), Descriptors: in.Of(evidence.KindDescriptors).Last(),
		Files: in.Of(evidence.KindFiles).Last(), Sessions: in.Of(evidence.KindSessions).Last(), Processes: in.Of(evidence.KindProcesses).Last(),
	}, len(c.Rounds)
	switch batch := in.Events(evidence.Disconnected).First(); {
	case n == 0:
	case batch != nil:
		if c.spans == nil {
			c.spans = []int{1, n - 1}
		}
		c.spans, c.Served = append(c.spans, n), n
		r.Stream, r.Disconnects = cmp.Or(r.Stream, c.Final().Stream), c.Final().Disconnects+batch.Event.Count
	case r.Stream != nil && r.Stream.HTTP.Accepted() && r.Stream.HTTP.Outcome != evidence.GaveUp:
		c.Served, r.Disconnects = n, c.Final().Disconnects+1
	default:
		r.Disconnects = c.Final().Disconnects
	}
	c.Rounds = append(c.Rounds, r)
}

// Final is the last round.
func (c *Cancel) Final() Round { return c.Rounds[len(c.Rounds)-1] }

// Load names the number of disconnects.
func (c *Cancel) Load() string { return evidence.Plural(c.Final().Disconnects, "disconnect") }

// Refused reports a lasting refusal: the driver waits out the settling time at the first.
func (c *Cancel) Refused() bool { return c.Served < len(c.Rounds)-1 }

// PoolsRuledOut reports whether growth that a pool could explain has gone on too long for that.
func (c *Cancel) PoolsRuledOut() bool {
	return c.Refused() || c.spans != nil || len(c.Rounds) > poolRounds
}

// rateLimited reports a refusal that a rate limit could explain, with nothing kept that explains it better.
func (c *Cancel) rateLimited(last *evidence.Observation) bool {
	grown := slices.DeleteFunc(slices.Clone(c.Resources), func(r *Resource) bool { return !r.Grows })
	switch e := last.HTTP; {
	case slices.ContainsFunc(grown, func(r *Resource) bool { return r.Unpooled }):
		return false
	case e.RateLimited:
		return c.Refused() || len(grown) > 0
	case e.Status == 429, evidence.Millis(e.RetryAfter)*1000 > last.At-c.Rounds[c.Served].Stream.End:
		return !c.OpenFiles.Grows
	}
	return false
}

// TurnedAway reports whether streams are refused at once, as by a count of places. A pool makes its callers wait.
func (c *Cancel) TurnedAway() bool {
	last := c.Final().Stream
	_, waiters := c.WaitingForPool()
	return c.Refused() && len(waiters) == 0 && (last.HTTP.Status == 503 || last.HTTP.Status == 429) && last.Took() < evidence.MinWindow
}

// UsedUpPool reports whether each stream took a session of its own until
// none was left, although the only sockets that remain are those of the sessions.
func (c *Cancel) UsedUpPool() bool {
	first, last := c.Sessions.First, c.Sessions.Last
	if !c.Refused() || c.TurnedAway() || c.Sessions.Kept == nil || c.Sockets.Kept == nil ||
		c.Sockets.Grows && c.Sockets.Count() > c.Sessions.Count() {
		return false
	}
	used := slices.DeleteFunc(slices.Clone(last.Sessions.List), func(s evidence.Session) bool { return !strings.HasPrefix(s.State, "idle") || s.Age > last.At-first.End })
	return len(used) > 1 && len(used) == c.Final().Disconnects
}

// WaitingForPool finds a refused round, or the last, whose handler was seen in a pool's acquire.
func (c *Cancel) WaitingForPool() (*evidence.Observation, stacks.Tasks) {
	for _, r := range c.Rounds[min(c.Served+1, len(c.Rounds)-1):] {
		if dump := r.All.Of(evidence.KindStacks).First(); dump != nil {
			if waiters := dump.Stacks.Dump.Tasks.Doing(stacks.Acquiring); len(waiters) > 0 {
				return dump, waiters
			}
		}
	}
	return nil, nil
}

// NoHolderLeft reports whether stacks show that nothing is left running which could still be using what was kept.
func (c *Cancel) NoHolderLeft() bool {
	return c.Handlers.Flat() && !c.OtherTasks.Grows && !c.Children.Grows && !c.Unreaped.Grows
}
