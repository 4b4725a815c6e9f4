// Package observe watches a service from outside: over HTTP, through the
// operating system and in PostgreSQL. It draws no conclusion.
package observe

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/diaglab/diaglab/evidence"
)

const (
	// MaxResponseBytes is the most that is read of one reply.
	MaxResponseBytes = 64 << 20
	maxHeaderBytes   = 1 << 20
	excerptBytes     = 200
)

// ErrResponseTooLarge is returned for a reply past MaxResponseBytes.
var ErrResponseTooLarge = fmt.Errorf("the reply is past the limit of %d MiB", MaxResponseBytes>>20)

// Conversation is one request on a TCP connection. Unlike http.Client it never
// resends, follows a redirect or uses a proxy.
type Conversation struct {
	// Status is 0 until the headers have arrived.
	Status int
	Header http.Header
	Bytes  int64

	ctx     context.Context
	conn    *net.TCPConn
	release func() bool
	keepIn  *IdleConns
	body    io.Reader
	digest  hash.Hash
	excerpt []byte
}

// Sending varies how a request is sent. The zero value sends it whole, on a connection of its own.
type Sending struct {
	// Conn is an open connection to use. The conversation takes it over.
	Conn *net.TCPConn
	// KeepIn takes the connection after a whole reply, unless the server is closing it.
	KeepIn *IdleConns
	// Rest holds back the second half of the body until it is closed.
	Rest <-chan struct{}
}

// Converse sends the request and reads the reply's headers. Cancelling the
// request's context closes the connection. Always call Close.
func Converse(req *http.Request, how Sending) (c *Conversation, err error) {
	c = &Conversation{ctx: req.Context(), conn: how.Conn, digest: sha256.New()}
	if c.conn == nil {
		if c.conn, err = Dial(c.ctx, req.URL.Host); err != nil {
			return c, err
		}
	}
	c.release = context.AfterFunc(c.ctx, func() { c.conn.Close() })
	req.Close = how.KeepIn == nil && req.Header.Get("Upgrade") == ""
	if err := c.send(req, how.Rest); err != nil {
		return c, err
	}
	limited := &io.LimitedReader{R: c.conn, N: maxHeaderBytes}
	reader := bufio.NewReader(limited)
	resp, err := http.ReadResponse(reader, req)
	for err == nil && resp.StatusCode < http.StatusOK && resp.StatusCode != http.StatusSwitchingProtocols {
		resp, err = http.ReadResponse(reader, req)
	}
	if err != nil {
		return c, err
	}
	c.Status, c.Header, c.body, limited.N = resp.StatusCode, resp.Header, resp.Body, 1<<62
	if c.Status == http.StatusSwitchingProtocols {
		c.body = reader
	} else if !resp.Close && how.Rest == nil {
		c.keepIn = how.KeepIn
	}
	return c, nil
}

func (c *Conversation) send(req *http.Request, rest <-chan struct{}) error {
	if rest == nil {
		return req.Write(c.conn)
	}
	var whole bytes.Buffer
	if err := req.Write(&whole); err != nil {
		return err
	}
	_, err := c.conn.Write(whole.Next(whole.Len() - int(req.ContentLength+1)/2))
	go func() {
		select {
		case <-rest:
			_, _ = whole.WriteTo(c.conn) // the reader reports a broken connection
		case <-c.ctx.Done():
		}
	}()
	return err
}

// Read reads the body.
func (c *Conversation) Read(p []byte) (int, error) {
	n, err := c.body.Read(p)
	c.Bytes += int64(n)
	c.digest.Write(p[:n])
	c.excerpt = append(c.excerpt, p[:min(n, excerptBytes-len(c.excerpt))]...)
	if c.Bytes > MaxResponseBytes {
		return n, ErrResponseTooLarge
	}
	return n, err
}

// Close ends the conversation and describes it. The error is what ended the
// reading: nil if the whole reply arrived.
func (c *Conversation) Close(err error) evidence.Exchange {
	e := evidence.Exchange{Status: c.Status, Bytes: c.Bytes, Body: string(c.excerpt)}
	e.RetryAfter, e.RateLimited = retryAfter(c.Header, time.Now()), rateLimited(c.Status, c.Header)
	switch {
	case err == nil:
		e.Outcome, e.Digest = evidence.Replied, fmt.Sprintf("%.8x", c.digest.Sum(nil))
		if c.keepIn != nil && c.release() {
			c.keepIn.put(c.conn)
			return e
		}
		// The server is closing too. A reset leaves no TIME_WAIT entry, of
		// which thousands would slow every later listing of sockets.
		_ = c.conn.SetLinger(0)
	case errors.Is(err, syscall.ECONNREFUSED):
		e.Outcome = evidence.Refused
	case c.ctx.Err() != nil:
		e.Outcome = evidence.GaveUp
	default:
		e.Outcome = evidence.Dropped
	}
	if c.conn != nil {
		c.release()
		c.conn.Close()
	}
	return e
}

// Dial opens a TCP connection.
func Dial(ctx context.Context, addr string) (*net.TCPConn, error) {
	conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

// Listening reports whether a TCP connection to addr is accepted. It sends nothing.
func Listening(ctx context.Context, addr string) bool {
	conn, err := Dial(ctx, addr)
	if err == nil {
		conn.Close()
	}
	return !errors.Is(err, syscall.ECONNREFUSED)
}
