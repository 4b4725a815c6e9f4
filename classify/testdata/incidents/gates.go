package main

import (
	"context"
	"net/http"

	"golang.org/x/sync/errgroup"
	weighted "golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
)

func visit(group *errgroup.Group, proceed chan int) error {
	gate(proceed)
	group.Go(func() error { return nil })
	return nil
}

func nestedGroup() {
	group, proceed := &errgroup.Group{}, make(chan int)
	group.SetLimit(4)
	for range 4 {
		group.Go(func() error { return visit(group, proceed) })
	}
	close(proceed)
	await("[chan send", 4)
}

func admit(slots *weighted.Weighted) { _ = slots.Acquire(context.Background(), 1) }

func leakedSlots() {
	slots := weighted.NewWeighted(2)
	request(serve(func(http.ResponseWriter, *http.Request) { admit(slots) }), "/", 7)
	await("(*Weighted).Acquire(", 5)
}

func fullBatch() {
	group := &errgroup.Group{}
	group.SetLimit(4)
	go func() {
		for {
			group.Go(func() error { nap(); return nil })
		}
	}()
	await("[sleep", 4)
	await("[chan send", 1)
}

func sharedCall() {
	var calls singleflight.Group
	request(serve(func(http.ResponseWriter, *http.Request) {
		_, _, _ = calls.Do("key", func() (any, error) { fetch(); return nil, nil })
	}), "/", 150)
	await("(*WaitGroup).Wait(", 149)
	await("(*persistConn).roundTrip", 1)
}
