package facts

import (
	"cmp"
	"slices"

	"github.com/diaglab/diaglab/evidence"
)

// In a shorter window, scheduling alone can take half of it.
const minWindow evidence.Millis = 50

// Starve is what the starve probe shows.
type Starve struct {
	// Baseline is the health request at rest, and After the one that followed the slow replies.
	Baseline, After *evidence.Observation
	Window
	// Views are the dumps taken since health was sent, the latest first. Later is the one after the window, if any.
	Views []*View
	Later *View
}

// Window is one run of the slow requests.
type Window struct {
	All, Slow evidence.Observations
	// Health is the worst request in the window, and Closer the slow one that ended the window.
	Health, Closer *evidence.Observation
	Length         evidence.Millis
}

func readStarve(all evidence.Observations) (*Starve, *Doubt) {
	s := &Starve{
		Baseline: all.In(evidence.StepRest).Requests(evidence.RoleHealth).First(),
		After:    all.In(evidence.StepAfter).Requests(evidence.RoleHealth).First(),
		Window:   newWindow(all.In(evidence.StepSlow).Round(1)),
	}
	if again := newWindow(all.In(evidence.StepSlow).Round(2)); again.Health != nil && s.Health != nil {
		if !s.tooShort() && again.Starved() != s.Starved() {
			return nil, Missed("Health was late in one window and prompt in another.")
		}
		s.Window = again
	}
	switch {
	case s.Health == nil || len(s.Slow) == 0 || s.After == nil || s.Baseline == nil:
		return nil, Lacking("the slow requests and health before, among and after them")
	case !s.Baseline.Succeeded():
		return nil, Doubtful("Mend health first.", "Health fails at rest (%s), so nothing can be learnt from it under load.", s.Baseline.HTTP.Answer())
	case s.tooShort():
		return nil, Doubtful("Declare a slow request that succeeds and takes 200 ms or more.",
			"The slow requests did not last long enough to time health among them (%s).", s.Slow[0].Describe()).Retried()
	case s.Baseline.Took() > s.Length/4:
		return nil, Doubtful("Declare a slow request that takes at least four times as long as health.",
			"Health takes %s at rest, too much of a window of %s.", s.Baseline.Took(), s.Length).Retried()
	}
	s.readViews(all)
	return s, nil
}

func newWindow(all evidence.Observations) Window {
	w := Window{All: all, Slow: all.Requests(evidence.RoleSlow)}
	if checks := all.Requests(evidence.RoleHealth); len(checks) > 0 {
		w.Closer, w.Length = evidence.Window(checks[0], w.Slow)
		longest := slices.MaxFunc(checks, func(a, b *evidence.Observation) int { return cmp.Compare(a.Took(), b.Took()) })
		w.Health = cmp.Or(checks.Failed().First(), longest)
	}
	return w
}

// Starved compares health's wait with the window and never with its baseline,
// of which a sound check beside busy workers is many times.
func (w Window) Starved() bool { return !w.Health.Succeeded() || w.Health.Took() > w.Length/2 }

// tooShort also holds if a slow request had finished before health was first
// sent. That freed a worker, so a prompt answer proves nothing.
func (w Window) tooShort() bool {
	return w.Length < minWindow || !w.Starved() && len(w.Slow.Succeeded().Between(0, w.Closer.End-w.Length)) > 0
}

// Symptom says what became of health, as the start of a sentence.
func (w Window) Symptom() string {
	switch {
	case w.Health.HTTP.Status == 0:
		return "Health got no answer in " + w.Health.Took().String()
	case !w.Health.Succeeded():
		return "Health answered " + w.Health.HTTP.Answer()
	}
	return "Health waited " + w.Health.Took().String()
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

// Still returns the samples if the process used less than taking its dumps could explain.
func (c CPU) Still() evidence.Observations {
	if c.Used >= 20 && c.Used >= c.Span/8 {
		return nil
	}
	return c.Samples
}
