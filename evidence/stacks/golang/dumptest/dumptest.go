// Package dumptest generates large goroutine dumps for tests and benchmarks.
package dumptest

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
)

// Write writes a debug=2 dump of a busy service, of about 750 bytes a
// goroutine. It has up to 600 distinct stacks, and its ids, arguments and
// waits vary. One seed always gives the same dump.
func Write(w io.Writer, goroutines int, seed uint64) error {
	return WriteDistinct(w, goroutines, 600, seed)
}

// WriteDistinct is Write with up to the given number of distinct stacks.
func WriteDistinct(w io.Writer, goroutines, distinct int, seed uint64) error {
	// Some stacks are far commoner than others.
	return write(w, goroutines, seed, func(random *rand.Rand) stack { return newStack(random.IntN(1+random.IntN(distinct)), seed, 2) })
}

// WriteDeep is Write with another stack for each goroutine, of about 16 frames.
func WriteDeep(w io.Writer, goroutines int, seed uint64) error {
	return write(w, goroutines, seed, func(random *rand.Rand) stack { return newStack(random.Int(), seed, 12) })
}

func write(w io.Writer, goroutines int, seed uint64, next func(*rand.Rand) stack) error {
	random := rand.New(rand.NewPCG(seed, 0))
	out := bufio.NewWriter(w)
	if goroutines > 0 {
		fmt.Fprint(out, "goroutine 1 [chan receive, 94 minutes]:\nmain.main()\n\t/build/shop/cmd/shop/main.go:61 +0x2d1\n")
	}
	id := 1
	for range goroutines - 1 {
		id += 1 + random.IntN(40)
		s := next(random)
		fmt.Fprintf(out, "\ngoroutine %d [%s", id, s.state)
		if random.IntN(3) > 0 {
			fmt.Fprintf(out, ", %d minutes", 1+random.IntN(90))
		}
		fmt.Fprint(out, "]:\n")
		for _, f := range s.frames {
			fmt.Fprintf(out, "%s(%s)\n\t%s +0x%x\n", f.function, arguments(f, random), f.position, len(f.function)*7)
		}
		// One parent for all: panicparse keeps a bucket for each, which would flatter a comparison.
		fmt.Fprintf(out, "created by %s in goroutine 1\n\t%s +0x485\n", s.creator.function, s.creator.position)
	}
	return out.Flush()
}

type frame struct{ function, position string }

type stack struct {
	state   string
	frames  []frame
	creator frame
}

const goroot = "/usr/local/go/src/"

var waits = []stack{
	{state: "chan receive"},
	{state: "chan send"},
	{state: "select"},
	{state: "sleep", frames: []frame{{"time.Sleep", goroot + "runtime/time.go:363"}}},
	{state: "sync.RWMutex.RLock", frames: []frame{
		{"sync.runtime_SemacquireRWMutexR", goroot + "runtime/sema.go:100"},
		{"sync.(*RWMutex).RLock", goroot + "sync/rwmutex.go:74"},
	}},
	{state: "IO wait", frames: []frame{
		{"internal/poll.runtime_pollWait", goroot + "runtime/netpoll.go:351"},
		{"internal/poll.(*FD).Read", goroot + "internal/poll/fd_unix.go:165"},
		{"net.(*conn).Read", goroot + "net/net.go:196"},
	}},
}

var serving = []frame{
	{"net/http.HandlerFunc.ServeHTTP", goroot + "net/http/server.go:2286"},
	{"net/http.serverHandler.ServeHTTP", goroot + "net/http/server.go:3311"},
	{"net/http.(*conn).serve", goroot + "net/http/server.go:2073"},
}

var (
	packages = []string{"cart", "catalog", "billing", "search", "stock", "session", "export", "mailer"}
	types    = []string{"Store", "Cache", "Service", "Index", "Batcher"}
	methods  = []string{"Get", "List", "refresh", "flush", "Watch", "apply", "Submit"}
)

// newStack returns the same stack for the same number and seed, with at least that many frames of the program.
func newStack(number int, seed uint64, depth int) stack {
	random := rand.New(rand.NewPCG(seed, uint64(number)+1))
	own := func() frame {
		pkg := packages[random.IntN(len(packages))]
		return frame{
			fmt.Sprintf("example.com/shop/%s.(*%s).%s", pkg, types[random.IntN(len(types))], methods[random.IntN(len(methods))]),
			fmt.Sprintf("/build/shop/%s/%s.go:%d", pkg, pkg, 10+random.IntN(40)),
		}
	}
	wait := waits[random.IntN(len(waits))]
	s := stack{state: wait.state, frames: append([]frame(nil), wait.frames...), creator: own()}
	for range depth + random.IntN(4) {
		s.frames = append(s.frames, own())
	}
	if random.IntN(2) == 0 {
		s.frames = append(s.frames, serving...)
		s.creator = frame{"net/http.(*Server).Serve", goroot + "net/http/server.go:3464"}
	}
	return s
}

// arguments keeps to one signature for a function, and varies the addresses.
func arguments(f frame, random *rand.Rand) string {
	address := 0xc000000000 + random.Uint64N(1<<28)&^7
	switch len(f.function) % 3 {
	case 0:
		return fmt.Sprintf("%#x", address)
	case 1:
		return fmt.Sprintf("%#x?, 0x0?", address)
	}
	return fmt.Sprintf("%#x, {0x9a41c8, %#x}", address, address+0x140)
}
