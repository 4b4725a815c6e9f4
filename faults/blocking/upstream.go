package blocking

import (
	"net/http"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/service"
)

// Harmless for as long as the dependency is quick.
func quoteInPlace(s *shop) service.Future {
	return service.Finished(s.quote())
}

// A slow dependency now fills this executor and no other.
func quoteElsewhere(s *shop) service.Future {
	return s.reports.Submit(s.quote)
}

func (s *shop) quote() error { return s.Call(s.Life, http.MethodGet, s.Price, "") }

var calling = &fault.Fault{
	Profile: "A3",
	Cause:   rules.UpstreamOnExecutor,
	Buggy:   reporting(quoteInPlace),
	Fixed:   reporting(quoteElsewhere),
	FixOnly: []string{"reports"},
	Expect:  append(movesExecutor("in a round trip", "net/http.(*Transport).roundTrip"), fault.Differs(cpuTime(1.0/2), "idle", "")),
	Lesson: fault.Lesson{
		Bug:      "The report calls a dependency from the executor that every request shares. When the dependency slows down, so does everything.",
		Decides:  "Both shared workers are in the HTTP transport's round trip, with sockets open to the dependency, and CPU time stands still.",
		Look:     []fault.Command{fault.Stacks, fault.Descriptors},
		Tempting: "\"It is the dependency's outage.\" That explains the slow reports. It does not explain health, which never calls it.",
		Limits:   "Reports still wait for the dependency. Without a timeout on the call, one that hangs fills the reports executor for good.",
		Reports:  []string{"argoproj/argo-workflows#13011"},
	},
}
