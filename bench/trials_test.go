package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/checkfile"
	"github.com/diaglab/diaglab/internal/lab/record"
)

// till builds the Go shop of that name, which lists seven requests, and edits its files.
func till(b *testing.B, edits map[string]func(string) string) (dir string) {
	b.Helper()
	const source = "../internal/lab/testdata/services/till"
	dir = b.TempDir()
	if err := os.CopyFS(dir, os.DirFS(source)); err != nil {
		b.Fatal(err)
	}
	run(b, exec.Command("go", "build", "-o", dir, source))
	for name, edit := range edits {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), []byte(edit(string(text))), 0o600)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	return dir
}

func without(text string) func(string) string {
	return func(file string) string { return strings.Replace(file, text, "", 1) }
}

// BenchmarkSweepAndRace has the shop sound, and with a bug in each of its six writes.
func BenchmarkSweepAndRace(b *testing.B) {
	dir := till(b, nil)
	each(b, dir, "check --probe sweep,race", "check --probe sweep,race --jobs 2", "check --probe repeat", "check --trial order/fail/3")
	b.Run("six bugs", func(b *testing.B) {
		b.Setenv("BUG", "no-transaction,write-back,no-provider-key,no-rollback,any-order,no-lock")
		each(b, dir, "check --probe sweep,race")
	})
}

// BenchmarkManyRequests lists five of the shop's requests once, and ten times under other names.
func BenchmarkManyRequests(b *testing.B) {
	for _, copies := range []int{1, 10} {
		dir := till(b, map[string]func(string) string{"diaglab.yaml": func(file string) string {
			file, requests, _ := strings.Cut(file, "requests:\n")
			file += "requests:\n"
			for i := range 5 * copies {
				file += strings.Replace(strings.SplitAfter(requests, "\n")[i%5], ":", fmt.Sprint(i, ":"), 1)
			}
			return file
		}})
		b.Run(fmt.Sprint(5*copies), func(b *testing.B) { each(b, dir, "check --probe sweep", "check --probe race", "check --probe repeat") })
	}
}

// BenchmarkRaceAgainstFreshStarts races six requests, two of them buggy, and then runs as many pairs on two fresh
// processes each. The baseline forces no order and compares nothing, so a real tool of that kind would be slower.
func BenchmarkRaceAgainstFreshStarts(b *testing.B) {
	dir := till(b, map[string]func(string) string{"diaglab.yaml": without("  review: POST /reviews\n")})
	b.Setenv("BUG", "write-back,any-order")
	file, err := checkfile.Load(dir)
	if err != nil {
		b.Fatal(err)
	}
	var raced, fresh time.Duration
	for b.Loop() {
		var check record.Check
		race := run(b, command(b, dir, "check", "--probe", "race", "--json"))
		decode(b, race.stdout, &check)
		raced, fresh = raced+race.took, fresh+onFreshStarts(b, file.Target, check.Probes[0].Diagnosis.Trials)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(raced.Seconds()*1000/float64(b.N), "ms")
	b.ReportMetric(float64(fresh)/float64(raced), "times-as-fast")
}

func onFreshStarts(b *testing.B, t *target.Target, trials []diagnosis.Trial) time.Duration {
	began := time.Now()
	l, _ := lab.New("", nil) // only a URL can be refused
	defer l.Close()
	for _, trial := range trials {
		h := harness.New(b.Context(), t, l.Postgres)
		for _, name := range []string{trial.Request, trial.Other} {
			request := t.Requests[slices.IndexFunc(t.Requests, func(r target.Named) bool { return r.Name == name })]
			h.Start().Ask(harness.Request{Role: evidence.RoleRequest, Request: request.Request}, time.Minute)
		}
		if _, err := h.Close(evidence.Race); err != nil {
			b.Fatal(err)
		}
	}
	return time.Since(began)
}

// BenchmarkSeededRows compares the time of a trial with and without 100,000 rows in a table that no request touches.
func BenchmarkSeededRows(b *testing.B) {
	perTrial := func(rows int) float64 {
		dir := till(b, map[string]func(string) string{"schema.sql": func(schema string) string {
			return schema + fmt.Sprintf("insert into archive select n, md5(n::text) from generate_series(1, %d) n;", rows)
		}})
		var check record.Check
		decode(b, run(b, command(b, dir, "check", "--probe", "sweep", "--json")).stdout, &check)
		bundle, err := record.LoadBundle(filepath.Join(dir, check.Probes[0].Dir))
		if err != nil {
			b.Fatal(err)
		}
		trials := bundle.Observations.In(evidence.StepTrial)
		return float64(trials.Last().End-trials.First().At) / float64(len(trials.Of(evidence.KindTrial)))
	}
	var empty, seeded float64
	for b.Loop() {
		empty, seeded = empty+perTrial(0), seeded+perTrial(100_000)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(empty/float64(b.N), "ms/trial")
	b.ReportMetric(seeded/empty, "times-with-rows")
}
