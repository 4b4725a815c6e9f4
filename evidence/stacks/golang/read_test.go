package golang_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/dumpfile"
	"github.com/diaglab/diaglab/evidence/stacks/golang/dumptest"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
	"github.com/diaglab/diaglab/evidence/stacks/scan/scantest"
)

type box[T any] struct{ mu sync.RWMutex }

func (b *box[T]) read() { b.mu.RLock() }

func send(c chan int)    { c <- 1 }
func receive(c chan int) { <-c }
func nap()               { time.Sleep(time.Hour) }

func choose(a, b chan int) {
	select {
	case <-a:
	case <-b:
	}
}

func descend(depth int) {
	if depth > 0 {
		descend(depth - 1)
	}
	nap()
}

// planted maps each function in which park leaves three goroutines to their activity.
var planted = map[string]stacks.Activity{
	"(*box[...]).read": stacks.Locking, "send": stacks.Sending, "receive": stacks.Receiving, "choose": stacks.Receiving, "nap": stacks.Sleeping,
}

func park() {
	b := &box[string]{}
	b.mu.Lock()
	for i := range 3 {
		labels := pprof.Labels("note", fmt.Sprintf(`a "b", %d minutes]: é`, i))
		go pprof.Do(context.Background(), labels, func(context.Context) { b.read() })
		go send(make(chan int))
		go receive(make(chan int))
		go choose(make(chan int), make(chan int))
		go descend(i * 70)
	}
	for bytes.Count(profile("goroutine", 2), []byte(" [runnable")) > 0 {
		time.Sleep(time.Millisecond)
	}
}

func profile(name string, debug int) []byte {
	var b bytes.Buffer
	_ = pprof.Lookup(name).WriteTo(&b, debug) // a Buffer cannot fail
	return b.Bytes()
}

// TestMain lets the test binary stand in for a process that dumps or crashes.
func TestMain(m *testing.M) {
	form := os.Getenv("STACKS_TEST_FORM")
	if form != "" {
		park()
	}
	switch form {
	case "":
		m.Run()
	case "panic":
		panic("boom\nover two lines")
	case "SIGQUIT":
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Signal(syscall.SIGQUIT)
		time.Sleep(time.Minute)
	default:
		_, _ = os.Stdout.Write(profile("goroutine", int(form[len(form)-1]-'0')))
	}
}

var forms = map[string][]string{
	"debug=0":   {"STACKS_TEST_FORM=0"},
	"debug=1":   {"STACKS_TEST_FORM=1"},
	"debug=2":   {"STACKS_TEST_FORM=2", "GODEBUG=tracebacklabels=1"},
	"ancestors": {"STACKS_TEST_FORM=2", "GODEBUG=tracebackancestors=5"},
	"panic":     {"STACKS_TEST_FORM=panic", "GOTRACEBACK=all"},
	"SIGQUIT":   {"STACKS_TEST_FORM=SIGQUIT", "GODEBUG=tracebacklabels=1"},
}

var realDumps = sync.OnceValue(func() map[string]string {
	dumps := map[string]string{}
	for form, env := range forms {
		cmd := exec.Command(os.Args[0])
		cmd.Env = env
		out, _ := cmd.CombinedOutput() // some forms are crashes
		dumps[form] = string(out)
	}
	return dumps
})

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func parse(t failer, text string) *stacks.Dump {
	t.Helper()
	d, err := dumpfile.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v, in:\n%.1500s", err, text)
	}
	return d
}

func generated(goroutines int, seed uint64) string {
	var b strings.Builder
	_ = dumptest.Write(&b, goroutines, seed) // a Builder cannot fail
	return b.String()
}

func TestRealDumpsInEveryForm(t *testing.T) {
	for form, text := range realDumps() {
		d := parse(t, text)
		got := map[string]int{}
		for _, g := range d.Tasks {
			name := strings.TrimPrefix(g.Site().Func, "github.com/diaglab/diaglab/evidence/stacks/golang_test.")
			if want, ok := planted[name]; ok && g.Activity == want && strings.HasSuffix(g.Site().File, "/read_test.go") {
				got[name] += g.Count
			}
			if numbered := form != "debug=0" && form != "debug=1"; numbered && len(g.IDs) != g.Count {
				t.Errorf("%s: %d ids for %d goroutines", form, len(g.IDs), g.Count)
			}
		}
		for name, activity := range planted {
			if got[name] != 3 {
				t.Errorf("%s: %d goroutines %s in %s, want 3", form, got[name], activity, name)
			}
		}
		crashed := form == "panic" || form == "SIGQUIT"
		if d.Truncated || crashed != strings.HasPrefix(d.Crash, form) || form != "SIGQUIT" && d.Tasks.Count() != 16 {
			t.Errorf("%s: got %+v", form, d)
		}
	}
}

var ignorePlace = cmp.Options{cmpopts.IgnoreFields(stacks.Dump{}, "Line", "Source"), cmpopts.IgnoreFields(stacks.Group{}, "Line")}

func TestWrappingChangesNothing(t *testing.T) {
	for form, text := range realDumps() {
		if form == "debug=0" {
			continue
		}
		want := parse(t, text)
		for name, wrap := range scantest.Wrappings {
			t.Run(form+"/"+name, func(t *testing.T) {
				if diff := cmp.Diff(want, parse(t, wrap(text)), ignorePlace); diff != "" {
					t.Errorf("%.900s", diff)
				}
			})
		}
	}
}

func counts(t *testing.T, text string) (goroutines []int) {
	t.Helper()
	dumps, err := dumpfile.Read(iotest.HalfReader(strings.NewReader(text)))
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range dumps {
		if goroutines = append(goroutines, d.Tasks.Count()); d.Truncated {
			t.Errorf("the dump at line %d is taken for cut off", d.Line)
		}
	}
	return goroutines
}

func TestSeveralDumpsAreNeverSummed(t *testing.T) {
	dumps := realDumps()
	quit := parse(t, dumps["SIGQUIT"]).Tasks.Count()
	writer := func(id int) string {
		return fmt.Sprintf("goroutine %d [running]:\nmain.dump()\n\t/a.go:1 +0x1\ncreated by main.main\n\t/a.go:2 +0x1\n\n", id)
	}
	recovered := "http: panic serving 127.0.0.1:5: boom\n" + strings.TrimSuffix(writer(9001), "\n")
	for name, c := range map[string]struct {
		text string
		want []int
	}{
		"profiles":        {dumps["debug=2"] + dumps["debug=2"] + dumps["debug=1"] + dumps["debug=1"] + dumps["debug=2"], []int{16, 16, 16, 16, 16}},
		"crashes":         {dumps["SIGQUIT"] + dumps["SIGQUIT"] + dumps["debug=1"] + dumps["panic"], []int{quit, quit, 16, 16}},
		"a new writer":    {writer(9001) + generated(5, 1) + "\n" + writer(9002) + generated(7, 1), []int{6, 8}},
		"recovered panic": {recovered + "later:\n" + dumps["debug=2"] + recovered, []int{1, 16, 1}},
	} {
		for _, wrapping := range []string{"CRLF", "journald", "timestamps", "docker"} {
			if got := counts(t, scantest.Wrappings[wrapping](c.text)); !slices.Equal(got, c.want) {
				t.Errorf("%s, %s: got %v, want %v", name, wrapping, got, c.want)
			}
		}
		if _, err := dumpfile.Parse([]byte(c.text)); err == nil {
			t.Errorf("%s: Parse took several dumps", name)
		}
	}
}

// With GOTRACEBACK=crash each thread prints its goroutine again.
func TestThreadsOfACrashAreOneDump(t *testing.T) {
	thread := "\n-----\n\nSIGQUIT: quit\nPC=0x1 m=2 sigcode=0\n\n%sgoroutine 5 [running]:\nmain.spin()\n\t/a.go:4 +0x1\ncreated by main.main\n\t/a.go:2 +0x1\n\nrip    0x1\n"
	for _, scheduler := range []string{"", "goroutine 0 [idle]:\nruntime.futex()\n\t/sys.s:5 +0x1\n\n"} {
		text := "SIGQUIT: quit\n\n" + generated(1, 1) +
			"\ngoroutine 5 [running]:\n\tgoroutine running on other thread; stack unavailable\ncreated by main.main\n\t/a.go:2 +0x1\n\nrip    0x1\n" +
			fmt.Sprintf(thread, scheduler)
		if got := counts(t, text+text); !slices.Equal(got, []int{2, 2}) {
			t.Errorf("got %v", got)
		}
	}
}

func TestInterleavedProcessesAreKeptApart(t *testing.T) {
	a, b := generated(9, 1), generated(12, 2)
	for _, format := range []string{"web-%d  | ", "[pod/web-%d/app] ", "Jan 02 03:04:05 host app[%d]: "} {
		first := strings.SplitAfter(scantest.Prefixed(fmt.Sprintf(format, 1))(a), "\n")
		second := strings.SplitAfter(scantest.Prefixed(fmt.Sprintf(format, 2))(b), "\n")
		var log strings.Builder
		for i := range max(len(first), len(second)) {
			log.WriteString(first[min(i, len(first)-1)] + second[min(i, len(second)-1)])
		}
		got, err := dumpfile.Read(strings.NewReader(log.String()))
		if diff := cmp.Diff([]*stacks.Dump{parse(t, a), parse(t, b)}, got, ignorePlace); err != nil || diff != "" {
			t.Errorf("%q: %v %.900s", format, err, diff)
		}
	}
}

func TestOlderAndForeignSpellings(t *testing.T) {
	d := parse(t, `fatal error: concurrent map writes

runtime stack:
runtime.throw(0x4b1c2a, 0x15)
	C:/Program Files/Go/src/runtime/panic.go:774 +0x72

goroutine 1 [semacquire (scan), 12 minutes, locked to thread]:
sync.runtime_SemacquireMutex(0xc42001c0a4, 0x0)
	C:/Program Files/Go/src/runtime/sema.go:71 +0x3d
sync.(*Mutex).lockSlow(0xc42001c0a0)
	C:/Program Files/Go/src/sync/mutex.go:138 +0xfc
non-Go function
	pc=0x7f01
go.uber.org/zap.(*Logger).Info(...)
	C:/Users/A B/zap/logger.go:9
...additional frames elided...

goroutine 5 [running]:
	goroutine running on other thread; stack unavailable
created by main.start
	C:/app/main.go:7 +0x1
`)
	want := &stacks.Dump{Line: 7, Crash: "fatal error: concurrent map writes", Tasks: []*stacks.Group{
		{State: "semacquire", Count: 1, IDs: []int64{1}, Minutes: 12, Line: 7, Wants: []uint64{0xc42001c0a0}, Frames: []*stacks.Frame{
			{Func: "sync.runtime_SemacquireMutex", File: "C:/Program Files/Go/src/runtime/sema.go", Line: 71},
			{Func: "sync.(*Mutex).lockSlow", File: "C:/Program Files/Go/src/sync/mutex.go", Line: 138},
			{Func: "go.uber.org/zap.(*Logger).Info", File: "C:/Users/A B/zap/logger.go", Line: 9},
		}},
		{State: "running", Count: 1, IDs: []int64{5}, Line: 18, CreatedBy: stacks.Frame{Func: "main.start", File: "C:/app/main.go", Line: 7}},
	}}
	if diff := cmp.Diff(want, d, cmpopts.IgnoreFields(stacks.Frame{}, "Origin"), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(stacks.Group{}, "Arguments", "Parents", "Activity", "Traits")); diff != "" {
		t.Fatal(diff)
	}
	if a, b := d.Tasks[0].Activity, d.Tasks[1].Activity; a != stacks.Locking || b != stacks.Computing || d.Tasks[0].Frames[2].Library() {
		t.Errorf("activities %q and %q; zap is a library: %v", a, b, d.Tasks[0].Frames[2].Library())
	}
}

func TestCountedFormWithoutAParkedGoroutineIsUnknown(t *testing.T) {
	d := parse(t, "goroutine profile: total 4\n4 @ 0x10 0x20 0x30 0x41 0x50\n#\t0x40\tmain.work+0x4\t/a.go:3\n\n")
	if got := d.Tasks[0].Activity; got != stacks.Unknown {
		t.Errorf("got %q", got)
	}
}

func TestUnreadFormsAreNamed(t *testing.T) {
	dump := generated(4, 1)
	for _, c := range []struct{ want, text string }{
		{"no line like", ""},
		{"no line like", "hello\n"},
		{`"heap" profile`, string(profile("heap", 0))},
		{`"heap" profile`, string(profile("heap", 1))},
		{`"threadcreate" profile`, string(profile("threadcreate", 0))},
		{`"block or mutex" profile`, string(profile("mutex", 0))},
		{`"block or mutex" profile`, string(profile("block", 1))},
		{"protobuf profile is cut off", realDumps()["debug=0"][:400]},
		{"lost its line breaks", strings.ReplaceAll(dump, "\n", " ")},
		{"HTML", strings.ReplaceAll(dump, "\n", "<br>")},
		{"text after each", strings.ReplaceAll(dump, "\n", ",stderr\n")},
		{"UTF-16 without", scantest.Wrappings["PowerShell"](dump)[2:]},
		{"base64", "Z29yb3V0aW5lIDEgW3J1bm5pbmddOgo="},
		{"zip", "PK\x03\x04"},
		{"no line like", "1: 64 [2: 128] @ 0x11 0x21\n#\t0x10\tmain.f+0x4\t/a.go:3\n"},
		{"no line like", "81234 5 @ 0x11 0x21\n#\t0x10\tmain.f+0x4\t/a.go:3\n"},
		{`"threadcreate" profile`, "threadcreate profile: total 5\n5 @ 0x11 0x21\n#\t0x10\tmain.f+0x4\t/a.go:3\n"},
	} {
		if _, err := dumpfile.Read(strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestLimits(t *testing.T) {
	sparse, err := os.Create(filepath.Join(t.TempDir(), "huge"))
	if err != nil {
		t.Fatal(err)
	}
	defer sparse.Close()
	if err := sparse.Truncate(dumpfile.MaxBytes + 1); err != nil {
		t.Fatal(err)
	}
	for want, r := range map[string]io.Reader{
		"the input is over":    sparse,
		"line 1 is over":       strings.NewReader(strings.Repeat(scantest.Wrappings["gzip"](strings.Repeat("x", 1<<20)), 100)),
		"the protobuf profile": io.MultiReader(strings.NewReader("\x0a\x04\x08\x01\x10\x02"), endless(0)),
	} {
		if _, err := dumpfile.Read(r); !errors.Is(err, scan.ErrTooLarge) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
