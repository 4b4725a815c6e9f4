package classify

import (
	"cmp"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks/change"
)

// In a shorter window, scheduling alone can take half of it.
const minWindow evidence.Millis = 50

// starvation is what one window of the starve probe shows.
type starvation struct {
	all, round evidence.Observations
	slow       evidence.Observations
	// health is the worst request in the window, and closer the slow one that ended the window.
	health, closer *evidence.Observation
	window         evidence.Millis
	// after is the health request that followed the slow replies.
	after *evidence.Observation
}

func readStarve(b *evidence.Bundle) diagnosis.Diagnosis {
	all := b.Observations
	s := newStarvation(all, 1)
	if again := newStarvation(all, 2); again.health != nil && s.health != nil {
		if !s.tooShort() && again.starved() != s.starved() {
			return missed("Health was late in one window and prompt in another.")
		}
		s = again
	}
	baseline := all.In(evidence.StepRest).Requests(evidence.RoleHealth).First()
	switch {
	case s.health == nil || len(s.slow) == 0 || s.after == nil || baseline == nil:
		return lacking("the slow requests and health before, among and after them")
	case failed(baseline):
		return undecided("Mend health first.", "Health fails at rest (%s), so nothing can be learnt from it under load.", baseline.HTTP.Answer())
	case s.tooShort():
		d := missed("The slow requests did not last long enough to time health among them (%s).", s.slow[0].Describe())
		d.Next = "Declare a slow request that succeeds and takes 200 ms or more."
		return d
	case baseline.Took() > s.window/4:
		return missed("Health takes %s at rest, too much of a window of %s.", baseline.Took(), s.window)
	}

	if c := s.explain(); c != nil {
		return faulty(c)
	}
	switch views := s.views(); {
	case s.starved() && len(views) > 0 && views[0].computesUnmeasured():
		return missed("The workers are runnable, but the machine gave them too little CPU time to prove that they compute.")
	case s.starved():
		return broadly(b, s.healthStarved().from(baseline))
	case failed(s.after):
		return broadly(b, found(diagnosis.HealthStarved, "Health failed after the slow requests.").from(baseline, s.after))
	case !slices.ContainsFunc(s.slow, succeeded) && !slices.ContainsFunc(s.slow, answeredTimeout):
		return undecided("Declare a slow request that succeeds, or raise slow.timeout.", "Health was prompt, but no slow request succeeded (%s).", s.slow[0].Describe())
	}
	return sound("Health answered in %s while the slow requests went on for %s.", s.health.Took(), s.window).
		from(s.health, s.closer).
		not(diagnosis.BlockingOnExecutor, "health did not wait for the slow requests", s.health).
		not(diagnosis.LockDeadlock, "the slow requests ended and health answers afterwards", s.after).
		healthy()
}

func answeredTimeout(o *evidence.Observation) bool { return o.HTTP.Status != 0 && timedOut(o) }

func newStarvation(all evidence.Observations, round int) *starvation {
	s := &starvation{all: all, round: all.In(evidence.StepSlow).Round(round)}
	s.slow = s.round.Requests(evidence.RoleSlow)
	s.after = all.In(evidence.StepAfter).Requests(evidence.RoleHealth).First()
	if checks := s.round.Requests(evidence.RoleHealth); len(checks) > 0 {
		s.closer, s.window = evidence.Window(checks[0], s.slow)
		longest := slices.MaxFunc(checks, func(a, b *evidence.Observation) int { return cmp.Compare(a.Took(), b.Took()) })
		s.health = cmp.Or(checks.Where(failed).First(), longest)
	}
	return s
}

// starved compares health's wait with the window and never with its baseline,
// of which a sound check beside busy workers is many times.
func (s *starvation) starved() bool { return failed(s.health) || s.health.Took() > s.window/2 }

func (s *starvation) tooShort() bool { return s.window < minWindow || s.closedEarly() }

// closedEarly reports whether a slow request had finished before health was
// first sent. That freed a worker, so a prompt answer proves nothing.
func (s *starvation) closedEarly() bool {
	sent := s.closer.End - s.window
	return !s.starved() && len(s.slow.Where(succeeded).Between(0, sent)) > 0
}

func (s *starvation) healthStarved() *claim {
	c := found(diagnosis.HealthStarved, "%s while the slow requests were under way.", s.symptom()).from(s.health, s.closer)
	if views := s.views(); len(views) > 0 {
		v := views[0]
		c.showing(v.dump, v.waiter).showing(v.dump, v.work.AtWork()).at(v.work.AtWork())
	}
	return c
}

func (s *starvation) symptom() string {
	switch {
	case s.health.HTTP.Status == 0:
		return "Health got no answer in " + s.health.Took().String()
	case failed(s.health):
		return "Health answered " + s.health.HTTP.Answer()
	}
	return "Health waited " + s.health.Took().String()
}

// explain tries the rules on each dump, the latest first: a deadlock looks
// like a held lock until its second request has got there too.
func (s *starvation) explain() *claim {
	healthSeen := false
	for _, v := range s.views() {
		if healthSeen && len(v.waiter) == 0 {
			break // health had not arrived yet, so this dump cannot say what it waited for
		}
		healthSeen = len(v.waiter.Handlers()) > 0
		c := firstOf(v, nestedPoolAcquire, lockDeadlock)
		if c == nil && s.starved() && v.whileHealthWaited {
			c = firstOf(v, lockHeldAcrossWait, cpuOnExecutor, upstreamOnExecutor, blockingOnExecutor)
		}
		if c != nil {
			return c
		}
	}
	return nil
}

// view is one dump from inside the window, compared with the earlier ones.
type view struct {
	*starvation
	dump *evidence.Observation
	// busy is all that differs from rest, and earlier is the same for the dump before.
	busy, earlier change.Set
	// history is what was busy in each dump, up to this one.
	history []change.Set
	// work has been busy since before health was sent; waiter has become so since.
	work, waiter      change.Set
	whileHealthWaited bool
}

func (s *starvation) busy(dump *evidence.Observation) change.Set {
	rest := s.all.In(evidence.StepRest).Of(evidence.KindStacks).Last()
	if rest == nil || dump == nil {
		return nil
	}
	return change.Busy(rest.Stacks.Dump, dump.Stacks.Dump)
}

// views lists the dumps since health was sent, the latest first.
func (s *starvation) views() []*view {
	dumps := s.round.Of(evidence.KindStacks)
	before := s.busy(dumps.Between(0, s.health.At).Last())
	if len(before) == 0 {
		return nil
	}
	var views []*view
	history, work := []change.Set{before}, before
	for _, dump := range dumps.Between(s.health.At, s.after.At) {
		busy, earlier := s.busy(dump), history[len(history)-1]
		history, work = append(history, busy), busy.AlsoIn(work)
		views = append(views, &view{
			starvation: s, dump: dump, busy: busy, earlier: earlier, history: history, work: work, waiter: busy.Without(before),
			// A health request that is turned away at once leaves no time for a dump.
			whileHealthWaited: dump.End <= s.health.End || failed(s.health) && dump.End <= s.closer.End,
		})
	}
	slices.Reverse(views)
	return views
}

// stalled reports whether what is busy, in this dump or a later one, has no way forward.
func (v *view) stalled(busy change.Set) bool {
	return busy.LessPassing(v.history...).LessQueuedSince(v.work).Stalled()
}

// cpu is the processor time used inside the window, and the looks that show it.
func (s *starvation) cpu() (used, span evidence.Millis, looks []*evidence.Observation) {
	samples := s.round.Of(evidence.KindCPU)
	if len(samples) < 2 {
		return 0, 0, nil
	}
	first, last := samples.First(), samples.Last()
	return last.CPU.Used - first.CPU.Used, last.End - first.At, []*evidence.Observation{first, last}
}

// Shares of one core: what marks a process as busy, and what one whose workers
// are seen computing may be left with on a crowded machine.
const busyShare, crowdedShare = 1.0 / 8, 1.0 / 20

// usedCPU allows for CPU time that is good to 10 ms.
func (s *starvation) usedCPU(share evidence.Millis) bool {
	used, span, _ := s.cpu()
	return used >= 20 && used >= span*share
}
