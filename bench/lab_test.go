package bench_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
)

func BenchmarkCatalogue(b *testing.B) {
	each(b, b.TempDir(), "list", "explain B", "run --profile A", "run --profile B", "run --profile C", "run --profile G", "run --profile H",
		"verify --profile A,B,C", "verify --profile A,B,C --repeat 10", "verify")
}

// BenchmarkHold reports health's time among slow requests of 2 s, and at rest.
func BenchmarkHold(b *testing.B) {
	for _, variant := range []string{"buggy", "fixed"} {
		b.Run(variant, func(b *testing.B) {
			dir := b.TempDir()
			var rest, loaded evidence.Millis
			for b.Loop() {
				var r record.Run
				decode(b, run(b, command(b, dir, "run", "--profile", "A", "--variant", variant, "--hold", "2s", "--json")).stdout, &r)
				bundle, err := record.LoadBundle(filepath.Join(dir, r.Dir))
				if err != nil {
					b.Fatal(err)
				}
				health := bundle.Observations.Requests(evidence.RoleHealth)
				rest, loaded = rest+health.In(evidence.StepRest).First().Took(), loaded+health.In(evidence.StepSlow).First().Took()
			}
			reportMillis(b)
			b.ReportMetric(float64(rest)/float64(b.N), "rest-ms")
			b.ReportMetric(float64(loaded)/float64(b.N), "health-ms")
		})
	}
}

func decode[T any](b *testing.B, text []byte, into *T) {
	b.Helper()
	if err := json.Unmarshal(text, into); err != nil {
		b.Fatal(err)
	}
}

// started runs a command that keeps running, until it has printed its JSON.
func started[T any](b *testing.B, cmd *exec.Cmd, into *T) (stop func()) {
	b.Helper()
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		err = json.NewDecoder(stdout).Decode(into)
	}
	if err != nil {
		b.Fatal(err)
	}
	return func() { _ = cmd.Process.Signal(os.Interrupt); _ = cmd.Wait() }
}

func BenchmarkServe(b *testing.B) {
	for b.Loop() {
		started(b, command(b, work.Path, "serve", "--profile", "B", "--json"), new(lab.Served))()
	}
	reportMillis(b)
}

// BenchmarkCapture leaves out the pauses between snapshots.
func BenchmarkCapture(b *testing.B) {
	dir := b.TempDir()
	var served lab.Served
	defer started(b, command(b, dir, "serve", "--profile", "A5", "--json"), &served)()
	values := map[string]string{}
	for _, v := range served.Variables {
		values[v.Name] = v.Value
	}
	for _, snapshots := range []string{"3", "30"} {
		b.Run(snapshots+" snapshots", func(b *testing.B) {
			measure(b, func() *exec.Cmd {
				return command(b, dir, "capture", "--pid", values["PID"], "--pprof", values["PPROF"], "--database-url", values["DB"], "--snapshots", snapshots, "--every", "1us")
			})
		})
	}
}

// BenchmarkBundle reads C's reference bundle with its last round repeated.
func BenchmarkBundle(b *testing.B) {
	dir := b.TempDir()
	for _, rounds := range []int{6, 60, 600} {
		bundle, err := evidence.Load("../evidence/reference/C-fixed")
		if err != nil {
			b.Fatal(err)
		}
		last := bundle.Observations.In(evidence.StepRound).Round(6)
		for round := 7; round <= rounds; round++ {
			for _, original := range last {
				o := *original
				if o.Round = round; o.Stacks != nil {
					o.Stacks = new(*o.Stacks)
				}
				bundle.Observations = append(bundle.Observations, &o)
			}
		}
		bundle.Number()
		name := strconv.Itoa(rounds) + "-rounds"
		if err := bundle.Save(filepath.Join(dir, name), evidence.Shared); err != nil {
			b.Fatal(err)
		}
		each(b, dir, "classify "+name, "report "+name+" --out page.html")
	}
}

// BenchmarkCheck runs four probes on the tutorial's shop, which has a bug for each.
// Its slow request takes a second, in two of them.
func BenchmarkCheck(b *testing.B) {
	dir := b.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../examples/shop")); err != nil {
		b.Fatal(err)
	}
	each(b, dir, "check", "check --probe starve", "check --probe retry", "check --probe cancel", "check --probe stop")
}

// BenchmarkSoundService is what a service with no bug pays for each probe.
func BenchmarkSoundService(b *testing.B) {
	const source = "../internal/lab/testdata/services/mixed"
	dir := b.TempDir()
	if err := os.CopyFS(dir, os.DirFS(source)); err != nil {
		b.Fatal(err)
	}
	run(b, exec.Command("go", "build", "-o", dir, source))
	each(b, dir, "check --probe starve", "check --probe retry", "check --probe cancel", "check --probe stop")
}
