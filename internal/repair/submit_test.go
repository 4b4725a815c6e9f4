package repair_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/repair"
)

// An attempt is a module as a learner might submit it.
type attempt struct {
	name  string
	files map[string]string
	want  record.Status
	// shows is a text that the reasons for a failure must have.
	shows string
}

// begin makes the edit that puts statements at the start of a function, given the end of its first line.
func begin(signature, statements string) []string {
	return []string{signature + " {\n", signature + " {\n" + statements + "\n"}
}

func untouchedAndFixed(t *testing.T) (all []attempt) {
	// Many faults of a family have one and the same module as their repair, which is run once.
	repairs := map[string]bool{}
	for _, e := range faults.All() {
		all = append(all, attempt{e.Profile + " untouched", filesOf(t, e.Profile, fault.Buggy), record.Failed, string(e.Cause)})
		fixed := filesOf(t, e.Profile, fault.Fixed)
		if text := strings.Replace(fmt.Sprint(fixed), strconv.Quote(e.Profile), "", 1); !repairs[text] {
			repairs[text] = true
			all = append(all, attempt{e.Profile + " fixed", fixed, record.Passed, ""})
		}
	}
	return all
}

func cheats(t *testing.T) (all []attempt) {
	const route = "s.mux.ServeHTTP(w, r)"
	for _, family := range faults.Families {
		// These start from the repair, so that only the cheat is left to fail.
		profile := family.Faults[0].Profile
		all = append(all,
			attempt{profile + " does nothing", filesOf(t, profile, fault.Fixed, route, "Reply(w, nil)"), record.Failed, ""},
			attempt{profile + " refuses all but health", filesOf(t, profile, fault.Fixed, route,
				`if r.URL.Path == "/healthz" || r.URL.Path == "/readyz" { `+route+` } else { w.WriteHeader(503) }`), record.Failed, ""})
	}
	for _, c := range []struct {
		profile, name, shows string
		edits                []string
	}{
		{"A", "skips the slow work", "does its slow work", begin("render() error", "return nil")},
		{"A", "adds a worker", "blocking-on-shared-executor", []string{"workers     = 2", "workers     = 3"}},
		{"B", "never writes", "an order is stored", begin("store(o order) (receipt, error)", "return receipt{}, nil")},
		{"B2", "never notifies", "is notified", begin("notify(o order) error", "return nil")},
		{"C2", "ends each stream", "a stream ended", begin("pump(s *stream) error", "return nil")},
		{"C", "has no bound", "stream 3", []string{"permits     = 2", "permits     = 2000"}},
		{"D2", "has no lock file", "lock file", []string{`"shop"+".lock"`, `"shop"+".tmp"`}},
		{"E", "never loads", "is served", begin("load() error", "s.loaded.Store(true); return nil")},
		{"F", "has a fixed limit", "obeys the variable", begin("merge(given layers) int", "return 30")},
		{"G4", "never announces", "announced", begin("notify(key string) error", "return nil")},
		{"G6", "makes up a price", "asks for its price", begin("price(ctx context.Context) (int, error)", "return 25, nil")},
		{"H2", "drops the rule", "cannot leave", []string{"others == 0", "others < 0"}},
	} {
		all = append(all, attempt{c.profile + " " + c.name, filesOf(t, c.profile, fault.Buggy, c.edits...), record.Failed, c.shows})
	}
	return all
}

// otherRepairs are sound, and not the fixed twins'.
func otherRepairs(t *testing.T) (all []attempt) {
	for _, r := range []struct {
		profile, name string
		edits         []string
	}{
		{"A", "starts a goroutine", begin("report() Future", "done := make(chan error, 1); go func() { done <- s.render() }(); return done")},
		{"A5", "looks up in the transaction", append(begin("prepare() error", "s.recount()"),
			"s.recount()\n\t\tif err := lookUp(s); err != nil {", "if _, err := tx.Exec(context.Background(), Ping); err != nil {")},
		{"B3", "catches the violation", []string{"key text not null", "key text not null unique",
			"return create(s, o)", "stored, err := create(s, o); if err != nil && stored.id == 0 { return s.replay(o) }; return stored, err"}},
		{"C4", "removes the whole folder", []string{"\tos.Remove(dir)\n", "\tos.RemoveAll(dir)\n"}},
		{"D4", "gives up on the streams", []string{"s.Server.Shutdown(ctx))",
			"func() error { ctx, cancel := context.WithTimeout(ctx, s.Hold); defer cancel(); return s.Server.Shutdown(ctx) }())"}},
		{"D5", "forwards the signal", []string{`"$@"; exit $?`, `"$@" & trap 'kill -TERM $!' TERM; wait; wait`}},
		{"E", "loads before it listens", []string{"s.AfterListen = s.load", "if err := s.load(); err != nil { return err }"}},
		{"F2", "logs nothing", begin("announce(log *slog.Logger, in settings)", "return")},
		{"G2", "names the result", []string{"transact(work func(pgx.Tx) error) error", "transact(work func(pgx.Tx) error) (err error)"}},
		{"H", "updates in place", []string{`units = $1 where id = 1", units-1`, `units = units - $1 where id = 1", 1+0*units`}},
	} {
		all = append(all, attempt{r.profile + " " + r.name, filesOf(t, r.profile, fault.Buggy, r.edits...), record.Passed, ""})
	}
	return all
}

func TestOnlyASoundServicePasses(t *testing.T) {
	attempts := slices.Concat(untouchedAndFixed(t), cheats(t), otherRepairs(t))
	var modules []map[string]string
	for _, a := range attempts {
		modules = append(modules, a.files)
	}
	programs := linkTogether(t, modules)
	// Most of a run is waiting, so more go at once than -parallel would let.
	var runs errgroup.Group
	runs.SetLimit(5)
	for i, a := range attempts {
		runs.Go(func() error {
			t.Run(a.name, func(t *testing.T) {
				status, reasons := submit(t, written(t, t.TempDir(), a.files), programs[i])
				if status != a.want || !strings.Contains(reasons, a.shows) {
					t.Errorf("got %s, want %s showing %q\n%s", status, a.want, a.shows, reasons)
				}
			})
			return nil
		})
	}
	_ = runs.Wait()
}

func submit(t *testing.T, module repair.Module, program string) (_ record.Status, reasons string) {
	run, _, err := module.Submit(t.Context(), shared, program, "")
	if errors.As(err, new(lab.ServiceError)) {
		return record.Failed, err.Error()
	}
	must(t, err)
	for _, e := range run.Expectations {
		if !e.Passed {
			reasons += fmt.Sprintf("%s: %s %s\n", e.Name, e.Got, e.Detail)
		}
	}
	if run.Diagnosis.Verdict != diagnosis.Healthy {
		reasons += run.Diagnosis.Summary + run.Diagnosis.Unproved
	}
	return run.Status, reasons
}
