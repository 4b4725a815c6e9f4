package lab_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/checkfile"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/testneed"
)

// testServices is a copy of testdata/services, with the Go ones built in it.
type testServices string

// TestCheck is one test so that the services are built once, in a folder that
// is removed. It is not parallel, since it sets variables for its subtests.
func TestCheck(t *testing.T) {
	for name, value := range ambient {
		t.Setenv(name, value)
	}
	services := buildTestServices(t)
	// Subtests mostly wait, so more run at once than t.Parallel would allow.
	var all sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"planted": services.namesPlantedBugs, "sound": services.passesSoundVersions,
		"mistakes": services.explainsMistakes, "redirects": services.followsNoRedirect,
		"privacy": services.keepsBundlesPrivate, "ambient": services.passesNoAmbientDatabase,
		"corners": services.tellsNearMissesApart, "accept": services.acceptsNoMoreThanTheFinding,
		"sign-in": services.boundsAndHidesTheSignIn, "daemon": services.endsADaemon,
		"pairs": services.reportsBothOfTwoFaults, "promises": services.findsBrokenPromises, "designs": services.passesSoundDesigns,
		"accept-one": services.acceptsOneOfTwoFaults,
		"trials":     services.findsBugsInTrials, "one-trial": services.runsOneTrial, "shards": services.sharesOutTheTrials,
		"unfit": services.namesWhatItCannotTry, "values": services.keepsRowsOutOfBundles, "migrate": services.migratesOnce, "holds": services.holdsOnlyWhereItMatters,
		"last-stacks": services.findsTheSameWithoutPprof, "quit": services.quitsWithoutATrace,
		"shop": checksTheShop, "lists": services.runsAProbeForEachRequest,
		"repeat-leaks": services.findsLeaksPerRequest, "repeat-sound": services.passesSoundRepeats, "repeat-words": services.tellsOfEachRepeatedRequest,
	} {
		all.Go(func() { t.Run(name, test) })
	}
	all.Wait()
	t.Run("narrow", services.catchesNarrowWindows)
	t.Run("course", services.saysWhereHealthGaveWay)
}

var checkSlots = make(chan struct{}, 8)

// sideBySide runs a subtest for each case, a bounded number at once.
func sideBySide[Case fmt.Stringer](t *testing.T, cases []Case, test func(*testing.T, Case)) {
	var all sync.WaitGroup
	for _, c := range cases {
		checkSlots <- struct{}{}
		all.Go(func() {
			defer func() { <-checkSlots }()
			t.Run(c.String(), func(t *testing.T) { test(t, c) })
		})
	}
	all.Wait()
}

func buildTestServices(t *testing.T) testServices {
	dir := copyOfFolder(t, "testdata/services")
	var all sync.WaitGroup
	for _, name := range []string{"ledger", "feed", "mailer", "awkward", "corner", "mixed", "till", "leaky"} {
		all.Go(func() { goBuild(t, filepath.Join(dir, name, name), "./testdata/services/"+name) })
	}
	if all.Wait(); t.Failed() {
		t.FailNow()
	}
	return testServices(dir)
}

func goBuild(t *testing.T, binary, source string) {
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", binary, source).CombinedOutput(); err != nil {
		t.Errorf("build %s: %v\n%s", source, err, out)
	}
}

func copyOfFolder(t *testing.T, source string) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(source)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// load reads a service's diaglab.yaml, and selects its bug.
func (s testServices) load(t *testing.T, service, bug string, env map[string]string) *checkfile.File {
	if service == "notes" {
		testneed.Program(t, "python3")
	}
	file, err := checkfile.Load(filepath.Join(string(s), service, checkfile.DefaultName))
	if err != nil {
		t.Fatal(err)
	}
	file.Target.Env["BUG"] = bug
	maps.Copy(file.Target.Env, env)
	return file
}

// planted is one probe of one version of a service.
type planted struct {
	service, bug string
	probe        evidence.Probe
	want         diagnosis.Cause
	// at is in the name of the function that the finding must point to.
	at     string
	adjust func(*target.Target)
}

func (p planted) String() string { return fmt.Sprint(p.service, "-", p.probe, "-", p.bug, "-", p.want) }

func (s testServices) diagnose(t *testing.T, c planted) {
	file := s.load(t, c.service, c.bug, nil)
	if c.adjust != nil {
		c.adjust(file.Target)
	}
	result, err := shared.Check(t.Context(), file, lab.CheckOptions{Probes: []evidence.Probe{c.probe}, Out: t.ArtifactDir()})
	if err != nil {
		t.Fatal(err)
	}
	run := result.Probes[0]
	t.Logf("%.1f s, %d missed windows", run.Seconds, run.Missed)
	// Unlike Diagnosis.Answer, this keeps the order in which the causes are reported.
	var causes []string
	for _, cause := range run.Diagnosis.Causes() {
		causes = append(causes, string(cause))
	}
	if got := cmp.Or(strings.Join(causes, ", "), string(run.Diagnosis.Verdict)); got != string(c.want) {
		t.Fatalf("got %s, want %s\n%s", got, c.want, reasonsOf(run))
	}
	for _, f := range run.Diagnosis.Findings {
		if saysWhere(c.probe) && f.Where() == "" {
			t.Errorf("%s does not say where", f.Cause)
		}
	}
	if c.at == "" {
		return
	}
	if at := run.Diagnosis.Findings[0].Location; at == nil || !strings.Contains(at.Func, c.at) {
		t.Errorf("the finding points to %v, want %s", at, c.at)
	}
}

func saysWhere(probe evidence.Probe) bool {
	return probe == evidence.Retry || probe == evidence.Cancel || probe == evidence.Stop || probe == evidence.Repeat
}

func reasonsOf(run *record.Run) string {
	reasons := run.Diagnosis.Summary
	for _, f := range run.Diagnosis.Findings {
		reasons += f.Summary
		for _, citation := range f.Evidence {
			reasons += "\n" + citation.Says
		}
	}
	return reasons
}
