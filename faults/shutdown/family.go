// Package shutdown is family D: something goes wrong whenever it is stopped.
package shutdown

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

// Family is the faults behind a bad stop.
var Family = &fault.Family{
	Letter:     "D",
	Probe:      evidence.Stop,
	Symptom:    "something goes wrong whenever it is stopped",
	Hold:       250 * time.Millisecond,
	HoldByHand: 2 * time.Second,
	Source:     source,
	Module:     module,
	Faults:     []*fault.Fault{lostWork, skippedCleanup, lateJob, endlessDrain, wrapper},
	Declare: func(t *target.Target, spec service.Spec) {
		n := spec.Disguise.Names()
		t.Database, t.Schema = target.OwnSchema, spec.SQL("create table orders (id bigserial, key text not null, qty int not null)")
		t.Ready = &target.Request{Method: http.MethodGet, Path: n.Ready}
		t.Write = &target.Write{
			Request: target.Request{Method: http.MethodPost, Path: n.Write + "?key=${KEY}"},
			Table:   n.Table, Rows: spec.SQL("select * from orders where key = $1"), Timeout: spec.Scaled(50 * time.Millisecond),
		}
		t.Slow = &target.Slow{Request: target.Request{Method: http.MethodGet, Path: n.Slow}}
		t.Stream = &target.Stream{Request: target.Request{Method: http.MethodGet, Path: n.Stream}}
		t.RemovedOnExit = []string{"${TMPDIR}/*.lock"}
	},
	ByHand: func(n disguise.Names) []fault.Command {
		job := func(key string) string {
			return fmt.Sprintf(`curl -s -o /dev/null -w 'job %s: %%{http_code}\n' -X POST "$URL%s?key=%[1]s"`, key, n.Write)
		}
		return []fault.Command{
			{Shows: "a stream, a job, SIGTERM, and a second job", Line: fmt.Sprintf(
				`curl -s -m 20 -o /dev/null "$URL%s" & %s; sleep 0.3; kill -TERM $PID; sleep 0.3; %s`, n.Stream, job("one"), job("two"))},
			{Shows: "whether it still answers", Line: fmt.Sprintf(`sleep 3; curl -s -w '%%{http_code}\n' "$URL%s"`, n.Health)},
			fault.Rows(n.Table), fault.Files, fault.Stacks, fault.Log,
		}
	},
	Expect: []fault.Expectation{
		fault.Both(measure.Answers("job one", working, evidence.RoleWrite), "202"),
		fault.Both(measure.Waiting("job one waiting in PostgreSQL", working), "1"),
		fault.Both(measure.Files("lock files while it runs", working), "1"),
	},
}

var (
	working = measure.In(evidence.StepWork)
	stopped = measure.In(evidence.StepStopped)

	rowsOne    = measure.Rows("rows of job one", stopped.Key(1))
	rowsTwo    = measure.Rows("rows of job two", stopped.Key(2))
	slowAnswer = measure.Answers("the slow request", working, evidence.RoleSlow)
	lockFiles  = measure.Files("lock files after the stop", stopped)

	// A 503 and a refused connection are recorded as different things, and both turn a job away.
	jobTwo = measure.Measure{Name: "job two", Take: func(all evidence.Observations) (string, string) {
		job := all.In(evidence.StepSignal).Requests(evidence.RoleWrite).First()
		switch {
		case job == nil:
			return measure.Unseen, ""
		case job.HTTP.Accepted():
			return "accepted", job.HTTP.Answer()
		}
		return "turned away", job.HTTP.Answer()
	}}

	// finishesWork is for the faults that lose nothing from before the signal.
	finishesWork = []fault.Expectation{fault.Both(rowsOne, "1"), fault.Both(slowAnswer, "200")}
)
