// Package lease is family C: clients hang up, and something is not given back.
package lease

import (
	"embed"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/disguise"
	"github.com/diaglab/diaglab/internal/service"
)

const rounds = 6

//go:embed *.go
var source embed.FS

// Family is the faults behind a leak after a disconnect.
var Family = &fault.Family{
	Letter:  "C",
	Probe:   evidence.Cancel,
	Symptom: "clients hang up, and something is not given back",
	Source:  source,
	Module:  module,
	Faults:  []*fault.Fault{unreleased, unnoticed, blockedProducer, failedCleanup, openTransaction, unclosedBody},
	Declare: func(t *target.Target, spec service.Spec) {
		t.Stream = &target.Stream{
			Request: target.Request{Method: http.MethodGet, Path: spec.Disguise.Names().Stream},
			Rounds:  rounds,
			Batches: []int{24},
			Reading: time.Second,
			Settle:  max(spec.Hold, spec.Scaled(250*time.Millisecond)),
		}
	},
	ByHand: func(n disguise.Names) []fault.Command {
		return []fault.Command{
			{Shows: "hang up on the stream three times", Line: fmt.Sprintf(
				`for i in 1 2 3; do curl -s -m 0.3 -o /dev/null -w '%%{http_code} after %%{size_download} bytes\n' "$URL%s"; done`, n.Stream)},
			fault.Descriptors, fault.Files, fault.Stacks, fault.Sessions,
		}
	},
	Expect: []fault.Expectation{fault.Both(hungUpMidStream, "yes")},
}

var (
	roundTwo  = measure.InRound(evidence.StepRound, 2)
	lastRound = measure.InRound(evidence.StepRound, rounds)

	answers       = measure.Answers("the six rounds' answers", measure.In(evidence.StepRound), evidence.RoleStream)
	refusedFrom3  = fault.Differs(answers, "200, 200, 503, 503, 503, 503", allServed)
	alwaysServed  = fault.Both(answers, allServed)
	noHandlerLeft = fault.Both(measure.Goroutines("handlers left at the end", lastRound, "serveStream"), "0")
)

const allServed = "200, 200, 200, 200, 200, 200"

var hungUpMidStream = measure.Measure{Name: "each hang-up came after 8 KiB, mid-stream", Take: func(all evidence.Observations) (string, string) {
	served := all.In(evidence.StepRound).Requests(evidence.RoleStream).Where(func(o *evidence.Observation) bool { return o.HTTP.Accepted() })
	early := served.Where(func(o *evidence.Observation) bool { return o.HTTP.Outcome != evidence.HungUp || o.HTTP.Bytes < 8<<10 })
	return measure.YesNo(len(served) > 0 && len(early) == 0), ""
}}

func openLeaseFiles(name string, where measure.Where) measure.Measure {
	return measure.Last(name, where, evidence.KindDescriptors, func(o *evidence.Observation) (n int) {
		for _, d := range o.Descriptors.List {
			if strings.HasPrefix(d.Name, "$TMPDIR/"+leasePrefix) {
				n++
			}
		}
		return n
	})
}

// socketsStay goes round by round, since the observer's own connection may be replaced at any time.
var socketsStay = measure.Measure{Name: "each stream leaves a socket open", Take: func(all evidence.Observations) (string, string) {
	samples := all.In(evidence.StepRest, evidence.StepRound).Of(evidence.KindDescriptors)
	served := len(all.In(evidence.StepRound).Requests(evidence.RoleStream).Where(func(o *evidence.Observation) bool { return o.HTTP.Accepted() }))
	if len(samples) != rounds+1 {
		return measure.Unseen, ""
	}
	lasting := samples.Last().Descriptors.SocketsSince(samples.First().Descriptors)
	for round := 1; round <= served; round++ {
		opened := samples[round].Descriptors.SocketsSince(samples[round-1].Descriptors)
		if !slices.ContainsFunc(opened, func(name string) bool { return slices.Contains(lasting, name) }) {
			return "no", ""
		}
	}
	return "yes", evidence.Plural(served, "stream")
}}
