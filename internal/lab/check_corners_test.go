package lab_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/proc"
	"github.com/diaglab/diaglab/internal/proc/proctest"
)

const inconclusive = diagnosis.Cause(diagnosis.Inconclusive)

// tellsNearMissesApart has what lies just either side of a rule.
func (s testServices) tellsNearMissesApart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "shared")
	sideBySide(t, []planted{
		{"corner", "bare-copy", evidence.Cancel, rules.ProducerLeftBlocked, "main.stream", nil},
		{"corner", "leaks-now-and-then", evidence.Cancel, rules.ProducerLeftBlocked, "main.stream", nil},
		{"corner", "workers-grow-to-eight", evidence.Cancel, healthy, "", nil},
		{"corner", "rate-limit", evidence.Cancel, inconclusive, "", nil},
		{"corner", "deaf-with-helper", evidence.Stop, rules.DrainNeverEnds, "", nil},
		{"corner", "cancels-requests", evidence.Rollout, rules.AcceptedWorkLost, "", func(t *target.Target) { t.PreStop = t.RoutingDelay }},
		{"corner", "removes-shared-file", evidence.Rollout, rules.RolloutDropsRequests, "", func(t *target.Target) { t.Env["SHARED"], t.PreStop = file, t.RoutingDelay }},
	}, s.diagnose)
}

func (s testServices) acceptsNoMoreThanTheFinding(t *testing.T) {
	logged := s.load(t, "corner", "logs-token", map[string]string{"TOKEN": "${TOKEN}"})
	logged.Target.Vars = []target.Var{{Name: "TOKEN", Value: "made-up-token-0123456789"}}
	logged.Accept = map[string]string{string(rules.SecretInLog): "known"}
	closing := s.load(t, "mailer", "no-lame-duck", nil)
	closing.Accept = map[string]string{string(rules.ListenerClosedEarly): "our proxy retries"}

	// The slow request is not slow, so starve proves nothing, whatever else is found.
	result, err := shared.Check(t.Context(), logged, lab.CheckOptions{Probes: []evidence.Probe{evidence.Starve}})
	if err != nil || result.Verdict != diagnosis.Inconclusive || len(result.Probes[0].Accepted) != 1 {
		t.Errorf("%+v, %v", result.Probes[0], err)
	}
	result, err = shared.Check(t.Context(), closing, lab.CheckOptions{Probes: []evidence.Probe{evidence.Rollout}})
	if err != nil || result.Verdict != diagnosis.Healthy || len(result.Probes[0].Accepted) != 1 {
		t.Errorf("%+v, %v", result.Probes[0], err)
	}
}

func (s testServices) boundsAndHidesTheSignIn(t *testing.T) {
	for script, want := range map[string]string{"echo made-$((1+1))-up; exit 1": "exit status 1", "sleep 60": "did not end within 3s"} {
		file := s.load(t, "corner", "", nil)
		file.Target.Vars, file.Target.StartTimeout = []target.Var{{Name: "TOKEN", Command: []string{"sh", "-c", script}}}, 3*time.Second
		if _, err := shared.Check(t.Context(), file, lab.CheckOptions{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "made-2-up") {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func (s testServices) endsADaemon(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pid")
	file := s.load(t, "corner", "daemon", map[string]string{"SHARED": path})
	if _, err := shared.Check(t.Context(), file, lab.CheckOptions{Probes: []evidence.Probe{evidence.Starve}}); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	proctest.Eventually(t, "the daemon is gone", func() bool { return len(proc.Descendants(pid)) == 0 })
}
