package jvm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/dumpfile"
	"github.com/diaglab/diaglab/evidence/stacks/scan/scantest"
)

var samples = []string{"jstack-17.txt", "jcmd-25-l-e.txt", "mxbean-25.txt", "virtual-25.txt", "virtual-25.json"}

func sample(t testing.TB, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func parse(t *testing.T, text string) *stacks.Dump {
	t.Helper()
	d, err := dumpfile.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// outline has a line for each group that is not housekeeping, with the holder of the lock that it wants.
func outline(d *stacks.Dump) (lines []string) {
	for _, g := range d.Tasks.Active() {
		line := fmt.Sprintf("%d %s: %s", g.Count, g.Site().Func, g.Doing())
		for _, holder := range d.Tasks {
			if slices.ContainsFunc(holder.Holds, func(h stacks.Hold) bool { return slices.Contains(g.Wants, h.Address) }) {
				line += " of " + holder.Site().Func
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func TestRealDumps(t *testing.T) {
	waits := []string{
		"1 Waits.main: waiting for I/O", "1 Waits.hold: sleeping", "3 Waits.enter: waiting for a lock of Waits.hold",
		"1 Waits.await: waiting on a queue or a condition", "1 Waits.cross: waiting for a lock of Waits.cross", "1 Waits.cross: waiting for a lock of Waits.cross",
		"1 Waits.lambda$main$3: waiting on a queue or a condition", "1 Waits.lambda$main$4: waiting for room in a queue",
		"1 Waits.lambda$main$5: waiting for another task", "1 Waits.lambda$main$6: waiting for a free slot", "1 Waits$Slow.<clinit>: sleeping",
		"1 Waits.lambda$main$8: waiting for a lock of Waits$Slow.<clinit>", "1 Waits.lambda$main$9: waiting for I/O",
	}
	virtual := []string{
		"1 Virtual.main: waiting for I/O", "1 Virtual.hold: sleeping", "1 Virtual.enter: waiting for a lock of Virtual.hold",
		"1 Virtual.take: waiting for a lock", "1 Virtual.spin: running",
	}
	for name, want := range map[string][]string{"jstack-17.txt": waits, "jcmd-25-l-e.txt": waits, "virtual-25.txt": virtual, "virtual-25.json": virtual} {
		d := parse(t, sample(t, name))
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(outline(d)))); diff != "" || d.Truncated || d.NamesHolders != (name == "jcmd-25-l-e.txt") {
			t.Errorf("%s: truncated %t, names holders %t\n%s", name, d.Truncated, d.NamesHolders, diff)
		}
		text := sample(t, name)
		if !parse(t, text[:len(text)/2]).Truncated {
			t.Errorf("half of %s passes for whole", name)
		}
	}
	if got := outline(parse(t, sample(t, "mxbean-25.txt"))); !cmp.Equal(got[:9], waits[1:10]) {
		t.Errorf("ThreadMXBean's form gives %q", got)
	}
}

func TestWrappingsChangeNothing(t *testing.T) {
	for _, name := range samples {
		text := sample(t, name)
		want := parse(t, text)
		for wrapping, wrap := range scantest.Wrappings {
			t.Run(name+"/"+wrapping, func(t *testing.T) {
				got := parse(t, wrap(text))
				if diff := cmp.Diff(outline(want), outline(got)); diff != "" || got.Tasks.Count() != want.Tasks.Count() || got.Truncated && !want.Truncated {
					t.Errorf("%d threads, want %d; truncated %t\n%s", got.Tasks.Count(), want.Tasks.Count(), got.Truncated, diff)
				}
			})
		}
	}
}

func TestOtherForms(t *testing.T) {
	_, deadlock, _ := strings.Cut(sample(t, "jstack-17.txt"), "JNI global")
	heldBySave := []string{"1 a.B.load: waiting for a lock of a.B.save", "1 a.B.save: running"}
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"the deadlock section alone": {deadlock, slices.Repeat([]string{"1 Waits.cross: waiting for a lock of Waits.cross"}, 2)},
		"Java 6, which calls a wanted monitor locked": {`"one" daemon prio=10 tid=0x7f01 nid=0x1a waiting for monitor entry [0x7f]
   java.lang.Thread.State: BLOCKED (on object monitor)
	at a.B.load(B.java:3)
	- locked <0x00e1> (a a.B)

"two" prio=10 tid=0x7f02 nid=0x1b runnable [0x7f]
   java.lang.Thread.State: RUNNABLE
	at a.B.save(B.java:9)
	- locked <0x00e1> (a a.B)
java.io.IOException: closed
	at java.lang.Thread.sleep(Native Method)
`, heldBySave},
		"VisualVM": {`"one" - Thread t@12
   java.lang.Thread.State: WAITING
	at sun.misc.Unsafe.park(Native Method)
	- waiting to lock <7a3b> (a java.util.concurrent.locks.ReentrantLock$NonfairSync) owned by "two" t@13
	at a.B.load(B.java:3)

   Locked ownable synchronizers:
	- None

"two" - Thread t@13
   java.lang.Thread.State: RUNNABLE
	at a.B.save(B.java:9)

   Locked ownable synchronizers:
	- locked <7a3b> (a java.util.concurrent.locks.ReentrantLock$NonfairSync)
`, heldBySave},
		"Actuator": {`{"threads":[{"threadName":"one","threadId":1,"lockName":"a.B@ff","threadState":"BLOCKED","stackTrace":[` +
			`{"methodName":"load","fileName":"B.java","lineNumber":3,"className":"a.B"}],"lockedMonitors":[],"lockInfo":{"className":"a.B","identityHashCode":255}},` +
			`{"threadName":"two","threadId":2,"lockName":null,"threadState":"RUNNABLE","stackTrace":[{"methodName":"save","fileName":"B.java","lineNumber":9,"className":"a.B"}],` +
			`"lockedMonitors":[{"className":"a.B","identityHashCode":255,"lockedStackDepth":0,"lockedStackFrame":{"methodName":"save","className":"a.B"}}]}]}`, heldBySave},
		"Java 21's file, with no states": {`#21 "" virtual
      java.base/java.lang.VirtualThread.park(VirtualThread.java:582)
      java.base/java.util.concurrent.locks.LockSupport.park(LockSupport.java:219)
      java.base/java.util.concurrent.locks.ReentrantLock.lock(ReentrantLock.java:322)
      a.B.load(B.java:3)
`, []string{"1 a.B.load: waiting for a lock"}},
		"jstack -F": {`Thread 7: (state = BLOCKED)
 - java.lang.Thread.sleep(long) @bci=0 (Interpreted frame)
 - a.B.load(int, java.lang.String) @bci=14, line=3 (Compiled frame; information may be imprecise)
`, []string{"1 a.B.load: sleeping"}},
		"names alone": {`"one"
   java.lang.Thread.State: TIMED_WAITING
        at java.lang.Thread.sleep(Native Method)
        at a.B.load(B.java:3)

"two"
   java.lang.Thread.State: RUNNABLE
        at a.B.save(B.java:9)
`, []string{"1 a.B.load: sleeping", "1 a.B.save: running"}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, outline(parse(t, c.text))); diff != "" {
				t.Error(diff)
			}
		})
	}
	if dumps, err := dumpfile.Read(strings.NewReader("Exception in thread \"main\" java.lang.Error: no\n\tat a.B.load(B.java:3)\n")); err == nil {
		t.Errorf("an exception's trace gives %q", outline(dumps[0]))
	}
}

func TestLibrariesShowWhatAThreadDoes(t *testing.T) {
	const (
		park    = "jdk.internal.misc.Unsafe.park java.util.concurrent.locks.LockSupport.park "
		read    = "sun.nio.ch.SocketDispatcher.read0 sun.nio.ch.NioSocketImpl.read "
		borrow  = park + "com.zaxxer.hikari.util.ConcurrentBag.borrow "
		inTx    = "org.springframework.transaction.interceptor.TransactionAspectSupport.invokeWithinTransaction "
		request = "a.B.m org.apache.catalina.connector.CoyoteAdapter.service"
		served  = stacks.Handler | stacks.InRequest
	)
	for _, c := range []struct {
		name, state, calls string
		activity           stacks.Activity
		traits             stacks.Trait
	}{
		{"exec-1", "RUNNABLE", read + "org.postgresql.core.PGStream.receiveChar " + request, stacks.Querying, served | stacks.UsesConnection},
		{"exec-1", "RUNNABLE", read + "org.apache.http.impl.client.CloseableHttpClient.execute " + request, stacks.RoundTrip, served},
		{"exec-1", "WAITING", borrow + "a.B.n " + inTx + request, stacks.Acquiring, served | stacks.InTransaction},
		{"exec-1", "WAITING", borrow + "org.springframework.orm.jpa.JpaTransactionManager.doBegin " + inTx + request, stacks.Acquiring, served | stacks.BeginsTransaction},
		{"exec-1", "RUNNABLE", "java.lang.ref.ReferenceQueue.poll java.util.WeakHashMap.get " + request, stacks.Computing, served},
		{"loop-1", "WAITING", park + "java.util.concurrent.CompletableFuture.get a.B.m io.netty.channel.nio.NioEventLoop.run", stacks.Joining, stacks.EventLoop},
		{"loop-1", "RUNNABLE", "sun.nio.ch.EPoll.wait io.netty.channel.nio.NioEventLoop.run", stacks.Housekeeping, stacks.EventLoop},
		{"ForkJoinPool.commonPool-worker-3", "WAITING", park + "java.util.concurrent.ForkJoinPool.runWorker", stacks.Housekeeping, stacks.EventLoop},
		{"evictor", "TIMED_WAITING", "java.lang.Thread.sleep org.apache.http.impl.client.IdleConnectionEvictor$1.run", stacks.Housekeeping, 0},
	} {
		text := fmt.Sprintf("%q #1 prio=5\n   java.lang.Thread.State: %s\n", c.name, c.state)
		for call := range strings.FieldsSeq(c.calls) {
			text += "\tat " + call + "(X.java:1)\n"
		}
		if g := parse(t, text).Tasks[0]; g.Activity != c.activity || g.Traits != c.traits {
			t.Errorf("%s: got %s with traits %b, want %s with %b", c.calls, g.Activity, g.Traits, c.activity, c.traits)
		}
	}
}

func TestTwoDumpsOfOneJVM(t *testing.T) {
	first := sample(t, "jstack-17.txt")
	later := strings.ReplaceAll(first, " elapsed=", " elapsed=1")
	// The collector moves every object, and one thread runs.
	moved := regexp.MustCompile(`("taker".* cpu=)`).ReplaceAllString(strings.ReplaceAll(later, "0x00000006", "0x00000005"), "${1}9")
	for name, c := range map[string]struct {
		second string
		want   stacks.Relation
	}{
		"copy": {first, stacks.SameDump}, "stuck": {later, stacks.SameProcess}, "moved": {moved, stacks.SameProcess},
		"restarted": {strings.ReplaceAll(later, "tid=0x00007", "tid=0x00006"), stacks.OtherProcess},
	} {
		dumps, err := dumpfile.Read(strings.NewReader(first + "a line of the log\n" + c.second))
		if err != nil || len(dumps) != 2 {
			t.Fatalf("%s: %d dumps, %v", name, len(dumps), err)
		}
		relation, unmoved := stacks.Diff(dumps[0], dumps[1])
		stayed := func(thread string) bool {
			return unmoved[dumps[1].Tasks.Where(func(g *stacks.Group) bool { return g.Name == thread })[0].IDs[0]]
		}
		if relation != c.want || name == "moved" && (stayed("taker") || !stayed("left")) {
			t.Errorf("%s: relation %d, want %d; unmoved %v", name, relation, c.want, unmoved)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range samples {
		text := sample(f, name)
		f.Add(text[:1500])
		f.Add(text[len(text)-3000:])
	}
	f.Add(`{"threads":[{"threadName":"a","stackTrace":[{"methodName":"m","className":"a/1"}],"lockedMonitors":[{"identityHashCode":1}]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		dumps, _ := dumpfile.Read(strings.NewReader(text))
		for _, d := range dumps {
			for _, g := range d.Tasks {
				if g.Runtime == stacks.JVM && (len(g.IDs) != g.Count || len(g.Arguments) != g.Count || len(g.Parents) != g.Count || g.Activity == "") {
					t.Errorf("a group is incomplete: %+v", g)
				}
			}
			if d.Tasks.Runtime() == stacks.JVM && len(d.Tasks.IDs()) != d.Tasks.Count() {
				t.Error("two threads have one id")
			}
		}
	})
}
