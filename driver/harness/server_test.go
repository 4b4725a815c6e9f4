package harness

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// serve runs the service under test: alone, or as the master of three workers that load one after another.
func serve(mode, port string) {
	if mode == "worker" {
		loading, _ := time.ParseDuration(port)
		time.Sleep(loading)
		log.Fatal(http.Serve(must(net.FileListener(os.NewFile(3, "listener"))), routes()))
	}
	listener := must(net.Listen("tcp", "127.0.0.1:"+port))
	if mode == "alone" {
		log.Fatal(http.Serve(listener, routes()))
	}
	var worker *exec.Cmd
	socket := must(listener.(*net.TCPListener).File())
	// The first is slow too, since the time to become healthy bounds the wait for the rest, and a busy machine lists sockets slowly.
	for _, loading := range []string{"4s", "4100ms", "4200ms"} {
		worker = exec.Command(os.Args[0], "serve", "worker", loading)
		worker.ExtraFiles, worker.Stderr = []*os.File{socket}, os.Stderr
		must(0, worker.Start())
	}
	log.Fatal(worker.Wait())
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func routes() http.Handler {
	mux := http.NewServeMux()
	shopRoutes(mux)
	mux.HandleFunc("/{$}", func(http.ResponseWriter, *http.Request) { fmt.Fprintf(os.Stderr, "health from %d\n", os.Getpid()) })
	mux.HandleFunc("/peer", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RemoteAddr) })
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		log.Print("reading the body")
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	mux.HandleFunc("/status/{code}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		w.WriteHeader(must(strconv.Atoi(r.PathValue("code"))))
	})
	mux.HandleFunc("/drop", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	mux.HandleFunc("/crash", func(http.ResponseWriter, *http.Request) { log.Fatal("last words") })
	mux.HandleFunc("/zombie", func(http.ResponseWriter, *http.Request) { must(0, exec.Command("true").Start()) })
	mux.HandleFunc("/ws", func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n",
			r.Header["Connection"], r.Header["Upgrade"], r.Header["Sec-Websocket-Version"], r.Header["Sec-Websocket-Key"])
	})
	// As nginx does, this closes its half of an idle connection and then waits for the client's.
	mux.HandleFunc("/linger", func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
		must(0, conn.(*net.TCPConn).CloseWrite())
		_, _ = io.Copy(io.Discard, conn)
		log.Print("the client closed")
	})
	return mux
}
