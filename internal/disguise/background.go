package disguise

import (
	"os"
	"sync"
	"time"
)

// Background starts what a real service has besides its fault: idle workers,
// janitors asleep, a file or two held open. It all stands still, so it is the
// same at rest and later, and misleads only someone who does not compare.
func (d Disguise) Background() {
	if d == 0 {
		return
	}
	never := make(chan struct{})
	var ready sync.WaitGroup
	start := func(topic string, most int, task func()) {
		for range d.number(topic, most+1) {
			ready.Add(1)
			go func() {
				ready.Done()
				task()
			}()
		}
	}
	start("workers", 24, func() { <-never })
	start("consumers", 6, func() {
		select {
		case <-never:
		case <-time.Tick(time.Hour):
		}
	})
	start("janitors", 3, func() { time.Sleep(24 * time.Hour) })
	start("watchers", 2, func() {
		changed := sync.NewCond(new(sync.Mutex))
		changed.L.Lock()
		changed.Wait()
	})
	for range d.number("files", 3) {
		if file, err := os.CreateTemp("", d.choose("file", "cache", "index", "state")+"-"); err == nil {
			os.Remove(file.Name())
			heldOpen = append(heldOpen, file)
		}
	}
	ready.Wait()
}

// heldOpen keeps the files from the garbage collector, which would close them.
var heldOpen []*os.File
