// Package rollout is family E: requests fail around a release.
package rollout

import (
	"embed"
	"fmt"
	"net/http"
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

// Family is the faults behind a failed rollout.
var Family = &fault.Family{
	Letter:     "E",
	Probe:      evidence.Rollout,
	Symptom:    "requests fail around a release",
	Hold:       250 * time.Millisecond,
	HoldByHand: 20 * time.Second,
	Source:     source,
	Module:     module,
	Faults:     []*fault.Fault{earlyReady, earlyClose, tiedLiveness},
	Declare: func(t *target.Target, spec service.Spec) {
		n := spec.Disguise.Names()
		t.Database, t.Schema = target.OwnSchema, spec.SQL("create table orders as select generate_series(1, 20) as id")
		t.Ready = &target.Request{Method: http.MethodGet, Path: n.Ready}
		t.Traffic = &target.Request{Method: http.MethodGet, Path: n.Traffic}
		t.Upstream = &target.Upstream{Optional: true}
		t.RoutingDelay = routingDelay(spec)
		t.Parting += 2 * t.RoutingDelay
	},
	ByHand: func(n disguise.Names) []fault.Command {
		all := fmt.Sprintf(`for p in %s %s %s; do curl -s -o /dev/null -w "$p %%{http_code}\n" "$URL$p"; done`, n.Health, n.Ready, n.Traffic)
		return []fault.Command{
			{Shows: "liveness, readiness and traffic, at once: start-up takes the length of the hold", Line: all},
			{Shows: "the same once it has started", Line: fmt.Sprintf(`until curl -sf -o /dev/null "$URL%s"; do sleep 1; done; `, n.Traffic) + all},
			{Shows: "the same with the dependency down", Line: `curl -s -o /dev/null -X POST "$UPSTREAM/-/fail"; ` + all},
			{Shows: "the same just after SIGTERM", Line: "kill -TERM $PID; sleep 0.2; " + all},
			fault.Log,
		}
	},
}

func routingDelay(spec service.Spec) time.Duration {
	if spec.ByHand {
		return 2 * time.Second
	}
	return spec.Scaled(200 * time.Millisecond)
}

var (
	outage = measure.In(evidence.StepOutage)

	newFailures = failures("failed requests on the new instance", 2)
	oldFailures = failures("failed requests on the old instance", 1)
	liveness    = measure.Answers("liveness with the dependency down", outage, evidence.RoleHealth)
	degrades    = fault.Both(measure.Answers("traffic with the dependency down", outage, evidence.RoleTraffic), threeOK)
)

const threeOK = "200, 200, 200"

// failures counts traffic up to the end of the routing delay.
func failures(name string, instance int) measure.Measure {
	return measure.Measure{Name: name, Take: func(all evidence.Observations) (string, string) {
		retired := all.Events(evidence.Retired).First()
		if retired == nil {
			return measure.Unseen, ""
		}
		traffic := all.In(evidence.StepArrive, evidence.StepRetire).On(instance).Requests(evidence.RoleTraffic).Between(0, retired.At+retired.Event.Span)
		failed := traffic.Failed()
		if len(failed) == 0 {
			return "none", fmt.Sprint("of ", len(traffic))
		}
		return "some", fmt.Sprintf("%d of %d", len(failed), len(traffic))
	}}
}

var notReadyAtFirst = measure.Measure{Name: "the new instance is unready at first", Take: func(all evidence.Observations) (string, string) {
	first := all.In(evidence.StepArrive).Requests(evidence.RoleReady).First()
	if first == nil {
		return measure.Unseen, ""
	}
	return measure.YesNo(!first.HTTP.OK()), ""
}}
