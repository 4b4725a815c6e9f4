package probe

import (
	"time"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

const (
	// roundQuiet is how long usage must not have fallen after a disconnect that the service has noticed.
	roundQuiet = 18 * time.Millisecond
	// Before growth is judged it is this share of Settle, since some services give back late.
	lateShare = 0.15
)

// usage is one sample of everything that can leak.
type usage struct {
	stacks, descriptors, files, sessions, children *evidence.Observation
	// counts has the tasks, descriptors, files, open transactions and processes.
	counts   [5]int
	handlers stacks.Tasks
	// moving is set while a task that was not there at rest is running.
	moving bool
}

func (c *canceller) sample() usage {
	u := usage{stacks: c.in.Stacks(), descriptors: c.in.Descriptors(), files: c.in.TemporaryFiles(), sessions: c.DB.Sessions(), children: c.in.Children()}
	var tasks, descriptors, files, transactions, processes int
	if u.children.Processes != nil {
		processes, tasks = len(u.children.Processes.List), u.children.Processes.Threads()
	}
	if u.stacks != nil && u.stacks.Stacks != nil {
		live := u.stacks.Stacks.Dump.Tasks.Active()
		tasks, u.handlers = live.Count(), live.With(stacks.Handler)
		if rest := c.rest.stacks; rest != nil && rest.Stacks != nil {
			u.moving = len(live.Without(rest.Stacks.Dump.Tasks).Doing(stacks.Computing)) > 0
		}
	}
	if u.descriptors.Descriptors != nil {
		descriptors = len(u.descriptors.Descriptors.List)
	}
	if u.files.Files != nil {
		files = len(u.files.Files.Names)
	}
	if u.sessions != nil && u.sessions.Sessions != nil {
		transactions = len(u.sessions.Sessions.List) - u.sessions.Sessions.InState("idle")
	}
	u.counts = [...]int{tasks, descriptors, files, transactions, processes}
	return u
}

// within reports whether it is back at an earlier level. A new handler rules that
// out even if the counts agree, since the earlier sample may have caught one ending.
func (u usage) within(limit usage) bool {
	for i, n := range u.counts {
		if n > limit.counts[i] {
			return false
		}
	}
	return len(u.handlers.Without(limit.handlers)) == 0
}

// lower brings the counts down to another sample's, and reports whether any fell.
func (u *usage) lower(to usage) (fell bool) {
	for i, n := range to.counts {
		if n < u.counts[i] {
			u.counts[i], fell = n, true
		}
	}
	return fell
}

// await samples until done holds or Settle has passed, and returns the last sample.
func (c *canceller) await(done func(usage) bool) usage {
	var u usage
	if c.Until(c.stream.Settle, func() bool { u = c.sample(); return done(u) }); u.descriptors == nil {
		return c.sample()
	}
	return u
}

// settled waits until usage is back at a level, or until the service has
// noticed the disconnect and usage has not fallen for some time.
func (c *canceller) settled(level usage, quiet time.Duration, noticed func(usage) bool) usage {
	var lowest usage
	var fellAt time.Time
	now := c.await(func(u usage) bool {
		switch {
		case !noticed(u):
			return u.within(level)
		case fellAt.IsZero():
			lowest, fellAt = u, time.Now()
		case lowest.lower(u), u.moving && !c.deaf:
			fellAt = time.Now()
		}
		return u.within(level) || time.Since(fellAt) >= quiet
	})
	c.deaf = c.deaf || !noticed(now)
	return now
}

// settledLate is settled for a sample by which growth is judged. A final one takes all of Settle.
func (c *canceller) settledLate(level usage, final bool) usage {
	now := c.settled(level, time.Duration(lateShare*float64(c.stream.Settle)), always)
	if !c.refused && (final || c.proved(now)) {
		return c.await(func(u usage) bool { return u.within(level) })
	}
	return now
}

func always(usage) bool { return true }
