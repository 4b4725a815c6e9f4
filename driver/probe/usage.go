package probe

import (
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/node"
)

// roundQuiet is how long usage must not have fallen after a request whose end the service has noticed.
const roundQuiet = 18 * time.Millisecond

// longestHeartbeats is a little more than the time for which the preload calls an interval young.
const longestHeartbeats = 65 * time.Second

// meter takes the samples by which a leak is judged.
type meter struct {
	*harness.Harness
	in *harness.Instance
	// bound is the longest wait for a sample.
	bound time.Duration
	// rest and last are the first sample that was kept and the latest.
	rest, last usage
	// deaf is set if a disconnect went unnoticed for all of bound.
	deaf bool
	// fellAt is when usage was last seen to fall.
	fellAt time.Time
}

// newMeter starts the service, and keeps a sample of it at rest.
func newMeter(h *harness.Harness, bound time.Duration) *meter {
	m := &meter{Harness: h, in: h.Start(), bound: bound}
	h.Step(evidence.StepRest, 0)
	m.rest = m.sample()
	m.keep(m.rest)
	return m
}

func (m *meter) keep(u usage) {
	m.last = u
	m.Keep(u.stacks, u.descriptors, u.files, u.sessions, u.children, m.in.Counters())
}

// usage is one sample of everything that can leak.
type usage struct {
	stacks, descriptors, files, sessions, children *evidence.Observation
	// counts has the tasks, threads, descriptors, files, open transactions and processes.
	counts          [6]int
	tasks, handlers stacks.Tasks
	// moving is set while a task that was not there at rest is running.
	moving bool
}

func (m *meter) sample() usage {
	u := usage{stacks: m.in.Stacks(), descriptors: m.in.Descriptors(), files: m.in.TemporaryFiles(), sessions: m.DB.Sessions(), children: m.in.Children()}
	var tasks, threads, descriptors, files, transactions, processes int
	if u.children.Processes != nil {
		processes, threads = len(u.children.Processes.List), u.children.Processes.Threads()
	}
	if u.stacks != nil && u.stacks.Stacks != nil {
		live := u.stacks.Stacks.Dump.Tasks.Active()
		tasks, u.tasks, u.handlers = live.Count(), live, live.With(stacks.Handler)
		if u.stacks.Stacks.Dump.Tasks.Runtime() == stacks.Go {
			threads = 0 // Its runtime adds them at will, and a leaked one has a goroutine.
		}
		if rest := m.rest.stacks; rest != nil && rest.Stacks != nil {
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
	u.counts = [...]int{tasks, threads, descriptors, files, transactions, processes}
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

// plus is the level with some more of each thing.
func (u usage) plus(more int) usage {
	for i := range u.counts {
		u.counts[i] += more
	}
	return u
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

// await samples until done holds or the bound has passed, and returns the last sample.
func (m *meter) await(done func(usage) bool) usage {
	var u usage
	if m.Until(m.bound, func() bool { u = m.sample(); return done(u) }); u.descriptors == nil {
		return m.sample()
	}
	return u
}

// settled waits until usage is back at a level, or until the service has
// noticed the disconnect and usage has not fallen for some time.
func (m *meter) settled(level usage, quiet time.Duration, noticed func(usage) bool) usage {
	var lowest usage
	var movedAt time.Time
	now := m.await(func(u usage) bool {
		switch {
		case !noticed(u):
			return u.within(level)
		case movedAt.IsZero():
			lowest, movedAt = u, time.Now()
		case lowest.lower(u):
			movedAt, m.fellAt = time.Now(), time.Now()
		case u.moving && !m.deaf:
			movedAt = time.Now()
		}
		return u.within(level) || time.Since(movedAt) >= quiet
	})
	m.deaf = m.deaf || !noticed(now)
	return now
}

// outlastHeartbeats gives the timers that keep usage above a level the time to clear themselves.
func (m *meter) outlastHeartbeats(level, now usage) usage {
	beating := func() bool {
		return !now.within(level) && slices.ContainsFunc(now.tasks.Without(level.tasks), func(g *stacks.Group) bool { return g.State == node.YoungInterval })
	}
	if beating() {
		m.Until(longestHeartbeats, func() bool { now = m.sample(); return !beating() })
	}
	return now
}

func always(usage) bool { return true }

func (u usage) processes() int { return u.counts[len(u.counts)-1] }
