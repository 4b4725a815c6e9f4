package story_test

import (
	"strings"
	"testing"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/report/story"
)

func get(role evidence.Role, status int, followUp bool) *evidence.Exchange {
	return &evidence.Exchange{Role: role, Method: "GET", Path: "/" + string(role), Outcome: evidence.Replied, Status: status, FollowUp: followUp}
}

func TestStories(t *testing.T) {
	open := func(n int) *evidence.Descriptors { return &evidence.Descriptors{List: make([]evidence.Descriptor, n)} }
	for name, c := range map[string]struct {
		all  evidence.Observations
		want string
	}{
		"follow-ups that came out alike share a line": {evidence.Observations{
			{Step: "new-step", End: 1, HTTP: get(evidence.RoleWrite, 504, false)},
			{Step: "new-step", At: 1, End: 2, HTTP: get(evidence.RoleWrite, 504, false)},
			{Step: "new-step", At: 2, End: 3, HTTP: get(evidence.RoleWrite, 409, true)},
			{Step: "new-step", At: 3, End: 4, HTTP: get(evidence.RoleWrite, 409, true)},
			{Step: "new-step", At: 4, End: 5, HTTP: get(evidence.RoleWrite, 200, true)},
		}, `new-step
o1 GET /write → 504 after 1.0 ms
o2 GET /write → 504 after 1.0 ms
o3 GET /write → 409, 2 times
o5 GET /write → 200 after 1.0 ms`},

		"a round with its own event is told apart": {evidence.Observations{
			{Step: "load", Round: 1, Event: &evidence.Event{Action: "two at once"}},
			{Step: "load", Round: 1, End: 1, HTTP: get(evidence.RoleSlow, 200, false)},
			{Step: "load", Round: 1, End: 2, HTTP: get(evidence.RoleSlow, 200, false)},
			{Step: "load", Round: 2, At: 2, End: 2, Event: &evidence.Event{Action: "one alone"}},
			{Step: "load", Round: 2, At: 2, End: 5, HTTP: get(evidence.RoleSlow, 200, false)},
		}, `load
o1 two at once
o3 GET /slow → 200 after 2.0 ms, the slowest of 2
o4 one alone
o5 GET /slow → 200 after 3.0 ms`},

		"further disconnects end with the last sample": {evidence.Observations{
			{Step: "extra", Round: 7, End: 1, HTTP: get(evidence.RoleStream, 200, true)},
			{Step: "extra", Round: 7, At: 1, End: 2, Descriptors: open(3)},
			{Step: "extra", Round: 8, At: 2, End: 3, HTTP: get(evidence.RoleStream, 200, true)},
			{Step: "extra", Round: 8, At: 3, End: 4, Descriptors: open(4)},
		}, `extra
o3 rounds 7 to 8: 200, 2 times; then 4 descriptors`},

		"a batch of repeats is told with its count and its sample": {evidence.Observations{
			{Step: evidence.StepBatch, Round: 1, End: 1, HTTP: get(evidence.RoleRequest, 409, false)},
			{Step: evidence.StepBatch, Round: 1, At: 1, End: 1, Event: &evidence.Event{Action: evidence.Repeated, Count: 100}},
			{Step: evidence.StepBatch, Round: 1, At: 1, End: 2, Descriptors: open(3)},
		}, `Send it again and again
o1 GET /request → 409 after 1.0 ms
o2 100 more requests completed
o3 then 3 descriptors`},

		"work that outlasts a signal follows it": {evidence.Observations{
			{Step: "quit", At: 1, End: 1, Instance: 1, Event: &evidence.Event{Action: evidence.Terminated, Signal: "SIGQUIT", Span: 500}},
			{Step: "before", End: 2, HTTP: get(evidence.RoleUpload, 200, false)},
		}, `quit
o1 SIGQUIT to instance 1, which has 500 ms
o2 GET /upload → 200 after 2.0 ms`},
	} {
		b := &evidence.Bundle{Observations: c.all}
		b.Number()
		var got []string
		for _, step := range story.Of(b).Steps {
			got = append(got, step.Caption)
			for _, l := range step.Lines {
				got = append(got, l.ID+" "+l.Says)
			}
		}
		if told := strings.Join(got, "\n"); told != c.want {
			t.Errorf("%s:\n%s\nwant:\n%s", name, told, c.want)
		}
	}
}

func TestALongStorySaysWhatItLeavesOut(t *testing.T) {
	b := &evidence.Bundle{}
	for range 250 {
		b.Observations = append(b.Observations, &evidence.Observation{Step: "count", Rows: &evidence.Rows{}})
	}
	if s := story.Of(b); len(s.Steps[0].Lines) != 200 || s.Omitted != 50 {
		t.Errorf("it has %d lines, and leaves out %d", len(s.Steps[0].Lines), s.Omitted)
	}
}
