// Corner is a test service whose behaviour lies just either side of a rule. $BUG selects which.
package main

import (
	"context"
	"crypto/rand"
	"io"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"os/exec"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	bug     = os.Getenv("BUG")
	streams atomic.Int32
)

func main() {
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	server := &http.Server{Addr: "127.0.0.1:" + os.Getenv("PORT"), Handler: http.HandlerFunc(serve)}
	switch bug {
	case "cancels-requests":
		server.BaseContext = func(net.Listener) context.Context { return stopping }
	case "deaf-with-helper":
		check(exec.Command("sleep", "60").Start())
	case "logs-token":
		log.Print(os.Getenv("TOKEN"))
	case "daemon":
		// The shell ends at once, and leaves its child in a session of its own.
		daemon := exec.Command("sh", "-c", `sleep 60 & echo $! >"$SHARED"`)
		daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		check(daemon.Run())
	case "removes-shared-file":
		check(os.WriteFile(os.Getenv("SHARED"), nil, 0o600))
	}
	go func() { log.Print(http.ListenAndServe("127.0.0.1:"+os.Getenv("ADMIN_PORT"), nil)) }()
	go func() { log.Print(server.ListenAndServe()) }()

	<-stopping.Done()
	switch bug {
	case "deaf-with-helper":
		time.Sleep(time.Minute)
	case "removes-shared-file":
		os.Remove(os.Getenv("SHARED"))
		time.Sleep(500 * time.Millisecond)
	}
	check(server.Shutdown(context.Background()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == "/stream":
		stream(w, r)
	case r.URL.Path == "/traffic" && bug == "removes-shared-file":
		if _, err := os.Stat(os.Getenv("SHARED")); err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	case r.URL.Path != "/health" && bug != "logs-token":
		select {
		case <-time.After(400 * time.Millisecond):
		case <-r.Context().Done():
			w.WriteHeader(http.StatusInternalServerError)
		}
	}
}

func stream(w http.ResponseWriter, r *http.Request) {
	never := make(chan int)
	switch n := streams.Add(1); {
	case bug == "rate-limit" && n > 3:
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
		return
	case bug == "bare-copy":
		from, to := io.Pipe()
		go io.Copy(to, rand.Reader)
		_, _ = io.Copy(w, from)
		return
	case bug == "leaks-now-and-then" && n%4 == 0:
		go func() { never <- 1 }()
	case bug == "workers-grow-to-eight" && n <= 8:
		go func() { <-never }()
	}
	_, _ = w.Write(make([]byte, 16<<10))
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}
