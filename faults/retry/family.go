// Package retry is family B: the order timed out, and the customer tried again.
package retry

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

// Family is the faults behind a retried write.
var Family = &fault.Family{
	Letter:     "B",
	Probe:      evidence.Retry,
	Symptom:    "the order timed out, and the customer tried again",
	HoldByHand: 1500 * time.Millisecond,
	Source:     source,
	Module:     module,
	Faults:     []*fault.Fault{duplicate, earlyEffect, race, swallowed},
	Declare: func(t *target.Target, spec service.Spec) {
		n := spec.Disguise.Names()
		t.Database = target.OwnSchema
		t.Write = &target.Write{
			Request:     target.Request{Method: http.MethodPost, Path: n.Write, Body: `{"key":"${KEY}","qty":1}`},
			ChangedBody: `{"key":"${KEY}","qty":2}`,
			Table:       n.Table,
			Rows:        spec.SQL("select * from orders where key = $1"),
			Effect:      "POST " + n.Notify,
			Instances:   2,
			Hold:        spec.Hold,
			Timeout:     spec.Scaled(2 * time.Second),
			GiveUp:      spec.Scaled(2 * time.Second),
		}
	},
	ByHand: func(n disguise.Names) []fault.Command {
		post := func(url, key string, qty int) string {
			return fmt.Sprintf(`curl -s -w ' %%{http_code}\n' -d '{"key":"%s","qty":%d}' "%s%s"`, key, qty, url, n.Write)
		}
		rows := fault.Rows(n.Table).Line
		return []fault.Command{
			{Shows: "a timeout, no row yet, and a retry", Line: post("$URL", "k1", 1) + "; " + rows + "; " + post("$URL", "k1", 1)},
			{Shows: "the rows once the writes have ended", Line: "sleep 3; " + rows},
			{Shows: "one key to two instances at once", Line: post("$URL", "k2", 1) + " & " + post("$URL2", "k2", 1) + "; sleep 3; " + rows},
			{Shows: "a used key with another body", Line: post("$URL", "k1", 2) + "; sleep 2; " + rows},
			{Shows: "what became of each write, and the calls to the dependency", Line: fault.Log.Line},
			fault.Sessions,
		}
	},
	Expect: []fault.Expectation{
		fault.Both(measure.Answers("a held write and its retry", held, evidence.RoleWrite), "504, 504"),
		fault.Both(writeSeenWaiting, "yes"),
	},
}

var (
	held     = measure.In(evidence.StepHeld)
	repeated = measure.In(evidence.StepOnce, evidence.StepRepeat)
	raced    = measure.In(evidence.StepRace)
	changed  = measure.In(evidence.StepChanged)

	heldRows      = measure.Rows("rows at the 504, and after release", held)
	repeatedRows  = measure.Rows("rows after a success, and its repeat", repeated)
	racedRows     = measure.Rows("rows after two attempts at once", raced)
	changedAnswer = measure.Answers("a used key with another body", changed, evidence.RoleWrite)

	// raceIsSettled is what a unique key makes of two attempts at once.
	raceIsSettled = []fault.Expectation{
		fault.Both(measure.Waiting("attempts at once in the database", raced), "2"),
		fault.Both(racedRows, "1"),
		fault.Both(racedInserts, "1 and 0"),
	}
)

var writeSeenWaiting = measure.Measure{Name: "the write is seen waiting", Take: func(all evidence.Observations) (string, string) {
	sample := held(all).Of(evidence.KindSessions).First()
	return measure.YesNo(sample != nil && sample.Sessions.Waiting() > 0), ""
}}

var repeatedResult = measure.Measure{Name: "the repeat returns", Take: func(all evidence.Observations) (string, string) {
	replies := repeated(all).Requests(evidence.RoleWrite)
	switch {
	case len(replies) < 2:
		return measure.Unseen, ""
	case replies[1].HTTP.OK() && replies[0].HTTP.Digest == replies[1].HTTP.Digest:
		return "the first result", ""
	}
	return "another result", ""
}}

// The second instance has seen no other write, so its counter tells who won.
var racedInserts = measure.Measure{Name: "rows that each attempt inserted", Take: func(all evidence.Observations) (string, string) {
	second, rows := raced(all).On(2).Of(evidence.KindCounters).Last(), raced(all).Of(evidence.KindRows).Last()
	if second == nil || rows == nil {
		return measure.Unseen, ""
	}
	theirs := int(second.Counters.Values["inserted"])
	return fmt.Sprintf("%d and %d", max(theirs, rows.Rows.Count-theirs), min(theirs, rows.Rows.Count-theirs)), ""
}}

var repeatedEffects = measure.Measure{Name: "notifications for the repeated key", Take: func(all evidence.Observations) (string, string) {
	return fmt.Sprint(len(repeated(all).Of(evidence.KindCall).Key(evidence.KeyRepeated))), ""
}}

var changedRows = measure.Measure{Name: "the rows after the other body", Take: func(all evidence.Observations) (string, string) {
	before, after := repeated(all).Of(evidence.KindRows).Last(), changed(all).Of(evidence.KindRows).Last()
	switch {
	case before == nil || after == nil:
		return measure.Unseen, ""
	case before.Rows.Same(after.Rows):
		return "unchanged", ""
	}
	return "changed", ""
}}
