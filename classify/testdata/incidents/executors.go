package main

import (
	"net/http"
	"sync/atomic"
	"time"
)

type executor struct{ jobs chan func() }

func (e *executor) work() {
	for job := range e.jobs {
		job()
	}
}

func (e *executor) run(job func()) {
	done := make(chan int)
	e.jobs <- func() { job(); close(done) }
	<-done
}

func load(workers, requests int, job func()) {
	e := &executor{jobs: make(chan func(), 16)}
	for range workers {
		go e.work()
	}
	var started atomic.Int32
	request(serve(func(http.ResponseWriter, *http.Request) { e.run(func() { started.Add(1); job() }) }), "/", requests)
	await("(*executor).run(", requests)
	for int(started.Load()) < min(workers, requests) {
		time.Sleep(time.Millisecond)
	}
}

func nap() { time.Sleep(time.Hour) }

func sleepingWorkers() {
	load(2, 5, nap)
	await("[sleep", 2)
}

func spareWorkers() {
	load(4, 2, nap)
	await("[sleep", 2)
}

func crunch() {
	for {
	}
}

func computingWorkers() { load(2, 5, crunch) }

func fetch() { http.Get(silentUpstream()) }

func callingWorkers() {
	load(2, 5, fetch)
	await("(*persistConn).roundTrip", 2)
}

func semaphore() {
	places := make(chan int, 2)
	request(serve(func(http.ResponseWriter, *http.Request) {
		places <- 1
		defer func() { <-places }()
		nap()
	}), "/", 8)
	await("[chan send", 6)
	await("[sleep", 2)
}
