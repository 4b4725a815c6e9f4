package lab_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
)

func (s testServices) findsTheSameWithoutPprof(t *testing.T) {
	sideBySide(t, []planted{
		{"feed", "bare-send", evidence.Cancel, rules.ProducerLeftBlocked, "main.produce", brieflyWithoutPprof},
		{"feed", "ignores-context", evidence.Cancel, rules.DisconnectNotNoticed, "main.(*server).relay", brieflyWithoutPprof},
		{"feed", "buffer-left-on-disk", evidence.Cancel, rules.CleanupFailed, "main.(*server).relay", brieflyWithoutPprof},
		{"ledger", "permit-leak-blocks", evidence.Cancel, rules.LeaseNotReleased, "main.", withoutPprof},
		{"feed", "sound-very-late", evidence.Cancel, healthy, "", brieflyWithoutPprof},
		{"leaky", "watchers,one-in-twenty,workers", evidence.Repeat, rules.LeakPerRequest, "main.watchStock", withoutPprof},
		{"leaky", "producer,one-in-twenty", evidence.Repeat, rules.ProducerLeftBlocked, "main.leak", withoutPprof},
		{"leaky", "transaction", evidence.Repeat, rules.ConnectionNotReturned, "main.order", withoutPprof},
		{"leaky", "workers", evidence.Repeat, healthy, "", withoutPprof},
		{"ledger", "no-dedup", evidence.Retry, rules.DuplicateWrite, "main.", withoutPprof},
		{"ledger", "no-signal-handler", evidence.Stop, rules.AcceptedWorkLost, "main.", withoutPprof},
		{"feed", "streams-outlive-shutdown", evidence.Stop, rules.DrainNeverEnds, "main.(*server).relay", withoutPprof},
	}, s.diagnose)
}

// brieflyWithoutPprof is for a stream that is too slow to be opened hundreds of times in a test.
func brieflyWithoutPprof(t *target.Target) { t.Pprof, t.Stream.Batches = "", []int{8, 8, 8} }

// quitCase is a sound service that is started by a script, in which "$@" is its own command.
type quitCase struct {
	name, script string
	dumps        bool
}

func (c quitCase) String() string { return c.name }

func (s testServices) quitsWithoutATrace(t *testing.T) {
	sideBySide(t, []quitCase{
		{"wrapper", `"$@"; echo "it has ended"`, true},
		{"pipe", `"$@" 2>&1 | cat`, true},
		{"no-traceback", `GOTRACEBACK=none exec "$@"`, true},
		{"core", `ulimit -c "$(ulimit -H -c)"; GOTRACEBACK=crash exec "$@"`, true},
		{"prefixed", `"$@" 2>&1 | sed 's/^/app: /'`, false},
		{"caught", `CATCHES_QUIT=1 exec "$@"`, false},
		{"silenced", `exec "$@" 2>/dev/null`, false},
	}, func(t *testing.T, c quitCase) {
		file := s.load(t, "feed", "sound", nil)
		startBy(file.Target, c.script)
		result, err := shared.Check(t.Context(), file, lab.CheckOptions{Probes: []evidence.Probe{evidence.Cancel}, Out: t.ArtifactDir()})
		if err != nil {
			t.Fatal(err)
		}
		run := result.Probes[0]
		if run.Diagnosis.Answer() != string(healthy) || strings.Contains(run.Diagnosis.Summary, "With no stacks") == c.dumps {
			t.Errorf("%s: %s", run.Diagnosis.Answer(), reasonsOf(run))
		}
		bundle, err := record.LoadBundle(run.Dir)
		if err != nil {
			t.Fatal(err)
		}
		for _, o := range bundle.Observations {
			if o.Log != nil && strings.Contains(string(o.Log.Text), "goroutine ") || o.Stacks != nil && (o.Stacks.Dump.Truncated || strings.Contains(string(o.Stacks.Text), "\t/")) {
				t.Errorf("%s has a dump that is cut off, or not cleaned: %s", o.ID, o.Describe())
			}
		}
		if cores, _ := filepath.Glob(filepath.Join(file.Target.Dir, "core*")); len(cores) > 0 {
			t.Errorf("it left %v", cores)
		}
	})
}

func startBy(t *target.Target, script string) {
	brieflyWithoutPprof(t)
	t.Start = append([]string{"sh", "-c", script, "sh"}, t.Start...)
}
