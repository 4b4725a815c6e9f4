package lab_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/disguise"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/proc"
)

// recording is one scenario's real run.
type recording struct {
	faults.Scenario
	run    *record.Run
	bundle *evidence.Bundle
}

// The catalogue is run once, and every test here reads the same evidence.
var recordings = sync.OnceValues(func() ([]recording, error) {
	scenarios := faults.Scenarios(faults.All())
	all := make([]recording, len(scenarios))
	var group errgroup.Group
	group.SetLimit(6) // fewer than verify runs, since other packages' tests share the cores
	for i, s := range scenarios {
		group.Go(func() (err error) {
			all[i].Scenario = s
			all[i].run, all[i].bundle, err = shared.Run(context.Background(), s, lab.Options{})
			return err
		})
	}
	return all, group.Wait()
})

func eachRecording(t *testing.T, check func(*testing.T, recording)) {
	t.Helper()
	all, err := recordings()
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range all {
		t.Run(r.String(), func(t *testing.T) { check(t, r) })
	}
}

func without(b *evidence.Bundle, drop func(*evidence.Observation) bool) *evidence.Bundle {
	return &evidence.Bundle{Index: b.Index, Observations: b.Observations.Where(func(o *evidence.Observation) bool { return !drop(o) })}
}

func TestEveryScenarioMeetsItsExpectations(t *testing.T) {
	core := 0
	eachRecording(t, func(t *testing.T, r recording) {
		for _, e := range r.run.Expectations {
			if !e.Passed {
				t.Errorf("%s: want %s, got %s (%s)", e.Name, e.Want, e.Got, r.run.Diagnosis.Summary)
			}
		}
		if !r.run.Passed {
			t.Errorf("status %s", r.run.Status)
		}
		if len(r.Profile) == 1 && r.Profile <= "C" {
			core += len(r.run.Expectations)
		}
	})
	if n := len(faults.All()); n < 37 || core < 26 {
		t.Errorf("%d faults, with %d expectations in the core six", n, core)
	}
}

func TestEvidenceFailsTheOtherTwinsExpectations(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		if !slices.ContainsFunc(lab.Expect(r.Other(), r.bundle), func(e record.Expectation) bool { return !e.Passed }) {
			t.Errorf("its evidence meets every expectation of %s", r.Other())
		}
	})
}

func TestNoExpectationIsMetByAnEmptyBundle(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		for _, e := range lab.Expect(r.Scenario, &evidence.Bundle{Index: r.bundle.Index}) {
			if e.Passed {
				t.Errorf("%q is met with no evidence", e.Name)
			}
		}
	})
}

// sequence lists the requests of the base sequence in the order sent. Steady traffic and polling
// differ in length from run to run, so of those it keeps the first in each step.
func sequence(b *evidence.Bundle) []string {
	if b.Probe == evidence.Sweep || b.Probe == evidence.Race {
		return trialsOf(b)
	}
	sent := b.Observations.Of(evidence.KindHTTP)
	slices.SortStableFunc(sent, func(a, b *evidence.Observation) int { return int((a.At - b.At) * 1000) })
	var lines, steady []string
	for _, o := range sent {
		line := fmt.Sprintf("%s/%d: instance %d: %s %s", o.Step, o.Round, o.Instance, o.HTTP.Request(), o.HTTP.Sent)
		switch {
		case o.HTTP.FollowUp || probe.StepNamed(o.Step).FollowUp:
		case b.Probe == evidence.Starve && o.Instance > 1: // the start of a follow-up's fresh process
		case o.Step == evidence.StepSignal && o.HTTP.Role == evidence.RoleReady: // kept only if it was what showed the stop
		case o.HTTP.Role == evidence.RoleTraffic && o.Step != evidence.StepOutage, o.HTTP.Role == evidence.RoleReady:
			steady = append(steady, line)
		default:
			lines = append(lines, line)
		}
	}
	slices.Sort(steady)
	return append(lines, slices.Compact(steady)...)
}

// trialsOf lists the requests, and the faults that each gets. The points, and so the kills, follow from a twin's own statements.
func trialsOf(b *evidence.Bundle) (lines []string) {
	for _, o := range b.Observations {
		switch {
		case o.Plan != nil:
			lines = append(lines, o.Plan.Request+": "+o.Plan.Reply.Request())
		case o.Trial != nil && o.Trial.Fault != evidence.Kill:
			lines = append(lines, fmt.Sprint(o.Trial.Request, " ", o.Trial.Other, " ", o.Trial.Fault))
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func TestAFamilyGetsOneBaseSequence(t *testing.T) {
	first := map[string][]string{}
	eachRecording(t, func(t *testing.T, r recording) {
		got := sequence(r.bundle)
		if r.Family.Probe == evidence.Rollout {
			// Whether steady traffic reaches an instance in a short step is a matter of timing.
			got = slices.DeleteFunc(got, func(line string) bool {
				return strings.Contains(line, "/catalog") && (strings.HasPrefix(line, "arrive/0: instance 1") || strings.HasPrefix(line, "retire/0: instance 2"))
			})
		}
		if first[r.Family.Letter] == nil {
			first[r.Family.Letter] = got
		}
		if diff := cmp.Diff(first[r.Family.Letter], got); diff != "" || len(got) < 5 {
			t.Errorf("%d requests; against the family's first scenario:\n%s", len(got), diff)
		}
	})
}

// The services' own access logs show that what was sent is what arrived.
func TestTwinsReceivedTheSameRequests(t *testing.T) {
	request := regexp.MustCompile(`msg=request (.*)`)
	first := map[string][]string{}
	eachRecording(t, func(t *testing.T, r recording) {
		if r.Family.Letter > "C" || len(r.bundle.Observations.In(evidence.StepSlowAgain, evidence.StepUnloaded)) > 0 {
			return
		}
		var got []string
		for _, log := range r.bundle.Observations.Of(evidence.KindLog) {
			for _, match := range request.FindAllStringSubmatch(string(log.Log.Text), -1) {
				got = append(got, fmt.Sprint(log.Instance, " ", match[1]))
			}
		}
		// A follow-up repeats the request before it, so a run of like requests is compared as one.
		base := len(sequence(r.bundle))
		distinct := slices.Compact(slices.Clone(got))
		if first[r.Family.Letter] == nil {
			first[r.Family.Letter] = distinct
		}
		if diff := cmp.Diff(first[r.Family.Letter], distinct); diff != "" || len(got) < base {
			t.Errorf("%d requests arrived, of %d; against the family's first scenario:\n%s", len(got), base, diff)
		}
	})
}

// renamed has other symbols, routes and SQL, and none of what the service says of itself.
func renamed(t *testing.T, b *evidence.Bundle, d disguise.Disguise) *evidence.Bundle {
	t.Helper()
	out := &evidence.Bundle{Index: b.Index}
	for _, original := range b.Observations {
		o := *original
		switch {
		case o.Counters != nil:
			continue
		case o.Stacks != nil:
			text := d.Dump(o.Stacks.Text)
			var err error
			if o.Stacks, err = evidence.NewStacks(text); err != nil || strings.Contains(string(text), "diaglab") {
				t.Fatalf("%s is not renamed: %v\n%s", o.ID, err, text)
			}
		case o.HTTP != nil:
			o.HTTP = new(*o.HTTP)
			o.HTTP.Path, o.HTTP.Sent, o.HTTP.Body = "/x", "", ""
		case o.Call != nil:
			o.Call = new(*o.Call)
			o.Call.Path = "/y"
		case o.Sessions != nil:
			o.Sessions = &evidence.Sessions{List: slices.Clone(o.Sessions.List)}
			for i := range o.Sessions.List {
				o.Sessions.List[i].Query = ""
			}
		case o.Log != nil:
			o.Log = &evidence.Log{Secrets: o.Log.Secrets}
		case o.Plan != nil:
			o.Plan = respelt(t, o.Plan, d)
		case o.Trial != nil:
			o.Trial = respelt(t, o.Trial, d)
		}
		out.Observations = append(out.Observations, &o)
	}
	out.Number()
	return out
}

// respelt has other requests, tables, columns, routes and functions, and statements that are not even SQL.
func respelt[T evidence.Plan | evidence.Trial](t *testing.T, original *T, d disguise.Disguise) (out *T) {
	t.Helper()
	encoded, err := json.Marshal(original)
	if err != nil {
		t.Fatal(err)
	}
	text := regexp.MustCompile(`"(text|func|file)":"[^"]*"`).ReplaceAllStringFunc(string(encoded), func(member string) string {
		name, value, _ := strings.Cut(member, ":")
		return fmt.Sprintf(`%s:"%.6x"`, name, sha256.Sum256([]byte(value)))
	})
	if err := json.Unmarshal([]byte(d.Names().Rename(strings.ReplaceAll(text, "/notify", "/y"))), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

// A sweep and a race also learn from statements and tables while they run.
func TestTrialsNeedNoNames(t *testing.T) {
	for i, s := range faults.Scenarios(faults.All()) {
		if s.Telltale.Request == "" {
			continue
		}
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			if run, _, err := shared.Run(t.Context(), s, lab.Options{Disguise: disguise.Disguise(i)}); err != nil || !run.Passed {
				t.Errorf("the diagnosis is %s: %s, %v", run.Diagnosis.Answer(), run.Diagnosis.Summary, err)
			}
		})
	}
}

func TestDiagnosisNeedsNoNamesCountersOrLogs(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		for seed := range disguise.Disguise(3) {
			if got := classify.Bundle(renamed(t, r.bundle, seed+1)).Answer(); got != r.Answer() {
				t.Errorf("renamed by seed %d, the diagnosis is %s", seed+1, got)
			}
		}
	})
}

func TestMissingEvidenceIsNeverHealthOrAnotherCause(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		allowed := []string{r.Answer(), string(diagnosis.Inconclusive)}
		if r.Variant == fault.Buggy {
			allowed = append(allowed, string(rules.HealthStarved), string(rules.LeakAfterDisconnect), string(rules.RolloutDropsRequests))
		}
		check := func(what string, drop func(*evidence.Observation) bool) {
			if d := classify.Bundle(without(r.bundle, drop)); !slices.Contains(allowed, d.Answer()) {
				t.Errorf("without %s the diagnosis is %s: %s", what, d.Answer(), d.Summary)
			}
		}
		kinds, steps := map[evidence.Kind]bool{}, map[evidence.Step]bool{}
		for _, one := range r.bundle.Observations {
			kinds[one.Kind()], steps[one.Step] = true, true
			check(one.ID+" ("+one.Describe()+")", func(o *evidence.Observation) bool { return o == one })
		}
		for kind := range kinds {
			check("any "+string(kind), func(o *evidence.Observation) bool { return o.Kind() == kind })
		}
		for step := range steps {
			check("the step "+string(step), func(o *evidence.Observation) bool { return o.Step == step })
		}
		if d := classify.Bundle(without(r.bundle, func(*evidence.Observation) bool { return true })); d.Verdict != diagnosis.Inconclusive || d.Next == "" {
			t.Errorf("with no evidence the verdict is %s, and next is %q", d.Verdict, d.Next)
		}
	})
}

func TestWithoutStacksTheCauseIsTheBroaderOne(t *testing.T) {
	broader := map[string]diagnosis.Cause{"A": rules.HealthStarved, "C": rules.LeakAfterDisconnect}
	eachRecording(t, func(t *testing.T, r recording) {
		want := string(broader[r.Family.Letter])
		if want == "" || r.Variant == fault.Fixed {
			return
		}
		d := classify.Bundle(without(r.bundle, func(o *evidence.Observation) bool { return o.Stacks != nil }))
		// Goroutines alone do not show without stacks.
		if r.Cause == rules.ProducerLeftBlocked {
			want = string(diagnosis.Inconclusive)
		}
		if d.Answer() != want || d.Next == "" {
			t.Errorf("got %s, want %s; next is %q", d.Answer(), want, d.Next)
		}
	})
}

func TestEveryVerdictShowsItsProof(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		files, err := r.bundle.Files()
		if err != nil {
			t.Fatal(err)
		}
		d := r.run.Diagnosis
		citations, rivals := d.Evidence, d.RuledOut
		for _, f := range d.Findings {
			citations, rivals = f.Evidence, f.RuledOut
		}
		if len(citations) == 0 || len(rivals) == 0 {
			t.Fatalf("%d citations and %d rivals ruled out", len(citations), len(rivals))
		}
		for _, c := range citations {
			lines := strings.Split(string(files[c.File]), "\n")
			if c.Line < 1 || c.Line > len(lines) {
				t.Fatalf("%s:%d is not in the bundle", c.File, c.Line)
			}
			line := lines[c.Line-1]
			if !strings.HasPrefix(line, `{"id":"`+c.ID+`"`) && !strings.HasPrefix(line, "goroutine ") && !strings.Contains(line, "[secret ") {
				t.Errorf("%s:%d is not %s: %s", c.File, c.Line, c.ID, line)
			}
		}
		for _, rival := range rivals {
			for _, id := range rival.Evidence {
				if r.bundle.Observations.ByID(id) == nil {
					t.Errorf("%s is ruled out by %s, which is not in the bundle", rival.Cause, id)
				}
			}
		}
	})
}

func TestFindingsSayWhereWithOrWithoutStacks(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		if !saysWhere(r.bundle.Probe) {
			return
		}
		for _, f := range r.run.Diagnosis.Findings {
			if f.Route != "" && f.Location == nil {
				t.Errorf("%s has no line for %s", f.Cause, f.Route)
			}
		}
		bare := classify.Bundle(without(r.bundle, func(o *evidence.Observation) bool { return o.Stacks != nil }))
		for _, f := range slices.Concat(r.run.Diagnosis.Findings, bare.Findings) {
			if f.Location == nil && (f.Subject == "" && r.bundle.Probe != evidence.Stop || f.Where() == "") {
				t.Errorf("%s says only %q", f.Cause, f.Where())
			}
		}
	})
}

func TestSIGKILLIsNeverAGracefulStop(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		all := r.bundle.Observations
		killed := len(all.Events(evidence.Killed)) > 0
		if killed != (r.Killed && r.Variant == fault.Buggy) {
			t.Fatalf("killed is %t", killed)
		}
		if !killed {
			return
		}
		stop := r.run.Expectations[slices.IndexFunc(r.run.Expectations, func(e record.Expectation) bool { return e.Name == "how it stopped" })]
		if stop.Got != "SIGKILL" || r.run.Diagnosis.Verdict != diagnosis.Fault {
			t.Errorf("it stopped by %s, with the verdict %s", stop.Got, r.run.Diagnosis.Verdict)
		}
		for _, p := range all.Of(evidence.KindProcesses).Last().Processes.List {
			if len(proc.Descendants(p.PID)) > 0 {
				t.Errorf("process %d is still there", p.PID)
			}
		}
		if sample := all.Of(evidence.KindSessions).Last(); r.bundle.Has(evidence.HasDatabase) && len(sample.Sessions.List) > 0 {
			t.Errorf("at the end: %s", sample.Describe())
		}
	})
}

func TestBundlesAreSafeToPassOn(t *testing.T) {
	host, _ := os.Hostname()
	me, _ := user.Current()
	dir, _ := os.Getwd()
	private := regexp.MustCompile(fmt.Sprintf(`\b(%s|%s)\b|%s|%s/diaglab|/usr/local/go|://\w+:\w+@|[A-Z2-7]{26}`,
		regexp.QuoteMeta(host), regexp.QuoteMeta(me.Username), regexp.QuoteMeta(strings.TrimSuffix(dir, "/lab")+"/"), regexp.QuoteMeta(os.TempDir())))
	eachRecording(t, func(t *testing.T, r recording) {
		files, err := r.bundle.Files()
		if err != nil {
			t.Fatal(err)
		}
		for name, content := range files {
			for _, found := range private.FindAllString(string(content), -1) {
				// A user or a host may be called by a word that is in every dump.
				if strings.ContainsAny(found, "/:") || len(found) == 26 || strings.HasPrefix(name, "logs/") {
					t.Errorf("%s has %q", name, found)
				}
			}
			if name == evidence.IndexFile && strings.Contains(string(content), string(r.Variant)) {
				t.Errorf("%s names the variant", name)
			}
		}
	})
}

func TestOnlyFaultsThatUseADatabaseGetOne(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		want := r.Family.Letter != "A" && r.Family.Letter != "C" || r.Database
		if got := r.bundle.Has(evidence.HasDatabase); got != want || got && (r.Profile == "A" || r.Profile == "C") {
			t.Errorf("has a database: %t", got)
		}
	})
}
