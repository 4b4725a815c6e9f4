package lab_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
)

func withOneKey(t *target.Target) { t.Requests[0].Path = "/orders?key=1" }

func withLittleTime(t *target.Target) { t.Settle = 0 }

func (s testServices) findsLeaksPerRequest(t *testing.T) {
	sideBySide(t, []planted{
		{"leaky", "producer,one-in-twenty", evidence.Repeat, rules.ProducerLeftBlocked, "main.leak", nil},
		{"leaky", "producer,slow", evidence.Repeat, rules.ProducerLeftBlocked, "main.leak", withLittleTime},
		{"leaky", "body,one-in-twenty", evidence.Repeat, rules.HTTPConnectionLeak, "", nil},
		{"leaky", "file,one-in-twenty,background", evidence.Repeat, rules.LeaseNotReleased, "", nil},
		{"leaky", "file,when-refused", evidence.Repeat, rules.LeaseNotReleased, "", withOneKey},
		{"leaky", "file,when-refused,refuses-with-500", evidence.Repeat, rules.LeaseNotReleased, "", withOneKey},
		{"leaky", "temporary-file,one-in-twenty", evidence.Repeat, rules.CleanupFailed, "", nil},
		{"leaky", "transaction", evidence.Repeat, rules.ConnectionNotReturned, "main.order", nil},
		{"leaky", "connection,one-in-twenty,pool-starts-full,unhurried", evidence.Repeat, rules.ConnectionNotReturned, "main.order", nil},
		{"leaky", "connection", evidence.Repeat, rules.ConnectionNotReturned, "", withoutStacks},
		{"leaky", "place", evidence.Repeat, rules.LeaseNotReleased, "", nil},
		{"leaky", "place", evidence.Repeat, rules.LeakPerRequest, "", withoutStacks},
		{"leaky", "thread,one-in-twenty", evidence.Repeat, rules.LeakPerRequest, "", withoutStacks},
		{"leaky", "watchers,one-in-twenty,workers", evidence.Repeat, rules.LeakPerRequest, "main.watchStock", nil},
		{"leaky", "crashes", evidence.Repeat, rules.ServiceCrashed, "", nil},
	}, s.diagnose)
}

func (s testServices) passesSoundRepeats(t *testing.T) {
	cases := []planted{
		{"leaky", "refuses-with-500", evidence.Repeat, healthy, "", withOneKey},
		{"leaky", "one-key", evidence.Repeat, healthy, "", withOneKey},
		{"leaky", "no-stacks,keep-alive", evidence.Repeat, healthy, "", withoutStacks},
	}
	for _, design := range []string{
		"sound", "keep-alive,pool-starts-full", "workers", "file-cache", "background", "long-background", "fails-now-and-then", "slow", "rate-limit,says-so",
	} {
		cases = append(cases, planted{"leaky", design, evidence.Repeat, healthy, "", nil})
	}
	for _, design := range []string{"rate-limit", "sells-out", "very-slow", "slow,workers"} {
		cases = append(cases, planted{"leaky", design, evidence.Repeat, inconclusive, "", withLittleTime})
	}
	sideBySide(t, cases, s.diagnose)
}

func (s testServices) tellsOfEachRepeatedRequest(t *testing.T) {
	file := s.load(t, "leaky", "watchers,file,keep-alive", nil)
	file.Target.Requests = append(file.Target.Requests, target.Named{Name: "typo", Request: target.Request{Method: "POST", Path: "/odrers"}})
	result, err := shared.Check(t.Context(), file, lab.CheckOptions{Probes: []evidence.Probe{evidence.Repeat}, Out: t.TempDir()})
	if err != nil || len(result.Probes) != 2 || len(result.Probes[0].Diagnosis.Findings) != 1 {
		t.Fatalf("%+v, %v", result.Probes, err)
	}
	order, typo := result.Probes[0], result.Probes[1]
	if says := typo.Diagnosis.Summary; typo.Title() != "repeat typo" || !strings.Contains(says, "typo did not succeed") || !strings.Contains(says, "404") {
		t.Errorf("%s: %s", typo.Title(), says)
	}
	f, told := order.Diagnosis.Findings[0], reasonsOf(order)
	if f.Title() != "leak-per-request in order" || f.Trial != "order/repeat" || f.Timing {
		t.Errorf("%+v", f)
	}
	if stock := strings.Index(told, "watchStock"); stock < 0 || strings.Index(told, "watchPrice") < stock ||
		strings.Count(told, "After ") != 1 || !strings.Contains(told, "goroutines that it had not at rest. It also has") {
		t.Errorf("the load is not said once, or the groups are not in order of size:\n%s", told)
	}
	if _, err := os.Stat(filepath.Join(order.Dir, "earlier-1")); err != nil {
		t.Errorf("the finding was not seen twice: %v", err)
	}
	bundle, err := record.LoadBundle(order.Dir)
	if err != nil || len(bundle.Observations) > 80 {
		t.Fatalf("the bundle is not small: %v", err)
	}
	for all, i := bundle.Observations, 0; i < len(all); i++ {
		if bundle.Observations = slices.Delete(slices.Clone(all), i, i+1); classify.Bundle(bundle).Verdict == diagnosis.Healthy {
			t.Errorf("without %s, the leak is healthy", all[i].ID)
		}
	}
}
