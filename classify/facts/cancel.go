package facts

import (
	"slices"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// MinRounds is the fewest disconnects that can show growth.
const MinRounds = 3

// Cancel is what the cancel probe shows.
type Cancel struct {
	// Rounds starts with the service at rest, so that round n has index n.
	Rounds []Round
	// Served is the last round that got its stream.
	Served int

	Handlers, Producers, Bodies, OtherTasks *Resource
	Transactions, Sessions                  *Resource
	OpenFiles, Sockets, Files, ClosedFiles  *Resource
	// Resources lists those that count on their own.
	Resources []*Resource
}

// Round is one disconnect, and what the service had afterwards.
type Round struct {
	All                                          evidence.Observations
	Stream, Stacks, Descriptors, Files, Sessions *evidence.Observation
}

func readCancel(all evidence.Observations) (*Cancel, *Doubt) {
	c := &Cancel{}
	for n, in := 0, all.In(evidence.StepRest); n == 0 || len(in) > 0; in = all.In(evidence.StepRound).Round(n) {
		r := Round{
			All: in, Stream: in.Requests(evidence.RoleStream).Last(), Stacks: in.Of(evidence.KindStacks).Last(),
			Descriptors: in.Of(evidence.KindDescriptors).Last(), Files: in.Of(evidence.KindFiles).Last(), Sessions: in.Of(evidence.KindSessions).Last(),
		}
		if r.Stream != nil && r.Stream.HTTP.Accepted() {
			c.Served = n
		}
		c.Rounds, n = append(c.Rounds, r), n+1
	}
	n := len(c.Rounds) - 1
	if n < MinRounds || slices.ContainsFunc(c.Rounds[1:], func(r Round) bool { return r.Stream == nil }) {
		return nil, Lacking("three or more rounds, each with its request")
	}
	c.trackResources()
	switch last := c.Final().Stream; {
	case c.Served == 0:
		return nil, Doubtful("Declare a stream request that succeeds.", "No round got its stream (%s).", c.Rounds[1].Stream.Describe())
	case c.Served == n-1:
		return nil, Missed("Only the last round was refused, which is not yet a lasting refusal.")
	case c.Refused() && last.HTTP.Status/100 == 4 && last.HTTP.Status != 429:
		return nil, Doubtful("Declare a stream request that can be repeated.", "Later rounds were turned down (%s).", last.Describe())
	case c.rateLimited():
		return nil, Doubtful("Lift the rate limit for the check, or raise stream.settle past it.",
			"Later rounds got 429 and were told to wait %d s, with nothing kept. That may be a rate limit, or places that are never given back.", last.HTTP.RetryAfter)
	}
	return c, nil
}

// Final is the last round.
func (c *Cancel) Final() Round { return c.Rounds[len(c.Rounds)-1] }

// Refused reports a lasting refusal: the driver waits out the settling time at the first.
func (c *Cancel) Refused() bool { return c.Served < len(c.Rounds)-1 }

// PoolsRuledOut reports whether growth that a pool could explain has gone on too long for that.
func (c *Cancel) PoolsRuledOut() bool { return c.Refused() || len(c.Rounds) > evidence.PoolRounds }

// rateLimited reports a refusal that says it will end later than the probe did, with nothing kept to explain it.
func (c *Cancel) rateLimited() bool {
	if !c.Refused() || slices.ContainsFunc(c.Resources, func(r *Resource) bool { return r.Grows }) {
		return false
	}
	first, last := c.Rounds[c.Served+1].All.Requests(evidence.RoleStream).First(), c.Final().Stream
	return last.HTTP.Status == 429 && evidence.Millis(first.HTTP.RetryAfter)*1000 > last.At-first.End
}

// WaitingForPool finds a refused round whose handler was seen in a pool's acquire.
func (c *Cancel) WaitingForPool() (*evidence.Observation, stacks.Tasks) {
	for _, r := range c.Rounds[c.Served+1:] {
		if dump := r.All.Of(evidence.KindStacks).First(); dump != nil {
			if waiters := dump.Stacks.Dump.Tasks.Doing(stacks.Acquiring); len(waiters) > 0 {
				return dump, waiters
			}
		}
	}
	return nil, nil
}

// NoHolderLeft reports whether stacks show that nothing is left running which could still be using what was kept.
func (c *Cancel) NoHolderLeft() bool { return c.Handlers.Flat() && !c.OtherTasks.Grows }
