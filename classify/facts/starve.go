package facts

import (
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// Starve is what the starve probe shows.
type Starve struct {
	// Baseline is the health request at rest. After followed the slow replies, and Recovered is the first since to succeed.
	Baseline, After, Recovered *evidence.Observation
	// Window is the one that stands for the highest load, and HeldAt the load before that, or 0.
	Window
	HeldAt int
	// Views are the dumps taken since health was sent, the latest first. Later is the one after the window, if any.
	Views []*View
	Later *View
	// Underway is what was busy just before health was sent, if there are stacks.
	Underway  stacks.Tasks
	hasStacks bool
	// Last is the last stacks of a service that gives no others, under the same load again. Underway is then from those.
	Last *evidence.Observation
}

// Window is one run of the slow requests.
type Window struct {
	All, Slow evidence.Observations
	// Health is the worst request in the window, and Closer the slow one that ended the window.
	Health, Closer *evidence.Observation
	// Timeout is 0 if health has none.
	Length, Timeout evidence.Millis
	// raised is set where the driver chose to go beyond its first load.
	raised bool
}

func readStarve(all evidence.Observations) (*Starve, *Doubt) {
	after, loads := all.In(evidence.StepAfter).Requests(evidence.RoleHealth), windowsByLoad(all)
	s := &Starve{Baseline: all.In(evidence.StepRest).Requests(evidence.RoleHealth).First(), After: after.First(), Recovered: after.Succeeded().First()}
	switch {
	case len(loads) == 0 || s.After == nil || s.Baseline == nil:
		return nil, Lacking("the slow requests and health before, among and after them")
	case !s.Baseline.Succeeded():
		return nil, Doubtful("Mend health first.", "Health fails at rest (%s), so nothing can be learnt from it under load.", s.Baseline.HTTP.Answer())
	}
	for _, windows := range loads {
		switch w, agreed := typical(windows); {
		case !agreed:
			return nil, Missed("Health was late in one window and prompt in another.")
		case w != nil:
			s.HeldAt, s.Window = len(s.Slow), *w
		}
	}
	if doubt := s.doubt(loads[0][0], all.In(evidence.StepUnloaded).Requests(evidence.RoleHealth).Worst()); doubt != nil {
		return nil, doubt
	}
	s.readViews(all)
	if s.crowdedOut() {
		return nil, Missed("Health was late (%s), but no dump shows it waiting, and the machine left the service too little time to tell.", s.Health.Describe())
	}
	if last := all.In(evidence.StepLocate).Of(evidence.KindStacks); len(last) == 2 {
		s.Last, s.Underway = last[0], stacks.Busy(last[1].Stacks.Dump, last[0].Stacks.Dump)
	}
	return s, nil
}

// crowdedOut reports a late answer that no dump accounts for, and that a busy machine explains as well: the wait was
// brief and ended by itself, there was no time for two dumps, or the workers that compute did not get even one core.
func (s *Starve) crowdedOut() bool {
	const brief evidence.Millis = 150
	took, cpu := s.Health.Took(), s.CPU()
	waits := func(v *View) bool {
		return slices.ContainsFunc(slices.Concat(v.Latecomers, v.saturated), func(g *stacks.Group) bool { return g.Activity != stacks.Computing })
	}
	if !s.hasStacks || !s.Starved() || !s.Health.Succeeded() || s.Timeout > 0 && took > s.Timeout || slices.ContainsFunc(s.Views, waits) {
		return false
	}
	return took < min(brief, 0.9*s.Length) || len(s.Underway) > 0 && len(s.Views) < 2 || len(s.Underway.Doing(stacks.Computing)) > 0 && cpu.Used <= 0.75*cpu.Span
}

func (s *Starve) doubt(first Window, control *evidence.Observation) *Doubt {
	slowAlone := func(o *evidence.Observation) bool {
		return o.Took() > s.Length/4 || s.Timeout > 0 && o.Took() > s.Timeout/2
	}
	switch {
	case s.Health == nil:
		return Doubtful("Declare a slow request that succeeds and takes 200 ms or more.",
			"The slow requests did not last long enough to time health among them (%s).", first.Slow[0].Describe()).Retried()
	case s.Health.HTTP.RateLimited || s.After.HTTP.Status == 429:
		return Doubtful("Lift the rate limit for the check, or exempt health from it.", "Health ran into a rate limit (%s).", s.Health.Describe())
	case slowAlone(s.Baseline):
		return Doubtful("Declare a slow request that takes four times as long as health, and a health_timeout of twice as long.",
			"Health takes %s at rest, too much of its timeout or of a window of %s.", s.Baseline.Took(), s.Length).Retried()
	case control != nil && (!control.Succeeded() || slowAlone(control)):
		return Missed("Health was late with no slow request too (%s), so the machine may be to blame.", control.Describe())
	}
	return nil
}

// windowsByLoad lists the windows of each load in turn: its first, and any repeats.
func windowsByLoad(all evidence.Observations) (loads [][]Window) {
	for _, round := range all.In(evidence.StepSlow, evidence.StepSlowAgain).Rounds() {
		w, checks := Window{All: round, Slow: round.Requests(evidence.RoleSlow)}, round.Requests(evidence.RoleHealth)
		if len(checks) == 0 || len(w.Slow) == 0 {
			continue
		}
		w.Health = checks.Worst()
		w.Closer, w.Length = evidence.Window(checks[0], w.Slow)
		if loaded := round.Events(evidence.Loaded).First(); loaded != nil {
			w.Timeout = loaded.Event.Span
		}
		if round[0].Step == evidence.StepSlow || loads == nil {
			loads = append(loads, nil)
		}
		w.raised = len(loads) > 1
		loads[len(loads)-1] = append(loads[len(loads)-1], w)
	}
	return loads
}

// typical is the last of the windows that are in the majority, or nil if none was long enough.
func typical(windows []Window) (w *Window, agreed bool) {
	windows = slices.DeleteFunc(slices.Clone(windows), Window.tooShort)
	starved := slices.DeleteFunc(slices.Clone(windows), func(w Window) bool { return !w.Starved() })
	switch prompt := slices.DeleteFunc(windows, Window.Starved); {
	case len(starved) > len(prompt):
		return &starved[len(starved)-1], true
	case len(prompt) > len(starved):
		return &prompt[len(prompt)-1], true
	}
	return nil, len(starved) == 0
}

// Starved compares health's wait with the window and never with its baseline,
// of which a sound check beside busy workers is many times.
func (w Window) Starved() bool {
	share := evidence.Millis(0.5)
	if w.raised && w.CPU().fillsMachine() {
		share = 0.9 // The driver's own choice of load keeps health waiting for a core.
	}
	return !w.Health.Succeeded() || w.Health.Took() > share*w.Length || w.Timeout > 0 && w.Health.Took() > w.Timeout
}

// tooShort also holds if a slow request had finished before health was first
// sent. That freed a worker, so a prompt answer proves nothing.
func (w Window) tooShort() bool {
	return w.Length < evidence.MinWindow || !w.Starved() && len(w.Slow.Succeeded().Between(0, w.Closer.End-w.Length)) > 0
}

// Load names the window's load.
func (w Window) Load() string { return evidence.Plural(len(w.Slow), "slow request") }

// Course says where health gave way, and whether it came back.
func (s *Starve) Course() string {
	course := "It gave way at " + s.Load()
	if s.HeldAt > 0 {
		course = fmt.Sprintf("It held at %d, gave way at %s", s.HeldAt, s.Load())
	}
	if s.Recovered == nil {
		return course + ", and did not come back."
	}
	return course + ", and came back afterwards."
}

// Symptom says what became of health, as the start of a sentence.
func (w Window) Symptom() string {
	switch {
	case w.Health.HTTP.Status == 0:
		return "Health got no answer in " + w.Health.Took().String()
	case !w.Health.Succeeded():
		return "Health answered " + w.Health.HTTP.Answer()
	case w.Timeout > 0 && w.Health.Took() > w.Timeout:
		return fmt.Sprintf("Health waited %s (its timeout is %s)", w.Health.Took(), w.Timeout)
	}
	return fmt.Sprintf("Health waited %s (over half of a window of %s)", w.Health.Took(), w.Length)
}

// CPU is the processor time used inside a window, and the two samples that show it.
type CPU struct {
	Used, Span evidence.Millis
	Samples    evidence.Observations
}

// CPU is zero if the window has fewer than two samples.
func (w Window) CPU() CPU {
	samples := w.All.Of(evidence.KindCPU)
	if len(samples) < 2 {
		return CPU{}
	}
	first, last := samples.First(), samples.Last()
	return CPU{last.CPU.Used - first.CPU.Used, last.End - first.At, evidence.Observations{first, last}}
}

// Rises reports a share of a core that workers seen computing may be left with on a crowded machine.
// CPU time is good to 10 ms.
func (c CPU) Rises() bool { return c.Used >= 20 && c.Used >= c.Span/20 }

func (c CPU) fillsMachine() bool {
	return c.Samples != nil && c.Used >= 0.6*c.Span*evidence.Millis(c.Samples[0].CPU.Cores)
}

// Still returns the samples if the process used less than taking its dumps could explain.
func (c CPU) Still() evidence.Observations {
	if c.Used >= 20 && c.Used >= c.Span/8 {
		return nil
	}
	return c.Samples
}
