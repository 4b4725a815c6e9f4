package observe

import (
	"errors"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// IdleConns keeps connections open between requests, as a load balancer does.
// Its zero value is ready, and it is safe for concurrent use.
type IdleConns struct {
	mu   sync.Mutex
	idle []idleConn
}

type idleConn struct {
	conn *net.TCPConn
	// unwatched is closed once nothing reads from conn.
	unwatched chan struct{}
}

// put closes our end as soon as the server closes its own, since servers such as nginx wait for that.
func (p *IdleConns) put(conn *net.TCPConn) {
	c := idleConn{conn, make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
	go func() {
		defer close(c.unwatched)
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			conn.Close()
		}
	}()
}

// Take returns the oldest connection that is still open, or nil.
func (p *IdleConns) Take() *net.TCPConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		c := p.idle[0]
		p.idle = p.idle[1:]
		_ = c.conn.SetReadDeadline(time.Unix(1, 0)) // it fails only if the watcher has closed the connection
		<-c.unwatched
		if c.conn.SetReadDeadline(time.Time{}) == nil && isQuiet(c.conn) {
			return c.conn
		}
		c.conn.Close()
	}
	return nil
}

// isQuiet asks the kernel, since the watcher may not have woken for a close that has already arrived.
func isQuiet(conn *net.TCPConn) (quiet bool) {
	raw, err := conn.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) {
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
		quiet = errors.Is(err, syscall.EAGAIN)
	}) == nil && quiet
}

// Close closes the connections that are left, and counts them.
func (p *IdleConns) Close() (n int) {
	for conn := p.Take(); conn != nil; conn = p.Take() {
		conn.Close()
		n++
	}
	return n
}
