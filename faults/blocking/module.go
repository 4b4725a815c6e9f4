package blocking

import (
	"slices"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

func module() fault.Module {
	return fault.Module{
		Must: []string{
			"`GET /report` does its slow work, which takes at least `$HOLD`, and then answers 200. Six may come at once, and none is refused.",
			"`GET /healthz` answers 200 promptly, during the reports and after them.",
		},
		Duties: []measure.Measure{
			measure.Holds("every report succeeds", func(all evidence.Observations) bool {
				slow := all.Requests(evidence.RoleSlow)
				return len(slow) > 0 && len(slow.Failed()) == 0
			}),
			measure.Holds("every report does its slow work", func(all evidence.Observations) bool {
				hold := all.Events(evidence.UpstreamSlow).First()
				return hold != nil && !slices.ContainsFunc(all.In(evidence.StepSlow).Requests(evidence.RoleSlow), func(o *evidence.Observation) bool {
					return o.Took() < hold.Event.Span
				})
			}),
		},
		// One more worker or connection is no repair.
		Strain: func(t *target.Target) { t.Slow.Concurrency = 3 * workers },
		Rename: map[string]string{"checkHealth": "checkStock"},
	}
}
