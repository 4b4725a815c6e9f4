// Package gate stands between a service and what it depends on. It sees each
// point, which is a statement or a call to the stub, and can pass, hold or fail it.
package gate

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/diaglab/diaglab/evidence"
)

// maxPoints bounds the memory that a service in a tight loop can cost.
const maxPoints = 5000

// Point is one statement or call on its way through the gate.
type Point struct {
	evidence.Point
	// Key is the same whenever the service reaches this place again. A COMMIT is known by the statement before it.
	Key string
	// Session numbers the database connections from 1. It is 0 for a call.
	Session int
	// At is when it went on from the gate, and Ended is set once its outcome is known.
	At    time.Time
	Ended bool
}

// Order is what becomes of a point. The zero value passes it.
type Order struct {
	// Fault is Fails, ReplyLost, or for a call Hangs.
	Fault evidence.Fault
	// Then, if set, runs once a point whose reply is lost has taken effect, before its connection is cut.
	Then func()
	// Until ends a call that hangs, if its caller has not left by then.
	Until <-chan struct{}
}

// TakesEffect reports whether the point reaches its server.
func (o Order) TakesEffect() bool { return o.Fault == "" || o.Fault == evidence.ReplyLost }

// Decider is asked about each point, and holds it for as long as it takes to answer. It may mark the point.
type Decider func(*Point) Order

// Gate is a PostgreSQL proxy on loopback. It is safe for concurrent use.
type Gate struct {
	listener net.Listener
	dial     func(context.Context) (net.Conn, error)
	name     string
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup

	// mu also guards the points, and each session's progress.
	mu       sync.Mutex
	decide   Decider
	points   []*Point
	sessions map[*session]bool
	opened   int
}

// Open starts a gate to the server that dial reaches. Always call Close. It admits only a client that gives name,
// as its database or in another setting, since the server may trust whatever diaglab's own user or certificate brings.
func Open(dial func(context.Context) (net.Conn, error), name string) (*Gate, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open the gate to PostgreSQL: %w", err)
	}
	g := &Gate{listener: listener, dial: dial, name: name, sessions: map[*session]bool{}}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.running.Go(g.accept)
	return g, nil
}

func (g *Gate) accept() {
	for g.ctx.Err() == nil {
		if client, err := g.listener.Accept(); err == nil {
			g.running.Go(func() { g.serve(client) })
		} else if g.ctx.Err() == nil {
			time.Sleep(time.Millisecond) // A service that leaks connections can use up the descriptors for a while.
		}
	}
}

// Address is where the service is to connect.
func (g *Gate) Address() string { return g.listener.Addr().String() }

// Close cuts every connection. No decider may still be holding a point.
func (g *Gate) Close() {
	g.cancel()
	g.listener.Close()
	g.running.Wait()
}

// Watch hands over the points so far, and has decide asked about those to come. A nil one passes all.
func (g *Gate) Watch(decide Decider) []Point {
	g.mu.Lock()
	defer g.mu.Unlock()
	points := g.copyPoints()
	g.decide, g.points = decide, nil
	return points
}

// Points lists those that have gone on since Watch, in that order.
func (g *Gate) Points() []Point {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.copyPoints()
}

func (g *Gate) copyPoints() []Point {
	points := make([]Point, len(g.points))
	for i, p := range g.points {
		points[i] = *p
		points[i].Writes = slices.Clone(p.Writes)
	}
	return points
}

// Cut ends every connection, as a restart of the server does.
func (g *Gate) Cut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for s := range g.sessions {
		s.cut()
	}
}

// Delay keeps a session waiting for the end of its statement, once that comes, until resume is called.
func (g *Gate) Delay(number int) (resume func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delay, resume := context.WithCancel(g.ctx)
	for s := range g.sessions {
		if s.number == number {
			s.delay = delay.Done()
		}
	}
	return resume
}

// Session is what one connection is doing.
type Session struct {
	Number int
	// Last is its latest point.
	Last Point
	// Busy is set while the server owes it a reply.
	Busy, InTransaction bool
	// Uncommitted is set if its transaction has written.
	Uncommitted bool
	// Sent grows whenever the service uses it, for upkeep too.
	Sent int
}

// Sessions lists the open connections.
func (g *Gate) Sessions() []Session {
	g.mu.Lock()
	defer g.mu.Unlock()
	var all []Session
	for s := range g.sessions {
		all = append(all, Session{s.number, *s.last, len(s.owed) > 0, s.inTransaction, len(s.uncommitted) > 0, s.sent})
	}
	return all
}

// Call takes a call to the stub through the gate. The stub carries out the order, and then calls done.
func (g *Gate) Call(route string, effect bool) (order Order, done func()) {
	p := &Point{Point: evidence.Point{Text: route, Call: true}, Key: route}
	order = g.admit(p)
	return order, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		p.Ended, p.Durable = true, effect && order.TakesEffect()
	}
}

// admit returns once the point may go on.
func (g *Gate) admit(p *Point) (order Order) {
	g.mu.Lock()
	decide := g.decide
	g.mu.Unlock()
	if decide != nil {
		order = decide(p)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if p.At = time.Now(); len(g.points) < maxPoints {
		g.points = append(g.points, p)
	}
	return order
}
