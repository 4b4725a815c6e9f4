package classify_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence/stacks/dumpfile"
	"github.com/diaglab/diaglab/evidence/stacks/golang/dumptest"
)

// sample is a dump whose count and planted cause are known; "-" is no cause.
type sample struct {
	content    []byte
	goroutines int
	planted    string
}

// outsideSamples reads the dumps that may lie beside the checkout.
func outsideSamples(t *testing.T) map[string]sample {
	const dir = "../../shared/dumps"
	samples := map[string]sample{}
	manifest, err := os.ReadFile(filepath.Join(dir, "MANIFEST.tsv"))
	if os.IsNotExist(err) {
		return samples
	}
	check(t, err)
	for _, row := range strings.Split(strings.TrimSpace(string(manifest)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		content, err := os.ReadFile(filepath.Join(dir, cells[0]))
		check(t, err)
		goroutines, err := strconv.Atoi(cells[1])
		check(t, err)
		samples[cells[0]] = sample{content, goroutines, cells[len(cells)-1]}
	}
	return samples
}

func TestSamples(t *testing.T) {
	samples := outsideSamples(t)
	own := stage(t, "read-lock-twice")
	headers := func(dump []byte) int { return bytes.Count(append([]byte("\n"), dump...), []byte("\ngoroutine ")) }
	var total int
	_, err := fmt.Sscanf(string(own.counted), "goroutine profile: total %d", &total)
	check(t, err)
	samples["own debug=1"] = sample{own.counted, total, "lock-deadlock"}
	samples["own debug=2"] = sample{own.first, headers(own.first), "lock-deadlock"}
	samples["own SIGQUIT"] = sample{own.sigquit, headers(own.sigquit) - bytes.Count(own.sigquit, []byte("\ngoroutine 0 ")), "lock-deadlock"}
	for name, s := range samples {
		a := analyze(t, s.content)
		planted := s.planted == "-" || len(a.Suspects) > 0 && string(a.Suspects[0].Cause) == s.planted
		if a.Goroutines != s.goroutines || !planted || a.Truncated || a.Verdict != diagnosis.Inconclusive {
			t.Errorf("%s: want %d goroutines and %s; verdict %s\n%s", name, s.goroutines, s.planted, a.Verdict, text(t, a))
		}
	}
}

// parked is a dump of a main goroutine and n more in one state.
func parked(state string, n int) []byte {
	dump := []byte("goroutine 1 [select]:\nmain.main(0xc000010000)\n\t/app/main.go:9 +0x1\n")
	for i := range n {
		dump = fmt.Appendf(dump, "\ngoroutine %d [%s]:\nmain.watch(0xc00002%04x)\n\t/app/watch.go:20 +0x1\ncreated by main.main in goroutine 1\n\t/app/main.go:8 +0x1\n", i+10, state, i)
	}
	return dump
}

func TestGrowth(t *testing.T) {
	a := analyze(t, parked("select", 10), parked("select", 20), parked("select", 35))
	if !leadsWith(a, rules.PileUp, "main.watch", 35) || a.Verdict != diagnosis.Inconclusive ||
		!slices.Equal(a.Groups[0].Grew, []int{10, 20, 35}) || a.Groups[0].Unmoved != 20 || !strings.Contains(text(t, a), "10 -> 20 -> 35") {
		t.Errorf("a leak:\n%s", text(t, a))
	}
	if a := analyze(t, parked("select", 10), parked("select", 35), parked("select, 1 minutes", 35)); len(a.Suspects) > 0 || a.Compared != 3 {
		t.Errorf("a pool that has reached its size:\n%s", text(t, a))
	}
}

func TestLeakThatTheRuntimeFoundIsAFinding(t *testing.T) {
	if a := analyze(t, parked("chan send (leaked)", 1)); !slices.Equal(a.Causes(), []diagnosis.Cause{rules.ProducerLeftBlocked}) {
		t.Errorf("got %v", a.Causes())
	}
}

func TestRecoveredPanicDoesNotDisplaceTheDump(t *testing.T) {
	trace := "http: panic serving 127.0.0.1:5: boom\ngoroutine 99 [running]:\nmain.h()\n\t/a.go:1 +0x1\ncreated by main.main\n\t/a.go:2 +0x1\n"
	if a := analyze(t, append(parked("chan send", 8), trace...)); a.Goroutines != 9 || len(a.Notices) != 1 {
		t.Errorf("got\n%s", text(t, a))
	}
}

func TestNoInputIsInconclusive(t *testing.T) {
	out, err := json.Marshal(classify.Dumps(nil))
	check(t, err)
	for _, want := range []string{`"verdict":"inconclusive"`, `"findings":[]`, `"suspects":[]`, `"goroutines":0`} {
		if !bytes.Contains(out, []byte(want)) {
			t.Errorf("no %s in %s", want, out)
		}
	}
}

// checkInvariants holds for any dumps at all.
func checkInvariants(t *testing.T, a diagnosis.Analysis) {
	t.Helper()
	listed := 0
	for _, g := range a.Groups {
		listed += g.Count
	}
	if listed != a.Tasks || a.Verdict == diagnosis.Healthy || (a.Verdict == diagnosis.Fault) != (len(a.Findings) > 0) {
		t.Fatalf("%d of %d goroutines accounted for; verdict %s with %d findings", listed, a.Tasks, a.Verdict, len(a.Findings))
	}
	if out := text(t, a); strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
		t.Fatalf("a control character in %q", out)
	}
}

func TestGeneratedDumpsAreAccountedFor(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 40 {
		var first, second bytes.Buffer
		seed := random.Uint64()
		check(t, dumptest.Write(&first, 2+random.IntN(300), seed))
		check(t, dumptest.Write(&second, 2+random.IntN(300), seed))
		a := analyze(t, first.Bytes(), second.Bytes())
		checkInvariants(t, a)
		if lines := strings.Count(text(t, a), "\n"); lines > 50 {
			t.Fatalf("seed %d: %d lines are no screenful", seed, lines)
		}
	}
}

func FuzzAnalyze(f *testing.F) {
	var generated bytes.Buffer
	check(f, dumptest.Write(&generated, 8, 1))
	f.Add(generated.Bytes())
	f.Add(lockGraph([]int{1, 2, 0, 4, -1}))
	f.Add([]byte("Thread 1 (idle): \"MainThread\"\n    get (app.py:4)\n    do_GET (app.py:9)\n"))
	f.Add(slices.Concat(parked("sync.Mutex.Lock", 2), parked("sync.Mutex.Lock, 3 minutes", 3)))
	f.Add(append([]byte("panic: \x1b]0;title\a\u202e\n"), bytes.ReplaceAll(parked("chan send", 6), []byte("watch"), []byte("w\x1b]0;\a\x9b\b"))...))
	f.Fuzz(func(t *testing.T, input []byte) {
		if _, err := dumpfile.Read(bytes.NewReader(input)); err == nil {
			checkInvariants(t, analyze(t, input))
		}
	})
}

func BenchmarkReadAndAnalyze(b *testing.B) {
	for _, distinct := range []int{600, 1 << 30} {
		b.Run(fmt.Sprint("distinct=", distinct), func(b *testing.B) {
			var dump bytes.Buffer
			check(b, dumptest.WriteDistinct(&dump, 100_000, distinct, 1))
			b.SetBytes(int64(dump.Len()))
			b.ReportAllocs()
			for b.Loop() {
				text(b, analyze(b, dump.Bytes()))
			}
		})
	}
}
