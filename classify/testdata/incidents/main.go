// Incidents gets itself into the named trouble, or into something that only
// looks like it, and then prints the address of its pprof listener. A second argument keeps bystanders away.
package main

import (
	"fmt"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"time"
)

var incidents = map[string]func(){
	"slow-holder": slowHolder, "slow-global-holder": slowGlobalHolder, "slow-reader": slowReader,
	"read-lock-twice": readLockTwice, "opposite-orders": oppositeOrders, "never-unlocked": neverUnlocked,
	"contention": contention, "slow-once": slowOnce, "one-handler": oneHandler,
	"nested-sql": nestedSQL, "nested-pgx": nestedPgx, "no-rollback": noRollback, "busy-pool": busyPool,
	"sleeping-workers": sleepingWorkers, "computing-workers": computingWorkers, "calling-workers": callingWorkers,
	"semaphore": semaphore, "spare-workers": spareWorkers,
	"producers": producers, "back-pressure": backPressure, "unclosed-bodies": unclosedBodies,
	"parked-handlers": parkedHandlers, "open-streams": openStreams, "shutdown": shutdown,
	"far-holder": farHolder, "nested-group": nestedGroup, "leaked-slots": leakedSlots, "full-batch": fullBatch,
	"abandoned-crews": abandonedCrews, "hung-helpers": hungHelpers, "shared-call": sharedCall, "abandoned-transports": abandonedTransports,
	"paced-pipeline": pacedPipeline, "streams-and-pollers": streamsAndPollers, "unwatched-rows": unwatchedRows,
	"quiet": quiet,
}

func main() {
	admin := listen()
	go http.Serve(admin, nil)
	if len(os.Args) < 3 {
		bystanders()
	}
	incidents[os.Args[1]]()
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt)
	fmt.Println(admin.Addr())
	<-stop
}

// bystanders are what every service has, and no suspect should name.
func bystanders() {
	jobs := make(chan func())
	for range 300 {
		go idleWorker(jobs)
	}
	go func() {
		for range time.Tick(time.Hour) {
		}
	}()
	request(serve(func(http.ResponseWriter, *http.Request) {}), "/", 20)
	await("bufio.(*Reader).Peek", 20)
	await("main.idleWorker(", 300)
}

func idleWorker(jobs chan func()) {
	for job := range jobs {
		job()
	}
}

func quiet() {}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func listen() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0")) }

func serve(handler http.HandlerFunc) string {
	l := listen()
	go http.Serve(l, handler)
	return l.Addr().String()
}

// kept holds what the garbage collector would otherwise close.
var kept []net.Conn

// request sends requests without leaving client goroutines in the dump.
func request(address, path string, n int) []net.Conn {
	for range n {
		conn := must(net.Dial("tcp", address))
		fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: test\r\n\r\n", path)
		kept = append(kept, conn)
	}
	return kept[len(kept)-n:]
}

// await returns once exactly n goroutines are parked with the text on their stack.
func await(text string, n int) {
	buffer := make([]byte, 8<<20)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		parked, restless := 0, 0
		for g := range strings.SplitSeq(string(buffer[:runtime.Stack(buffer, true)]), "\n\n") {
			switch runnable := strings.Contains(g, "[runnable"); {
			case !runnable && strings.Contains(g, text):
				parked++
			case runnable && strings.Contains(g, "net/http.") && !strings.Contains(g, "main."):
				restless++
			}
		}
		if parked == n && restless == 0 {
			return
		}
	}
	panic("never saw " + text)
}
