package golang

import (
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

type mark = scan.Mark

const (
	poolWait mark = 1 << (32 + iota)
	databaseCall
	roundTrip
	housekeeping
	shutdown
	readLoop
	mutex
	writeLock
	connecting
	listening
	timeoutHandler
)

var marks = scan.Marks{
	poolWait:     {"database/sql.(*DB).conn", "github.com/jackc/puddle"},
	databaseCall: drivers,
	roundTrip: {
		"net/http.(*Transport).roundTrip", "net/http.(*Client).do", "net/http.(*bodyEOFSignal).Read",
		"net/http.http2transportResponseBody.Read", "net/http/internal/http2.transportResponseBody.Read",
		"golang.org/x/net/http2.transportResponseBody.Read", "net/http/internal/http3.(*transportResponseBody).Read",
		"google.golang.org/grpc.(*ClientConn).Invoke", "net/rpc.(*Client).Call",
	},
	housekeeping: {
		"runtime/pprof.write", "runtime/pprof.profileWriter", "runtime/pprof.(*Profile).", "net/http/pprof.",
		"os/signal.", "net.(*TCPListener).Accept", "net.(*UnixListener).Accept",
	},
	shutdown:       {"net/http.(*Server).Shutdown"},
	readLoop:       {"net/http.(*persistConn).readLoop"},
	mutex:          {"sync.(*Mutex).", "internal/sync.(*Mutex)."},
	writeLock:      {"sync.(*RWMutex).Lock"},
	connecting:     {"*pgconn.ConnectConfig"},
	listening:      {"*WaitForNotification"},
	timeoutHandler: {"net/http.(*timeoutHandler).ServeHTTP"},

	mark(stacks.Handler): {
		"*.ServeHTTP", "net/http.(*Server).handleRequest", "net/http.(*http2serverConn).runHandler",
		"net/http/internal/http2.(*serverConn).runHandler", "google.golang.org/grpc.(*Server).process",
	},
	mark(stacks.Main):               {"runtime.main"},
	mark(stacks.Connection):         {"net/http.(*conn).serve"},
	mark(stacks.InRequest):          {"net/http.serverHandler.ServeHTTP", "net/http.(*Server).handleRequest"},
	mark(stacks.WatchesClient):      {"net/http.(*connReader).backgroundRead", "net/http.(*connReader).startBackgroundRead"},
	mark(stacks.WatchesTransaction): {"database/sql.(*Tx).awaitDone", "database/sql.(*Rows).awaitDone"},
	mark(stacks.WantsReadLock):      {"sync.(*RWMutex).RLock"},
	mark(stacks.WantsSharedLock):    {"sync.(*RWMutex)."},
	mark(stacks.InOnce):             {"sync.(*Once)."},
	mark(stacks.BeginsTransaction):  {"database/sql.(*DB).begin", "*).BeginTx"},
	mark(stacks.InTransaction):      {"*.BeginFunc", "*.BeginTxFunc", "*.AcquireFunc", "*.Transaction"},
	mark(stacks.ReadsBody):          {"net/http.(*bodyEOFSignal).Read", "net/http/httputil.(*ReverseProxy).", "io.copyBuffer"},
	mark(stacks.KeepsConnection):    {"net/http.(*persistConn).readLoop", "net/http.(*persistConn).writeLoop"},
	mark(stacks.HoldsSlot):          {"*errgroup.(*Group).Go.func1", "*ants/v2.(*goWorker).run.func1", "*conc/pool.(*Pool).worker"},
	mark(stacks.WantsSlot): {
		"*errgroup.(*Group).Go", "*semaphore.(*Weighted).Acquire", "*netutil.(*limitListener).acquire", "*conc/pool.(*Pool).Go",
		"*).retrieveWorker", "*pool.(*ConnPool).waitTurn", "*redis.(*Pool).waitVacantConn", "*topology.(*pool).checkOut",
	},
	mark(stacks.Streams): {
		"*grpc.(*Server).processStreamingRPC", "*gin.(*Context).Stream", "*websocket.(*Conn).NextReader", "*websocket.(*Conn).reader",
		"*websocket.Server.serveWebSocket", "*httputil.(*ReverseProxy).handleUpgradeResponse",
	},
	mark(stacks.Produces): {"io.(*pipe).write"},
}

var (
	drivers   = []string{"database/sql.", "github.com/jackc/", "github.com/lib/pq", "github.com/go-sql-driver/mysql"}
	libraries = append([]string{"golang.org/x/", "google.golang.org/grpc"}, drivers...)

	// A module may be called "shop", so a missing dot does not mark the standard library.
	standard = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug encoding errors expvar
		flag fmt go hash html image index io iter log maps math mime net os panic path reflect regexp runtime slices
		sort strconv strings sync syscall testing text time unicode unique uuid vendor weak`)
)

const allAsleep = "fatal error: all goroutines are asleep - deadlock!"

// completeFrame spells a function as a traceback does, and gives it its origin. Profiles spell
// type arguments out, and Markdown turns the star of (*T) into _, \* or nothing.
func completeFrame(f *stacks.Frame) {
	name := strings.ReplaceAll(f.Func, `\`, "")
	if open, end := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']'); open >= 0 && end > open && name[open:end] != "[..." {
		name = name[:open] + "[..." + name[end:]
	}
	if before, after, ok := strings.Cut(name, ".("); ok && !strings.HasPrefix(after, "*") {
		name = before + ".(*" + strings.TrimPrefix(after, "_")
	}
	f.Func, f.Origin, f.Dispatches = name, originOf(name, f.File), name == "net/http.HandlerFunc.ServeHTTP"
}

func originOf(function, file string) stacks.Origin {
	root, _, nested := strings.Cut(function, "/")
	if !nested {
		root, _, _ = strings.Cut(root, ".")
	}
	switch {
	case scan.HasPrefix(function, "runtime.", "sync.", "internal/"),
		strings.Contains(function, ".gowrap"), strings.Contains(function, ".deferwrap"), file == "<autogenerated>":
		return stacks.Internal
	case slices.Contains(standard, root), scan.HasPrefix(function, libraries...):
		return stacks.Library
	case root != "main" && (strings.Contains(file, "@v") || strings.Contains("/"+file, "/vendor/")):
		return stacks.Dependency
	}
	return stacks.Program
}
