// Asleep deadlocks in a way that the runtime notices.
package main

import (
	"os"
	"sync"
)

func report(results chan int, done *sync.WaitGroup) {
	defer done.Done()
	results <- 1
}

func relock(mu *sync.Mutex) { mu.Lock() }

func main() {
	if os.Args[1] == "lock" {
		var mu sync.Mutex
		mu.Lock()
		relock(&mu)
	}
	var done sync.WaitGroup
	done.Add(1)
	go report(make(chan int), &done)
	done.Wait()
}
