package lab_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
)

// bug is one of the mixed service's bugs, with the cause that it has alone.
type bug struct {
	name  string
	cause diagnosis.Cause
}

// pairsOf lists every two of the bugs, less those that cannot both show.
func pairsOf(probe evidence.Probe, bugs []bug, exclusive ...string) (cases []planted) {
	for i, a := range bugs {
		for _, b := range bugs[i+1:] {
			if both := a.name + "," + b.name; a.cause != b.cause && !slices.Contains(exclusive, both) {
				cases = append(cases, planted{"mixed", both, probe, a.cause + ", " + b.cause, "", fewBatches})
			}
		}
	}
	return cases
}

// fewBatches is for a service that is known to have no large pool.
func fewBatches(t *target.Target) { t.Stream.Batches = []int{24, 12} }

// reportsBothOfTwoFaults lists the bugs in the order in which their causes are reported.
func (s testServices) reportsBothOfTwoFaults(t *testing.T) {
	leaks := pairsOf(evidence.Cancel, []bug{
		{"deaf", rules.DisconnectNotNoticed}, {"producer", rules.ProducerLeftBlocked}, {"transaction", rules.ConnectionNotReturned},
		{"body", rules.HTTPConnectionLeak}, {"open-file", rules.LeaseNotReleased}, {"closed-file", rules.CleanupFailed},
		// A handler that never returns may be holding whatever is open, and would release it if it did.
	}, "deaf,transaction", "deaf,body", "deaf,open-file")
	leaks = append(leaks,
		planted{"mixed", "producer,seat", evidence.Cancel, rules.ProducerLeftBlocked + ", " + rules.LeaseNotReleased, "", nil},
		planted{"mixed", "body,seat", evidence.Cancel, rules.HTTPConnectionLeak + ", " + rules.LeaseNotReleased, "", nil})
	writes := pairsOf(evidence.Retry, []bug{
		{"debit-twice", rules.DuplicateWrite}, {"race", rules.CheckThenInsert}, {"effect-first", rules.EffectBeforeDedup}, {"swallows", rules.KeyReuseSwallowed},
		// Another body is debited too, so it is not dropped.
	}, "debit-twice,swallows")
	sideBySide(t, append(leaks, writes...), s.diagnose)
}

func withUploadAlone(t *target.Target) { t.Write, t.Slow, t.Stream = nil, nil, nil }

func (s testServices) findsBrokenPromises(t *testing.T) {
	sideBySide(t, []planted{
		{"mixed", "blocks-midway", evidence.Starve, rules.HealthStarved, "", func(t *target.Target) { t.Pprof, t.HealthTimeout = "", 300*time.Millisecond }},
		{"mixed", "crashes", evidence.Starve, rules.ServiceCrashed, "", nil},
		{"mixed", "leaves-port", evidence.Starve, rules.ServiceCrashed, "", nil},

		{"mixed", "debit-twice", evidence.Retry, rules.DuplicateWrite, "", nil},
		{"mixed", "debit-race,provider-dedups", evidence.Retry, rules.CheckThenInsert, "", nil},
		{"mixed", "no-dedup", evidence.Retry, rules.DuplicateWrite, "", func(t *target.Target) { t.Write.Table, t.Write.Rows = "", "" }},
		{"mixed", "marks-before-storing", evidence.Retry, rules.AcknowledgedWriteLost, "", nil},
		{"mixed", "claims-before-storing", evidence.Retry, rules.RetryRefused, "", nil},
		{"mixed", "repeat-gets-500", evidence.Retry, rules.RetryRefused, "", nil},
		{"mixed", "effect-needs-client", evidence.Retry, rules.EffectLost, "", nil},

		{"mixed", "open-file,one-in-five", evidence.Cancel, rules.LeaseNotReleased, "", nil},
		{"mixed", "deaf,one-in-five", evidence.Cancel, rules.DisconnectNotNoticed, "main.export", nil},
		{"mixed", "connection,pool-starts-full", evidence.Cancel, rules.ConnectionNotReturned, "main.take", nil},
		{"mixed", "connection,pool-starts-full", evidence.Cancel, rules.ConnectionNotReturned, "", withoutPprof},
		{"mixed", "unreaped", evidence.Cancel, rules.LeakAfterDisconnect, "", fewBatches},
		{"mixed", "thread", evidence.Cancel, rules.LeakAfterDisconnect, "", func(t *target.Target) { withoutPprof(t); fewBatches(t) }},

		{"mixed", "closes-connections", evidence.Stop, rules.AcceptedWorkLost, "", withUploadAlone},
		{"mixed", "waits-for-idle-connections", evidence.Stop, rules.DrainNeverEnds, "", nil},
		{"mixed", "notifies-later,forgets-background", evidence.Stop, rules.AcceptedWorkLost, "", func(t *target.Target) { t.Slow = nil }},
	}, s.diagnose)
}

func (s testServices) passesSoundDesigns(t *testing.T) {
	sideBySide(t, []planted{
		{"mixed", "", evidence.Starve, healthy, "", nil},
		{"mixed", "touches,ships-later", evidence.Retry, healthy, "", nil},
		{"mixed", "touches", evidence.Retry, inconclusive, "", func(t *target.Target) { t.Write.Effect = "POST /elsewhere" }},
		{"mixed", "effect-first,provider-dedups", evidence.Retry, healthy, "", nil},
		{"mixed", "outbox", evidence.Retry, healthy, "", nil},
		{"mixed", "pool-of-100", evidence.Cancel, healthy, "", nil},
		{"mixed", "cache-of-20", evidence.Cancel, healthy, "", nil},
		{"mixed", "rate-limit", evidence.Cancel, inconclusive, "", nil},
		{"mixed", "rate-limit,says-so", evidence.Cancel, healthy, "", nil},
		{"mixed", "", evidence.Stop, healthy, "", func(t *target.Target) { withUploadAlone(t); t.StopSignal = syscall.SIGQUIT }},
		{"mixed", "outbox", evidence.Stop, healthy, "", nil},
		{"mixed", "notifies-later", evidence.Stop, healthy, "", nil},
	}, s.diagnose)
}

func (s testServices) saysWhereHealthGaveWay(t *testing.T) {
	result, err := shared.Check(t.Context(), s.load(t, "mixed", "gate-of-eight", nil), lab.CheckOptions{Probes: []evidence.Probe{evidence.Starve}})
	if err != nil || result.Verdict != diagnosis.Fault {
		t.Fatalf("%s, %v", result.Verdict, err)
	}
	if f := result.Probes[0].Diagnosis.Findings[0]; f.Cause != rules.BlockingOnExecutor || f.Location.Func != "main.report" {
		t.Errorf("got %s in %s", f.Cause, f.Where())
	}
	const want = "It held at 4, gave way at 8 slow requests, and came back afterwards."
	if got := strings.Join(result.Probes[0].Diagnosis.Findings[0].Consequences, " "); got != want {
		t.Errorf("got %q", got)
	}
}

func (s testServices) acceptsOneOfTwoFaults(t *testing.T) {
	file := s.load(t, "mixed", "producer,closed-file", nil)
	file.Accept = map[string]string{string(rules.ProducerLeftBlocked): "known"}
	fewBatches(file.Target)
	result, err := shared.Check(t.Context(), file, lab.CheckOptions{Probes: []evidence.Probe{evidence.Cancel}})
	if err != nil || result.Verdict != diagnosis.Fault || len(result.Probes[0].Accepted) != 1 {
		t.Errorf("%+v, %v", result.Probes[0], err)
	}
}
