// Package observe looks at a service from outside: over HTTP, through the
// operating system and in PostgreSQL. It keeps no state and draws no conclusion.
package observe

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"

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

// Conversation is one request on a TCP connection of its own. Unlike
// http.Client it never resends, follows a redirect or uses a proxy.
type Conversation struct {
	// Status is 0 until the headers have arrived.
	Status int
	Bytes  int64

	retryAfter int
	ctx        context.Context
	conn       *net.TCPConn
	release    func() bool
	body       io.Reader
	digest     hash.Hash
	excerpt    []byte
}

// Converse sends the request and reads the reply's headers. Cancelling the
// request's context closes the connection. Always call Close.
func Converse(req *http.Request) (*Conversation, error) {
	c := &Conversation{ctx: req.Context(), digest: sha256.New()}
	conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(c.ctx, "tcp", req.URL.Host)
	if err != nil {
		return c, err
	}
	c.conn = conn.(*net.TCPConn)
	c.release = context.AfterFunc(c.ctx, func() { conn.Close() })
	req.Close = true
	if err := req.Write(conn); err != nil {
		return c, err
	}
	limited := &io.LimitedReader{R: conn, N: maxHeaderBytes}
	reader := bufio.NewReader(limited)
	for {
		resp, err := http.ReadResponse(reader, req)
		if err != nil {
			return c, err
		}
		if resp.StatusCode >= http.StatusOK || resp.StatusCode == http.StatusSwitchingProtocols {
			c.Status, c.body, limited.N = resp.StatusCode, resp.Body, 1<<62
			c.retryAfter, _ = strconv.Atoi(resp.Header.Get("Retry-After"))
			return c, nil
		}
	}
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
	e := evidence.Exchange{Status: c.Status, Bytes: c.Bytes, RetryAfter: c.retryAfter, Body: string(c.excerpt)}
	switch {
	case err == nil:
		e.Outcome, e.Digest = evidence.Replied, fmt.Sprintf("%.8x", c.digest.Sum(nil))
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

// Listening reports whether a TCP connection to addr is accepted. It sends nothing.
func Listening(ctx context.Context, addr string) bool {
	conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", addr)
	if err == nil {
		conn.Close()
	}
	return !errors.Is(err, syscall.ECONNREFUSED)
}
