package lab_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/diaglab/diaglab/driver"
	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/proc/proctest"
	"github.com/diaglab/diaglab/internal/service"
)

func scenario(t *testing.T, profile string, variant fault.Variant) faults.Scenario {
	t.Helper()
	e, err := faults.Find(profile)
	if err != nil {
		t.Fatal(err)
	}
	return faults.Scenario{Entry: e, Variant: variant}
}

// drive replays a sequence of the test's own on a fixed twin.
func drive(t *testing.T, profile string, hold time.Duration, adjust func(*target.Target), replay func(*harness.Harness)) (evidence.Observations, error) {
	t.Helper()
	described, err := scenario(t, profile, fault.Fixed).Target(service.Spec{Hold: hold, Scale: 10})
	if err != nil {
		t.Fatal(err)
	}
	adjust(described)
	bundle, err := driver.Run(t.Context(), described, probe.Probe{Name: evidence.NoProbe, Replay: replay}, shared.Postgres, nil)
	return bundle.Observations, err
}

func TestFixedARefusesReportsPastItsQueueAndStaysHealthy(t *testing.T) {
	const places = 2 + 16
	_, err := drive(t, "A3", time.Minute, func(*target.Target) {}, func(h *harness.Harness) {
		in := h.Start()
		h.Stub.SetDelay(time.Minute, nil)
		var reports []*harness.Pending
		for range places + 2 {
			reports = append(reports, in.Send(harness.Request{Role: evidence.RoleSlow, Request: h.Target.Slow.Request}))
		}
		refused := 0
		h.Until(10*time.Second, func() bool {
			refused = 0
			for _, p := range reports {
				if p.Status() == http.StatusServiceUnavailable {
					refused++
				}
			}
			return refused >= 2
		})
		if health := in.Ask(harness.Request{Role: evidence.RoleHealth, Request: h.Target.Health}, 10*time.Second); refused != 2 || !health.HTTP.OK() {
			t.Errorf("%d reports were refused, and %s", refused, health.Describe())
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestASecondSIGTERMChangesNothing(t *testing.T) {
	all, err := drive(t, "D", 0, func(*target.Target) {}, func(h *harness.Harness) {
		in := h.Start()
		h.DB.Hold()
		in.Ask(harness.Request{Role: evidence.RoleWrite, Request: h.Target.Write.Request, Key: 1}, 10*time.Second)
		h.DB.AwaitSessions(10*time.Second, func(s *evidence.Sessions) bool { return s.Waiting() == 1 })
		for range 2 {
			in.Terminate(h.Target.Grace)
			h.Until(10*time.Second, func() bool {
				return in.Ask(harness.Request{Role: evidence.RoleReady, Request: *h.Target.Ready}, 10*time.Second).HTTP.Status == http.StatusServiceUnavailable
			})
		}
		h.DB.Release()
		in.AwaitGone(h.Target.Grace)
		in.Finish()
		h.Keep(h.DB.Rows(1))
	})
	if err != nil {
		t.Fatal(err)
	}
	exit, rows, log := all.Of(evidence.KindExit).First(), all.Of(evidence.KindRows).First(), string(all.Of(evidence.KindLog).First().Log.Text)
	if exit.Exit.Code != service.ExitStopped || rows.Rows.Count != 1 || strings.Count(log, "msg=stopping") != 1 {
		t.Errorf("%s with %s:\n%s", exit.Describe(), rows.Describe(), log)
	}
}

func TestFixedERefusesToStartWithoutItsDatabase(t *testing.T) {
	// Nothing listens on the instance's own admin port until it has its database.
	_, err := drive(t, "E", 0, func(t *target.Target) {
		t.Env = map[string]string{"DATABASE_URL": "postgres://127.0.0.1:${ADMIN_PORT}/shop"}
	}, func(h *harness.Harness) { h.Start() })
	if err == nil || !strings.Contains(err.Error(), "ended before it served") || !strings.Contains(err.Error(), "database:") {
		t.Error(err)
	}
}

func TestAMissedWindowIsKeptAndTriedWider(t *testing.T) {
	// A window needs 50 ms, which this hold cannot give before it has been doubled twice.
	run, _, err := shared.Run(t.Context(), scenario(t, "A", fault.Buggy), lab.Options{Hold: 5 * time.Millisecond, Out: t.TempDir()})
	if err != nil || run.Status != record.Inconclusive || run.Missed != 2 {
		t.Fatalf("%+v, %v", run, err)
	}
	for i, dir := range []string{"missed-1", "missed-2", record.EvidenceDir} {
		b, err := evidence.Load(filepath.Join(run.Dir, dir))
		if err != nil {
			t.Fatal(err)
		}
		if hold := b.Observations.Events(evidence.UpstreamSlow).First().Event.Span; hold != evidence.Millis(int(5)<<i) {
			t.Errorf("%s had a hold of %s", dir, hold)
		}
	}
}

func TestAFailedExpectationIsNotTriedAgain(t *testing.T) {
	s := scenario(t, "F", fault.Buggy)
	wrong := *s.Fault
	wrong.Expect = []fault.Expectation{fault.Both(wrong.Expect[0].Measure, "30")}
	s.Fault = &wrong
	if run, _, err := shared.Run(t.Context(), s, lab.Options{}); err != nil || run.Status != record.Failed || run.Missed != 0 {
		t.Errorf("%+v, %v", run, err)
	}
}

// This test is not parallel, so nothing else in the process opens or starts anything meanwhile.
func TestTheDriverStaysFlat(t *testing.T) {
	if _, err := recordings(); err != nil { // so that whatever is made once has been
		t.Fatal(err)
	}
	usage := func() (descriptors, goroutines int) {
		open, err := os.ReadDir("/dev/fd")
		if err != nil {
			t.Fatal(err)
		}
		return len(open), runtime.NumGoroutine()
	}
	descriptors, goroutines := usage()
	var scenarios []faults.Scenario
	for _, profile := range []string{"A3", "B2", "C6", "D5", "E3", "F"} {
		scenarios = append(scenarios, scenario(t, profile, fault.Buggy), scenario(t, profile, fault.Fixed))
	}
	if _, err := shared.Verify(context.Background(), scenarios, 6, lab.Options{Out: t.TempDir()}, func(int) {}); err != nil {
		t.Fatal(err)
	}
	proctest.Eventually(t, fmt.Sprintf("no more than %d descriptors and %d goroutines", descriptors, goroutines), func() bool {
		d, g := usage()
		return d <= descriptors && g <= goroutines
	})
}
