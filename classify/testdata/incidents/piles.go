package main

import (
	"io"
	"net/http"
	"sync"
	"time"
)

func crewMember(jobs chan func()) {
	for job := range jobs {
		job()
	}
}

func abandonedCrews() {
	request(serve(func(http.ResponseWriter, *http.Request) {
		jobs := make(chan func())
		for range 20 {
			go crewMember(jobs)
		}
	}), "/", 60)
	await("main.crewMember(", 1200)
}

func hungHelpers() {
	request(serve(func(http.ResponseWriter, *http.Request) {
		var helpers sync.WaitGroup
		helpers.Go(func() { fetch() })
		helpers.Wait()
	}), "/", 200)
	await("(*persistConn).roundTrip", 200)
}

func abandonedTransports() {
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		// The server's side is taken over, so that it leaves no goroutine.
		conn, _, _ := http.NewResponseController(w).Hijack()
		sessions.Store(conn, true)
		_, _ = io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\n")
	})}
	l := listen()
	go server.Serve(l)
	for range 600 {
		must((&http.Client{Transport: &http.Transport{}}).Get("http://" + l.Addr().String())).Body.Close()
	}
	await("(*persistConn).readLoop(", 600)
}

func pacedPipeline() {
	rows, pace := make(chan int), time.Tick(time.Hour)
	for range 6 {
		go produce(rows)
	}
	go func() {
		for range rows {
			<-pace
		}
	}()
	await("[chan send", 6)
}

func poll() {
	for {
		time.Sleep(time.Hour)
	}
}

func streamsAndPollers() {
	go poll()
	go poll()
	await("[sleep", 2)
	openStreams()
}
