package lab_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/checkfile"
	"github.com/diaglab/diaglab/internal/lab/record"
)

// till is the shop of that name with some requests, or with those that its file lists.
func (s testServices) till(t *testing.T, bug string, requests ...string) *checkfile.File {
	file := s.load(t, "till", bug, nil)
	file.Target.Settle = 400 * time.Millisecond
	file.Target.Requests = slices.DeleteFunc(file.Target.Requests, func(r target.Named) bool {
		return len(requests) > 0 && !slices.Contains(requests, r.Name)
	})
	for _, name := range requests {
		if !slices.ContainsFunc(file.Target.Requests, func(r target.Named) bool { return r.Name == name }) {
			file.Target.Requests = append(file.Target.Requests, target.Named{Name: name, Request: target.Request{Method: http.MethodPost, Path: "/" + name}})
		}
	}
	if strings.Contains(bug, "-before") {
		file.Target.Before = append(file.Target.Before, target.Before{Request: file.Target.Requests[0].Request})
	}
	return file
}

func archiving(times, rows int) target.Named {
	return target.Named{Name: "archive", Request: target.Request{Method: http.MethodPost, Path: fmt.Sprint("/archive?times=", times, "&rows=", rows), Headers: map[string]string{"Text": "bound-value"}}}
}

func search(t *testing.T, file *checkfile.File, options target.Search, probes ...evidence.Probe) *record.Check {
	t.Helper()
	result, err := shared.Check(t.Context(), file, lab.CheckOptions{Probes: probes, Out: t.ArtifactDir(), Search: options})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// titles lists the findings of a check or, for a probe with none that is not healthy, its doubt.
func titles(result *record.Check) (all []string) {
	for _, run := range result.Probes {
		for _, f := range run.Diagnosis.Findings {
			all = append(all, f.Title())
		}
		if run.Diagnosis.Verdict == diagnosis.Inconclusive {
			all = append(all, run.Diagnosis.Summary)
		}
	}
	slices.Sort(all)
	return all
}

type searched struct {
	bug, requests string
	probe         evidence.Probe
	// at is the function that the one finding must point to.
	want, at string
}

func (c searched) String() string { return fmt.Sprint(c.probe, "-", c.bug) }

func (s testServices) findsBugsInTrials(t *testing.T) {
	sweep, race := evidence.Sweep, evidence.Race
	sideBySide(t, []searched{
		{"none", "", sweep, "", ""}, {"none", "", race, "", ""},
		{"outbox", "order", sweep, "", ""}, {"outbox", "order", race, "", ""},
		{"memory-sessions", "pay", sweep, "", ""}, {"memory-sessions", "restock", race, "", ""},
		{"remembers", "review", sweep, "", ""}, {"remembers", "review", race, "", ""},
		{"outbox,ordered-before", "order", sweep, "", ""}, {"expiry", "export", sweep, "", ""}, {"fan-out", "notify", sweep, "", ""},
		{"no-provider-key,ordered-before", "pay", sweep, "side-effect-before-dedup in pay", "main.pay"},
		{"no-expiry", "export", sweep, "retry-refused in export", ""},
		{"blind-retry", "toggle", sweep, "ambiguous-commit-retried in toggle", ""},
		{"forms", "order review", sweep, "", ""}, {"forms", "order review", race, "", ""}, {"forms,write-back", "restock", race, "lost-update in restock", ""},
		{"graphql", "order review", sweep, "", ""}, {"graphql", "order review", race, "", ""}, {"graphql,any-order", "send return", race, "database-deadlock in send", ""},
		{"saves-all", "recount restock", race, "lost-update in recount", "main.recount"},
		{"shared-batch", "announce", race, "", ""}, {"whole-batch", "announce", race, "not-serializable in announce", ""},
		{"journal-before", "journal", sweep, "partial-write in journal", "main.journal"},
		{"twice-gone", "delete", race, "", ""}, {"single-use", "discard", race, "lost-update in discard", ""},
		{"not-found", "discard", race, "lost-update in discard", ""}, {"ends-session", "password", race, "", ""},
		{"pays-out", "discard", race, "check-then-insert-race in discard", ""},
		{"stray-stamp", "stock", sweep, "", ""},
		{"voids", "hold", sweep, "", ""},
		{"far-time", "renew", race, "lost-update in renew", ""}, {"random-element", "device", race, "lost-update in device", ""},
		{"breaker", "payout", sweep, "", ""},
		{"pays-back-twice", "payout", sweep, "partial-write in payout", ""},
		{"no-transaction", "order", sweep, "partial-write in order", "main.order"},
		{"late-mail", "order", sweep, "effect-lost in order", ""},
		{"no-provider-key", "pay", sweep, "side-effect-before-dedup in pay", "main.pay"},
		{"no-provider-key", "pay", race, "side-effect-before-dedup in pay", ""},
		{"no-rollback", "send", sweep, "connection-not-returned in send", "main.transfer"},
		{"connection-kept", "restock", sweep, "connection-not-returned in restock", "main.restock"},
		{"connection-kept,large-pool", "restock", sweep, "connection-not-returned in restock", "main.restock"},
		{"write-back", "order restock", race, "lost-update in restock", "main.restock"},
		{"any-order", "send return", race, "database-deadlock in send", "main.transfer"},
		{"late-write-back", "restock", race, "lost-update in restock", ""},
		{"no-lock", "review", race, "check-then-insert-race in review", "main.review"},
	}, func(t *testing.T, c searched) {
		result := search(t, s.till(t, c.bug, strings.Fields(c.requests)...), target.Search{}, c.probe)
		run := result.Probes[0]
		if got := strings.Join(titles(result), ", "); got != c.want || len(run.Diagnosis.Trials) < 3 {
			t.Fatalf("got %q in %d trials, want %q\n%s", got, len(run.Diagnosis.Trials), c.want, reasonsOf(run))
		}
		if strings.Contains(run.Diagnosis.Coverage, "POST") {
			t.Errorf("a call was left out: %s", run.Diagnosis.Coverage)
		}
		bundle, err := record.LoadBundle(run.Dir)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(run.Diagnosis.Causes(), classify.Bundle(bundle).Causes()); diff != "" {
			t.Errorf("the saved bundle has another diagnosis:\n%s", diff)
		}
		bundle.Complete = false
		if cut := classify.Bundle(bundle); !slices.Equal(cut.Causes(), run.Diagnosis.Causes()) || cut.Verdict == diagnosis.Healthy {
			t.Errorf("had it been interrupted at its end, it would be %s", cut.Answer())
		}
		for _, f := range run.Diagnosis.Findings {
			if proof := bundle.Observations.ByID(f.Evidence[0].ID).Trial; !proof.Fresh || proof.Copy == 1 || proof.ID() != f.Trial {
				t.Errorf("the proof of %s is not its trial on a fresh copy: %+v", f.Trial, proof)
			}
			if c.at != "" && (f.Location == nil || !strings.HasPrefix(f.Location.Func, c.at)) {
				t.Errorf("the finding points to %v, want %s", f.Location, c.at)
			}
		}
	})
}

func (s testServices) runsOneTrial(t *testing.T) {
	only := func(id string) target.Search {
		script, _ := evidence.ParseScript(id)
		return target.Search{Only: &script}
	}
	for id, want := range map[string][]string{
		"order/fail/3": {"partial-write in order"}, "order/fail/1": nil, "restock+restock/hold/3": {"lost-update in restock"},
	} {
		result := search(t, s.till(t, "no-transaction,write-back", "order", "restock"), only(id))
		if trials := result.Probes[0].Diagnosis.Trials; len(result.Probes) != 1 || len(trials) != 1 || trials[0].ID != id || !slices.Equal(titles(result), want) {
			t.Errorf("%s: got %q from %+v", id, titles(result), trials)
		}
	}
	for _, id := range []string{"order/fail/99", "order/hang/1", "nothing/fail/1", "order+order/hold/99"} {
		if _, err := shared.Check(t.Context(), s.till(t, "none", "order"), lab.CheckOptions{Search: only(id)}); err == nil || !strings.Contains(err.Error(), "there is no trial "+id) {
			t.Errorf("%s: got %v", id, err)
		}
	}
}

func (s testServices) holdsOnlyWhereItMatters(t *testing.T) {
	for instances, want := range map[int]string{1: "[1 2 3 4 5 6]", 2: "[1 2 6]"} {
		file := s.till(t, "saves-all", "recount", "restock")
		file.Target.Instances = instances
		var held []int
		for _, trial := range search(t, file, target.Search{}, evidence.Race).Probes[0].Diagnosis.Trials {
			if trial.Request == "recount" && trial.Fault == evidence.Hold {
				held = append(held, trial.Point)
			}
		}
		if slices.Sort(held); fmt.Sprint(held) != want {
			t.Errorf("on %d instances it was held before the points %v, want %s", instances, held, want)
		}
	}
}

func (s testServices) sharesOutTheTrials(t *testing.T) {
	ids := func(options ...target.Search) (all []string) {
		for _, o := range options {
			result := search(t, s.till(t, "none", "order", "restock"), o, evidence.Sweep, evidence.Race)
			for _, run := range result.Probes {
				if len(run.Diagnosis.Trials) == 0 || run.Diagnosis.Verdict != diagnosis.Healthy {
					t.Errorf("%+v: %s is %s after %d trials", o, run.Probe, run.Diagnosis.Verdict, len(run.Diagnosis.Trials))
				}
				for _, trial := range run.Diagnosis.Trials {
					all = append(all, trial.ID)
				}
			}
		}
		slices.Sort(all)
		return all
	}
	if diff := cmp.Diff(ids(target.Search{Jobs: 3}), ids(target.Search{Shard: 1, Shards: 2}, target.Search{Shard: 2, Shards: 2})); diff != "" {
		t.Errorf("two shards ran other trials than three jobs:\n%s", diff)
	}
}

func (s testServices) namesWhatItCannotTry(t *testing.T) {
	file := s.till(t, "best-effort")
	huge := archiving(1, 5000)
	huge.Name = "huge"
	file.Target.Requests = []target.Named{{Name: "typo", Request: target.Request{Method: http.MethodGet, Path: "/stok"}}, huge, archiving(5, 1),
		{Name: "journal", Request: target.Request{Method: http.MethodPost, Path: "/journal"}}}
	result := search(t, file, target.Search{}, evidence.Sweep)
	d := result.Probes[0].Diagnosis
	for text, want := range map[string]string{
		fmt.Sprint(result.Skipped): "typo a clean run got 404: Not Found",
		d.Unproved:                 "typo (GET /stok) got 404 on a clean run; huge (POST /archive",
		d.Unproved + " ":           "journal (POST /journal) makes or alters the table journal",
		d.Coverage:                 "Left out of archive: 2 points",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q lacks %q", text, want)
		}
	}
	if len(d.Findings) == 0 || !slices.Equal(d.Findings[0].Ignore, []string{"reviews"}) {
		t.Fatalf("no finding says what to ignore: %+v", d.Findings)
	}

	for _, c := range []searched{
		{bug: "none", requests: "recount", want: "The request recount changes nothing."},
		{bug: "forms", requests: "recount", want: "recount (POST /recount) gets a redirect and changes nothing"},
		{bug: "flash", requests: "restock", want: "got the redirect of a success"},
	} {
		if d := search(t, s.till(t, c.bug, c.requests), target.Search{}, evidence.Sweep).Probes[0].Diagnosis; !strings.Contains(d.Coverage+d.Summary, c.want) || len(d.Findings) > 0 {
			t.Errorf("%s: %q lacks %q", d.Answer(), d.Coverage+d.Summary, c.want)
		}
	}

	file.Target.Requests, file.Target.Ignore = []target.Named{archiving(1, 1)}, append(file.Target.Ignore, d.Findings[0].Ignore...)
	if got := titles(search(t, file, target.Search{}, evidence.Sweep)); got != nil {
		t.Errorf("with that ignored: %q", got)
	}
}

func (s testServices) keepsRowsOutOfBundles(t *testing.T) {
	file := s.till(t, "fatal", "order", "notify")
	file.Target.Requests = []target.Named{file.Target.Requests[0], archiving(1, 1), file.Target.Requests[1]}
	result := search(t, file, target.Search{}, evidence.Sweep, evidence.Race, evidence.Repeat)
	if !slices.Contains(titles(result), "service-crashed in archive") || !strings.Contains(fmt.Sprint(result.Crashes), "giving up") {
		t.Errorf("got %q, with the output %q", titles(result), result.Crashes)
	}
	values, files := regexp.MustCompile(`bound-value|literal-value|first-user|someone`), 0
	for _, run := range result.Probes {
		err := filepath.WalkDir(run.Dir, func(path string, _ fs.DirEntry, err error) error {
			if content, _ := os.ReadFile(path); values.Match(content) {
				t.Errorf("%s has %q", path, values.Find(content))
			}
			files++
			return err
		})
		if err != nil || files == 0 {
			t.Fatal(files, err)
		}
	}
}
