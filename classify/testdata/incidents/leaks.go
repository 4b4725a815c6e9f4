package main

import (
	"context"
	"net/http"
	"strings"
)

func produce(rows chan int) {
	for i := 0; ; i++ {
		rows <- i
	}
}

func producers() {
	request(serve(func(http.ResponseWriter, *http.Request) {
		rows := make(chan int)
		go produce(rows)
		<-rows
	}), "/", 12)
	await("bufio.(*Reader).Peek", 32)
	await("[chan send", 12)
}

func backPressure() {
	rows := make(chan int)
	for range 12 {
		go produce(rows)
	}
	go func() {
		for range rows {
			nap()
		}
	}()
	await("[sleep", 1)
	await("[chan send", 12)
}

func unclosedBodies() {
	address := serve(func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte(strings.Repeat("x", 9000))) })
	for range 8 {
		must(http.Get("http://" + address))
	}
	await("(*persistConn).readLoop(", 8)
}

var events = make(chan int)

func deafStream(http.ResponseWriter, *http.Request) { <-events }

func stream(_ http.ResponseWriter, r *http.Request) {
	select {
	case <-events:
	case <-r.Context().Done():
	}
}

func parkedHandlers() {
	clients := request(serve(deafStream), "/", 9)
	await("main.deafStream(", 9)
	for _, c := range clients {
		c.Close()
	}
	await(".backgroundRead(", 0)
}

func openStreams() {
	request(serve(stream), "/", 50)
	await("main.stream(", 50)
}

func shutdown() {
	l, server := listen(), &http.Server{Handler: http.HandlerFunc(stream)}
	go server.Serve(l)
	request(l.Addr().String(), "/", 1)
	await("main.stream(", 1)
	go server.Shutdown(context.Background())
	await("(*Server).Shutdown(", 1)
}
