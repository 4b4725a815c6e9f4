// Parked parks goroutines in known ways, and writes each form of dump that its
// toolchain has into the current folder. It keeps to the language of Go 1.13.
package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io/ioutil"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
)

func send(c chan int)    { c <- 1 }
func receive(c chan int) { <-c }
func lock(m *sync.Mutex) { m.Lock() }

func choose(a, b chan int) {
	select {
	case <-a:
	case <-b:
	}
}

func serve(w http.ResponseWriter, r *http.Request) {
	w.(http.Flusher).Flush()
	<-r.Context().Done()
}

func drain(resp *http.Response) { ioutil.ReadAll(resp.Body) }

// leak starts six goroutines that nothing can wake.
func leak(context.Context) {
	c := make(chan int)
	for i := 0; i < 3; i++ {
		go send(c)
	}
	go receive(make(chan int))
	go choose(make(chan int), make(chan int))
	// A mutex on its own is so small that it would share a block with live data.
	held := new([8]sync.Mutex)
	held[0].Lock()
	go lock(&held[0])
}

func streamOverHTTP2() {
	server := httptest.NewUnstartedServer(http.HandlerFunc(serve))
	server.TLS = &tls.Config{NextProtos: []string{"h2"}}
	server.StartTLS()
	client := server.Client()
	client.Transport.(*http.Transport).ForceAttemptHTTP2 = true
	resp, err := client.Get(server.URL)
	if err != nil || resp.ProtoMajor != 2 {
		panic(fmt.Sprint(resp, err))
	}
	go drain(resp)
}

// streamOverHTTP1 reads one response, and abandons another.
func streamOverHTTP1() {
	server := httptest.NewServer(http.HandlerFunc(serve))
	if resp, err := http.Get(server.URL); err == nil {
		go drain(resp)
	}
	http.Get(server.URL)
}

func settled() bool {
	text := make([]byte, 1<<20)
	return !strings.Contains(string(text[:runtime.Stack(text, true)]), "[runnable")
}

func main() {
	runtime.GOMAXPROCS(1)
	pprof.Do(context.Background(), pprof.Labels("route", "/orders", "note", "a \"b\"]: {c}\n"), leak)
	streamOverHTTP1()
	streamOverHTTP2()
	for !settled() {
		runtime.Gosched()
	}
	for _, name := range []string{"goroutine", "goroutineleak"} {
		for debug := 0; debug <= 2 && pprof.Lookup(name) != nil; debug++ {
			file, err := os.Create(fmt.Sprintf("%s.debug%d", name, debug))
			if err != nil {
				panic(err)
			}
			pprof.Lookup(name).WriteTo(file, debug)
			file.Close()
		}
	}
}
