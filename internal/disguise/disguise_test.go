package disguise

import (
	"bytes"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

const traceback = `goroutine 7 [sleep]:
time.Sleep(0xee6b280)
	runtime/time.go:363 +0x165
github.com/diaglab/diaglab/faults/blocking.renderInPlace(0xc000012345)
	/src/diaglab/faults/blocking/sleep.go:11 +0x1d
created by github.com/diaglab/diaglab/internal/service.NewExecutor in goroutine 1
	/src/diaglab/internal/service/executor.go:40 +0x2a
`

const counted = "1 @ 0x1 0x2\n#\t0x1\ttime.Sleep+0x164\truntime/time.go:363\n" +
	"#\t0x2\tgithub.com/diaglab/diaglab/faults/blocking.renderInPlace+0x1c\t/src/diaglab/faults/blocking/sleep.go:11\n"

func TestADumpKeepsItsEvidenceAndLosesTheLabsNames(t *testing.T) {
	const d Disguise = 42
	name, _, _, _ := d.Symbol(module+"/faults/blocking.renderInPlace", 11)
	for _, dump := range []string{traceback, counted} {
		got := string(d.Dump([]byte(dump)))
		if strings.Contains(got, "diaglab") || strings.Contains(got, "render") || strings.Contains(got, "sleep.go") ||
			!strings.Contains(got, name) || !strings.Contains(got, "runtime/time.go:363") || strings.Count(got, "\n") != strings.Count(dump, "\n") {
			t.Errorf("the dump became:\n%s", got)
		}
		if other := string(Disguise(43).Dump([]byte(dump))); other == got {
			t.Error("two disguises look alike")
		}
		if plain := string(Disguise(0).Dump([]byte(dump))); plain != dump {
			t.Errorf("with no disguise the dump became:\n%s", plain)
		}
	}
}

func TestNamesVaryAndNoTwoRoutesCollide(t *testing.T) {
	seen := map[Names]bool{}
	for d := range Disguise(200) {
		n := d.Names()
		seen[n] = true
		routes := map[string]bool{}
		for _, path := range []string{n.Health, n.Ready, n.Slow, n.Write, n.Stream, n.Traffic, n.Items, n.Price, n.Notify} {
			if routes[path] {
				t.Errorf("disguise %d has %s twice", d, path)
			}
			routes[path] = true
		}
	}
	if len(seen) < 200 {
		t.Errorf("200 disguises have %d sets of names", len(seen))
	}
}

func TestNoTwoWordsBecomeOne(t *testing.T) {
	seen := map[string]bool{}
	for d := range Disguise(200) {
		seen[d.Names().Table] = true
	}
	for own, others := range vocabulary {
		for _, w := range append(others, own) {
			if seen[w] {
				t.Errorf("%q stands twice", w)
			}
			seen[w] = true
		}
	}
}

var kept []struct{ names *Names }

// A protobuf profile, unlike a text one, spells out the type arguments of a library's generic functions.
func TestAProfileLosesTheLabsNamesInTypeArgumentsToo(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	kept = slices.Grow(kept, 1_000_000)
	runtime.GC()
	var written bytes.Buffer
	if err := pprof.Lookup("allocs").WriteTo(&written, 0); err != nil {
		t.Fatal(err)
	}
	p, err := profile.Parse(&written)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(p.Function, func(f *profile.Function) bool {
		return strings.HasPrefix(f.Name, "slices.") && strings.Contains(f.Name, module)
	}) {
		t.Fatal("the profile has no such function")
	}
	Disguise(42).Profile(p)
	for _, f := range p.Function {
		if strings.Contains(f.Name+f.SystemName, module) {
			t.Errorf("%s is still there", f.Name)
		}
	}
}
