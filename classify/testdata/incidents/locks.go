package main

import (
	"net/http"
	"net/rpc"
	"sync"
	"time"

	"github.com/diaglab/diaglab/classify/testdata/incidents/table"
)

type catalog struct {
	mu    sync.Mutex
	rw    sync.RWMutex
	items int
}

func (c *catalog) refresh(url string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	must(http.Get(url)).Body.Close()
}

func (c *catalog) get(http.ResponseWriter, *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items++
}

// upstream accepts connections, and never answers.
var upstream = listen()

func silentUpstream() string { return "http://" + upstream.Addr().String() }

func slowHolder() {
	c := &catalog{}
	go c.refresh(silentUpstream())
	await("(*persistConn).roundTrip", 1)
	request(serve(c.get), "/", 400)
	await("[sync.Mutex.Lock", 400)
}

var global sync.Mutex

func rebuild() {
	global.Lock()
	defer global.Unlock()
	time.Sleep(time.Hour)
}

func slowGlobalHolder() {
	go rebuild()
	await("[sleep", 1)
	request(serve(func(http.ResponseWriter, *http.Request) {
		global.Lock()
		defer global.Unlock()
	}), "/", 30)
	await("[sync.Mutex.Lock", 30)
}

func (c *catalog) export(http.ResponseWriter, *http.Request) {
	c.rw.RLock()
	defer c.rw.RUnlock()
	time.Sleep(time.Hour)
}

func (c *catalog) reset() {
	c.rw.Lock()
	defer c.rw.Unlock()
	c.items = 0
}

func (c *catalog) size() int {
	c.rw.RLock()
	defer c.rw.RUnlock()
	return c.items
}

func (c *catalog) list(proceed chan int) {
	c.rw.RLock()
	defer c.rw.RUnlock()
	<-proceed
	c.size()
}

func (c *catalog) blockReaders() {
	go c.reset()
	await("[sync.RWMutex.Lock", 1)
	request(serve(func(http.ResponseWriter, *http.Request) { c.size() }), "/", 25)
	await("[sync.RWMutex.RLock", 25)
}

func slowReader() {
	c := &catalog{}
	request(serve(c.export), "/", 1)
	await("[sleep", 1)
	c.blockReaders()
}

func readLockTwice() {
	c, proceed := &catalog{}, make(chan int)
	go c.list(proceed)
	await("(*catalog).list(", 1)
	c.blockReaders()
	close(proceed)
	await("[sync.RWMutex.RLock", 26)
}

type ledger struct{ accounts, audit sync.Mutex }

func (l *ledger) post(both *sync.WaitGroup) {
	l.accounts.Lock()
	both.Done()
	both.Wait()
	l.audit.Lock()
}

func (l *ledger) review(both *sync.WaitGroup) {
	l.audit.Lock()
	both.Done()
	both.Wait()
	l.accounts.Lock()
}

func (l *ledger) balance(http.ResponseWriter, *http.Request) {
	l.accounts.Lock()
	defer l.accounts.Unlock()
}

func oppositeOrders() {
	l, both := &ledger{}, &sync.WaitGroup{}
	both.Add(2)
	go l.post(both)
	go l.review(both)
	await("[sync.Mutex.Lock", 2)
	request(serve(l.balance), "/", 40)
	await("[sync.Mutex.Lock", 42)
}

func neverUnlocked() {
	c := &catalog{}
	c.mu.Lock()
	request(serve(c.get), "/", 10)
	await("[sync.Mutex.Lock", 10)
}

// hammer holds the lock for a whole time slice. With shorter turns, a busy machine leaves up to half the workers runnable in Unlock.
func (c *catalog) hammer() {
	for {
		c.mu.Lock()
		for i := range 20_000_000 {
			c.items += i
		}
		c.mu.Unlock()
	}
}

func contention() {
	c := &catalog{}
	for range 16 {
		go c.hammer()
	}
	await("[sync.Mutex.Lock", 15)
}

func slowOnce() {
	var once sync.Once
	request(serve(func(http.ResponseWriter, *http.Request) { once.Do(nap) }), "/", 6)
	await("[sync.Mutex.Lock", 5)
	await("[sleep", 1)
}

// oneHandler has its holder at an earlier line than its waiters.
func oneHandler() {
	address := serve(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			global.Lock()
			nap()
			global.Unlock()
		}
		global.Lock()
		defer global.Unlock()
	})
	request(address, "/slow", 1)
	await("[sleep", 1)
	request(address, "/", 4)
	await("[sync.Mutex.Lock", 4)
}

func publish(t *table.Table) {
	t.Lock()
	defer t.Unlock()
	must(rpc.Dial("tcp", upstream.Addr().String())).Call("Catalog.Put", 1, new(int))
}

func farHolder() {
	t := &table.Table{}
	go publish(t)
	await("(*Client).Call(", 1)
	request(serve(func(http.ResponseWriter, *http.Request) { t.Len() }), "/", 15)
	await("[sync.RWMutex.RLock", 15)
}
