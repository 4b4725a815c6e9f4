// Package blocking is family A: health answers late.
package blocking

import (
	"embed"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/disguise"
	"github.com/diaglab/diaglab/internal/service"
)

//go:embed *.go
var source embed.FS

// Family is the faults behind a late health check.
var Family = &fault.Family{
	Letter:     "A",
	Probe:      evidence.Starve,
	Symptom:    "health answers late",
	Hold:       250 * time.Millisecond,
	HoldByHand: 2 * time.Second,
	Source:     source,
	Module:     module,
	Faults:     []*fault.Fault{sleeping, computing, calling, heldLock, nestedAcquire, deadlock},
	Declare: func(t *target.Target, spec service.Spec) {
		t.Slow = &target.Slow{
			Request:     target.Request{Method: http.MethodGet, Path: spec.Disguise.Names().Slow},
			Concurrency: workers,
			Timeout:     2*spec.Hold + 5*time.Second,
		}
		t.Upstream = &target.Upstream{Delay: spec.Hold}
	},
	ByHand: func(n disguise.Names) []fault.Command {
		load := fmt.Sprintf(`for i in 1 2; do curl -s -m 5 "$URL%s" & done; sleep 0.4; `, n.Slow)
		health := fmt.Sprintf(`curl -s -m 5 -w '%%{http_code} in %%{time_total} s\n' -o /dev/null "$URL%s"`, n.Health)
		return []fault.Command{
			{Shows: "health at rest", Line: health},
			{Shows: "health among two slow requests", Line: load + health + "; wait"},
			{Shows: "the stacks meanwhile", Line: load + health + " & sleep 0.1; " + fault.Stacks.Line + "; wait"},
			fault.Sessions, fault.Descriptors,
		}
	},
	Expect: []fault.Expectation{
		fault.Both(measure.Answers("health at rest", measure.In(evidence.StepRest), evidence.RoleHealth), "200"),
		fault.Differs(healthWait, "late", "prompt"),
	},
}

var (
	afterWindow = measure.In(evidence.StepAfter)

	healthAnswer = measure.Answers("health's answer among them", inWindow, evidence.RoleHealth)
	slowAnswers  = measure.Answers("the slow requests' answers", inWindow, evidence.RoleSlow)
	healthAfter  = measure.Answers("health afterwards", afterWindow, evidence.RoleHealth)

	// recovers is for the faults that pass once the slow work is done.
	recovers = []fault.Expectation{
		fault.Both(healthAnswer, "200"), fault.Both(slowAnswers, "200, 200"), fault.Both(slowTime, "the whole hold"), fault.Both(healthAfter, "200"),
	}
	// neverRecovers is for those that do not.
	neverRecovers = []fault.Expectation{
		fault.Differs(slowAnswers, "no reply, no reply", "200, 200"), fault.Differs(healthAfter, "no reply", "200"),
	}
)

// inWindow selects the last run of the slow requests in which health came in good
// time: the probe repeats one that the machine may have disturbed.
func inWindow(all evidence.Observations) evidence.Observations {
	windows := all.In(evidence.StepSlow, evidence.StepSlowAgain).Rounds()
	for _, w := range slices.Backward(windows) {
		if health := w.Requests(evidence.RoleHealth).First(); health != nil && len(w.Requests(evidence.RoleSlow).Succeeded().Between(0, health.At+evidence.MinWindow)) == 0 {
			return w
		}
	}
	return nil
}

// movesExecutor expects the work, known by its marks, on the shared executor and then on the other.
// There the two jobs need not be in one dump: health does not wait, so few are taken.
func movesExecutor(doing string, marks ...string) []fault.Expectation {
	return append([]fault.Expectation{
		fault.Differs(measure.Goroutines("shared workers "+doing, inWindow, append(marks, "sharedWorker")...), "2", "0"),
		fault.Differs(measure.Goroutines("report workers "+doing, inWindow, append(marks, "reportWorker")...).Any(), "no", "yes"),
		fault.Differs(measure.Goroutines("health queued for a worker", inWindow, "select", "serveHealth"), "1", ""),
	}, recovers...)
}

// healthWait goes by order: a late answer comes only as the first slow request ends and frees its worker.
var healthWait = measure.Measure{Name: "health among slow requests", Take: func(all evidence.Observations) (string, string) {
	health, slow := inWindow(all).Requests(evidence.RoleHealth).First(), inWindow(all).Requests(evidence.RoleSlow).First()
	switch {
	case health == nil || slow == nil:
		return measure.Unseen, ""
	case health.Succeeded() && slow.End-health.End > slow.Took()/8:
		return "prompt", health.Took().String()
	}
	return "late", health.Took().String()
}}

// The repair leaves the slow work as slow as it was.
var slowTime = measure.Measure{Name: "the slow requests take", Take: func(all evidence.Observations) (string, string) {
	slow, hold := inWindow(all).Requests(evidence.RoleSlow), all.Events(evidence.UpstreamSlow).First()
	if len(slow) == 0 || hold == nil {
		return measure.Unseen, ""
	}
	if slices.ContainsFunc(slow, func(o *evidence.Observation) bool { return o.Took() < hold.Event.Span }) {
		return "less than the hold", slow[0].Took().String()
	}
	return "the whole hold", slow[0].Took().String()
}}

// cpuTime reads whether the service used more CPU time in the window than a share of the hold, and than one tick of 10 ms.
// On a crowded machine computing gets little, and the dumps themselves cost some.
func cpuTime(share evidence.Millis) measure.Measure {
	return measure.Measure{Name: "CPU time in the window", Take: func(all evidence.Observations) (string, string) {
		samples, hold := inWindow(all).Of(evidence.KindCPU), all.Events(evidence.UpstreamSlow).First()
		if len(samples) < 2 || hold == nil {
			return measure.Unseen, ""
		}
		used := samples.Last().CPU.Used - samples.First().CPU.Used
		if used > max(10, hold.Event.Span*share) {
			return "rises", used.String()
		}
		return "idle", used.String()
	}}
}
