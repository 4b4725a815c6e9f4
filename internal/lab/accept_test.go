package lab

import (
	"maps"
	"testing"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/internal/lab/record"
)

func TestAcceptingAFindingInOneRequestAcceptsNoOther(t *testing.T) {
	for _, c := range []struct {
		accept, want map[string]string
		status       record.Status
	}{
		{map[string]string{"x in a": "one"}, map[string]string{"x in a": "one"}, record.Failed},
		{map[string]string{"x in a": "one", "x": "all"}, map[string]string{"x in a": "one", "x in b": "all"}, record.Passed},
	} {
		run := &record.Run{Diagnosis: diagnosis.Diagnosis{Verdict: diagnosis.Fault, Findings: []diagnosis.Finding{{Cause: "x", Request: "a"}, {Cause: "x", Request: "b"}}}}
		if judgeCheck(run, c.accept); run.Status != c.status || !maps.Equal(run.Accepted, c.want) {
			t.Errorf("with %v: %s, accepting %v", c.accept, run.Status, run.Accepted)
		}
	}
}
