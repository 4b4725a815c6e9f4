package stacks

import (
	"slices"
	"strings"
)

// Activity is what a goroutine is doing, read from its wait state and from
// frames of the standard library and well-known drivers alone.
type Activity string

// The activities that rules tell apart.
const (
	Computing   Activity = "running"
	Sleeping    Activity = "sleeping"
	Locking     Activity = "waiting for a lock"
	Acquiring   Activity = "waiting for a pooled connection"
	Querying    Activity = "waiting for the database"
	RoundTrip   Activity = "in an HTTP round trip"
	Sending     Activity = "blocked on a channel send"
	Receiving   Activity = "waiting on a channel"
	Joining     Activity = "waiting for other goroutines"
	InputOutput Activity = "waiting for I/O"
	Draining    Activity = "in http.Server.Shutdown"
	// HoldingBody is a client connection whose response body nobody has
	// read to its end or closed.
	HoldingBody Activity = "holding an unclosed response body"
	// Housekeeping covers the runtime, listeners, idle connections, library
	// janitors and the goroutine that wrote the dump.
	Housekeeping Activity = "housekeeping"
	// Unknown is a goroutine of a counted form whose frames do not show its
	// state. Most are parked on a channel.
	Unknown Activity = "parked, probably on a channel"
)

// Activity says what the group's goroutines are doing.
func (g *Group) Activity() Activity {
	parked := g.parkedOn()
	switch {
	case g.calls("net/http.(*persistConn).readLoop") && g.State == "select":
		return HoldingBody
	case g.within("net/http.(*Server).Shutdown"): // it polls, so a dump may catch it running
		return Draining
	case g.isHousekeeping():
		return Housekeeping
	case parked == Computing:
		return Computing
	case g.within(poolFrames...) && parked != InputOutput && parked != Locking:
		return Acquiring
	case g.within(databaseFrames...) && parked != Locking:
		return Querying
	case g.within(roundTripFrames...):
		return RoundTrip
	}
	return parked
}

var (
	poolFrames = []string{
		"database/sql.(*DB).conn",
		"github.com/jackc/puddle",
	}
	databaseFrames = []string{
		"database/sql.",
		"github.com/jackc/",
		"github.com/lib/pq",
		"github.com/go-sql-driver/mysql",
	}
	roundTripFrames = []string{
		"net/http.(*Transport).roundTrip",
		"net/http.(*Client).do",
		"net/http.(*bodyEOFSignal).Read",
		"net/http.http2transportResponseBody.Read",
		"google.golang.org/grpc.(*ClientConn).Invoke",
	}
	housekeepingFrames = []string{
		"runtime/pprof.write",
		"runtime/pprof.profileWriter",
		"runtime/pprof.(*Profile).",
		"net/http/pprof.",
		"os/signal.",
		"net.(*TCPListener).Accept",
		"net.(*UnixListener).Accept",
	}
)

func (g *Group) parkedOn() Activity {
	switch state := g.State; {
	case state == "", state == onChannel:
		return Unknown
	case state == "sleep":
		return Sleeping
	case strings.HasPrefix(state, "sync.Mutex"), strings.HasPrefix(state, "sync.RWMutex"):
		return Locking
	case state == "semacquire" && g.within("sync.(*Mutex).", "sync.(*RWMutex)."):
		return Locking
	case state == "semacquire", strings.HasPrefix(state, "sync."):
		return Joining
	case strings.HasPrefix(state, "chan send"):
		return Sending
	case strings.HasPrefix(state, "chan receive"), strings.HasPrefix(state, "select"), state == "coroutine":
		return Receiving
	case state == "IO wait", state == "syscall":
		return InputOutput
	}
	return Computing
}

// isHousekeeping holds for a stack with no frame of the program's own, unless
// it is a request in progress, or a library call that the program started with go.
func (g *Group) isHousekeeping() bool {
	if g.calls(housekeepingFrames...) {
		return true
	}
	if len(g.Frames) == 0 { // running on another thread, or cut off
		return hasPrefix(g.CreatedBy.Func, "runtime.")
	}
	own := slices.ContainsFunc(g.Frames, func(f Frame) bool { return !f.Library() })
	started := g.CreatedBy.Func != "" && !g.CreatedBy.Library()
	return !own && !started && !g.calls("net/http.serverHandler.ServeHTTP")
}

// Serving reports whether the group is inside an HTTP handler. An idle
// keep-alive connection is not, and neither is the pprof request itself.
func (g *Group) Serving() bool {
	return g.calls("net/http.serverHandler.ServeHTTP", "net/http.(*http2serverConn).runHandler") &&
		!g.calls(housekeepingFrames...)
}

// Site is the innermost frame of the program's own code, or the innermost
// frame outside the runtime if there is none.
func (g *Group) Site() Frame {
	if i := slices.IndexFunc(g.Frames, func(f Frame) bool { return !f.Library() }); i >= 0 {
		return g.Frames[i]
	}
	if g.CreatedBy.Func != "" && !g.CreatedBy.Library() && g.within("io.") {
		return g.CreatedBy // for go io.Copy, the go statement says more
	}
	if i := slices.IndexFunc(g.Frames, func(f Frame) bool { return !hasPrefix(f.Func, "runtime.", "internal/") }); i >= 0 {
		return g.Frames[i]
	}
	return g.CreatedBy
}

// calls reports whether any frame's function starts with one of the prefixes.
func (g *Group) calls(prefixes ...string) bool {
	return slices.ContainsFunc(g.Frames, func(f Frame) bool { return hasPrefix(f.Func, prefixes...) })
}

// within is calls, for the frames above the program's own innermost one: a
// callback that a library runs is not waiting in that library.
func (g *Group) within(prefixes ...string) bool {
	for _, f := range g.Frames {
		if !f.Library() {
			return false
		}
		if hasPrefix(f.Func, prefixes...) {
			return true
		}
	}
	return false
}

// Library reports whether the frame belongs to the standard library or to a
// well-known driver.
func (f Frame) Library() bool {
	root, _, nested := strings.Cut(f.Func, "/")
	if !nested {
		root, _, _ = strings.Cut(root, ".")
	}
	return isStandard(root) || hasPrefix(f.Func, databaseFrames...) || hasPrefix(f.Func, "golang.org/x/", "google.golang.org/grpc")
}

// A module may be called "shop", so a missing dot does not mark the standard library.
func isStandard(root string) bool {
	switch root {
	case "archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database", "debug",
		"encoding", "errors", "expvar", "flag", "fmt", "go", "hash", "html", "image", "index", "internal", "io",
		"iter", "log", "maps", "math", "mime", "net", "os", "panic", "path", "reflect", "regexp", "runtime", "slices",
		"sort", "strconv", "strings", "sync", "syscall", "testing", "text", "time", "unicode", "unique", "vendor", "weak":
		return true
	}
	return false
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}
