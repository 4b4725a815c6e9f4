package golang_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/diaglab/diaglab/evidence/stacks/dumpfile"
	"github.com/diaglab/diaglab/evidence/stacks/golang/dumptest"
	"github.com/diaglab/diaglab/evidence/stacks/scan/scantest"
)

func TestAnyGeneratedDumpSurvivesAnyWrapping(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range slices.Sorted(maps.Keys(scantest.Wrappings)) {
		for range 4 {
			n, seed := 1+random.IntN(60), random.Uint64()
			text := generated(n, seed)
			want := parse(t, text)
			if diff := cmp.Diff(want, parse(t, scantest.Wrappings[name](text)), ignorePlace); diff != "" || want.Tasks.Count() != n {
				t.Fatalf("%s, %d goroutines, seed %d: read %d\n%.900s", name, n, seed, want.Tasks.Count(), diff)
			}
		}
	}
}

func TestAPrefixOfADumpNeverOverCounts(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, form := range []string{"debug=1", "debug=2", "SIGQUIT"} {
		for _, name := range []string{"CRLF", "journald", "docker", "zap", "gzip"} {
			text := scantest.Wrappings[name](realDumps()[form])
			whole := parse(t, text)
			for range 60 {
				cut := text[:random.IntN(len(text))]
				dumps, err := dumpfile.Read(strings.NewReader(cut))
				if err != nil {
					continue
				}
				if len(dumps) > 1 || dumps[0].Tasks.Count() > whole.Tasks.Count() {
					t.Fatalf("%s, %s: %d dumps, the first of %d, from a cut at %q", form, name, len(dumps), dumps[0].Tasks.Count(), cut[max(0, len(cut)-200):])
				}
				// Only debug=2 has neither a total nor a closing line.
				if form != "debug=2" && dumps[0].Tasks.Count() < whole.Tasks.Count() && !dumps[0].Truncated {
					t.Fatalf("%s, %s: no notice of a cut at %q", form, name, cut[max(0, len(cut)-200):])
				}
			}
		}
	}
}

func TestACutInsideAGoroutineIsNoticed(t *testing.T) {
	text := generated(3, 7)
	last := strings.LastIndex(text, "\ngoroutine ") + 1
	for end := last + 1; end < strings.LastIndex(text, " +0x"); end++ {
		if !parse(t, text[:end]).Truncated {
			t.Fatalf("no notice of a cut at %q", text[last:end])
		}
	}
	if d := parse(t, text[len("goroutine 1 [chan"):]); !d.Truncated || d.Tasks.Count() != 3 {
		t.Errorf("without its start: %+v", d)
	}
}

func FuzzRead(f *testing.F) {
	counted := "goroutine profile: total 3\n2 @ 0x10 0x21 0x50\n#\t0x20\ttime.Sleep+0x4\t/a.go:3\n\n1 @ 0x10 0x2 0x3 0x41 0x50\n#\t0x40\tmain.f+0x4\t/a.go:3\n"
	for _, wrap := range scantest.Wrappings {
		f.Add([]byte(wrap("SIGQUIT: quit\n" + generated(2, 1) + "rip    0x1\n")))
		f.Add([]byte(wrap(counted)))
	}
	f.Add(profile("goroutine", 0))
	f.Add([]byte(sleeperBody + "...\nAnd:\n" + otherBlock + lockedGroup + "7 @\n" + lockedGroup))
	f.Add([]byte(strings.Replace(counted, "goroutine", "goroutineleak", 1)))
	f.Add([]byte(threeGoroutines(`goroutine 7 [sleep] {a: "b\"}", c: d}:`) + "goroutine 9 [sleep] <a>:" + sleeperBody + "task:" + sleeperBody))
	f.Fuzz(func(t *testing.T, input []byte) {
		dumps, err := dumpfile.Read(bytes.NewReader(input))
		if (err == nil) == (len(dumps) == 0) {
			t.Fatalf("%d dumps and error %v", len(dumps), err)
		}
		for _, d := range dumps {
			sum := 0
			for _, g := range d.Tasks {
				if sum += g.Count; g.Count < 1 || g.Activity == "" || len(g.IDs) > 0 && len(g.IDs) != g.Count {
					t.Fatalf("group %+v at %s", g, g.Site())
				}
			}
			if sum != d.Tasks.Count() {
				t.Fatalf("groups of %d in a dump of %d", sum, d.Tasks.Count())
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	plain := generated(100_000, 1)
	var distinct strings.Builder
	if err := dumptest.WriteDeep(&distinct, 100_000, 1); err != nil {
		b.Fatal(err)
	}
	for _, c := range []struct {
		name string
		text func() string
	}{
		{"plain", func() string { return plain }},
		{"distinct", distinct.String},
		{"journald", func() string { return scantest.Wrappings["journald"](plain) }},
		{"timestamps", func() string { return scantest.Wrappings["timestamps"](plain) }},
		{"docker", func() string { return scantest.Wrappings["docker"](plain) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			text := c.text()
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := dumpfile.Read(strings.NewReader(text)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkParseSmall(b *testing.B) {
	text := []byte(generated(14, 1))
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := dumpfile.Parse(text); err != nil {
			b.Fatal(err)
		}
	}
}
