package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/diaglab/diaglab/driver/mask"
	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

// Request is a declared request, as one step of a probe sends it.
type Request struct {
	target.Request
	Role evidence.Role
	// Key picks one of the harness's four keys, from 1, for ${KEY}.
	Key  int
	Size int
	// ReadOnly stops reading after that many bytes and leaves the connection open.
	ReadOnly int64
	// Unkept leaves it to the caller to keep the exchange.
	Unkept bool
}

// Pending is a request under way.
type Pending struct {
	harness *Harness
	cancel  context.CancelCauseFunc
	resume  chan struct{}
	done    chan struct{}
	result  *evidence.Observation
	status  atomic.Int32
	bytes   atomic.Int64
}

var errHungUp = errors.New("hung up")

// Ask sends a request and waits for its outcome, giving up at the bound.
func (in *Instance) Ask(request Request, bound time.Duration) *evidence.Observation {
	return in.Send(request).Await(bound)
}

// Send starts a request. Its exchange is kept when it ends.
func (in *Instance) Send(request Request) *Pending {
	h := in.harness
	ctx, cancel := context.WithCancelCause(h.ctx)
	p := &Pending{harness: h, cancel: cancel, resume: make(chan struct{}), done: make(chan struct{}), result: h.begin(in.Number)}
	h.redactor.HideQuery(request.Path)
	req, err := in.build(ctx, request)
	h.Fail(err)
	h.requests.Go(func() {
		defer close(p.done)
		defer cancel(nil)
		exchange := evidence.Exchange{Outcome: evidence.GaveUp}
		if err == nil {
			exchange = p.converse(req, request)
		}
		p.result.End = h.Now()
		p.result.HTTP = h.describe(exchange, request)
		if !request.Unkept {
			h.Keep(p.result)
		}
		h.Fail(in.checkUnderstood(p.result.HTTP))
	})
	return p
}

func (in *Instance) build(ctx context.Context, request Request) (*http.Request, error) {
	values := placeholders{"KEY": in.harness.keys[max(request.Key, 1)-1], "SIZE": fmt.Sprint(request.Size)}
	inURL := placeholders{}
	maps.Copy(values, in.values)
	for name, value := range values {
		inURL[name] = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	}
	body := values.expand(request.Body)
	req, err := http.NewRequestWithContext(ctx, request.Method, "http://"+in.Address()+inURL.expand(request.Path), strings.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("%s %s is not a request: %w", request.Method, in.harness.shownPath(request), errors.Unwrap(err))
	}
	req.Header.Set("User-Agent", "diaglab")
	if trimmed := strings.TrimSpace(body); strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") {
		req.Header.Set("Content-Type", "application/json")
	}
	for _, headers := range []map[string]string{in.harness.Target.Headers, request.Headers} {
		for name, value := range headers {
			// Until the sign-in, a header that needs its result is left out.
			if value = values.expand(value); !strings.Contains(value, "${") {
				req.Header.Set(name, value)
			}
		}
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	return req, nil
}

func (p *Pending) converse(req *http.Request, request Request) evidence.Exchange {
	ctx := req.Context()
	conversation, err := observe.Converse(req)
	p.status.Store(int32(conversation.Status))
	buffer := make([]byte, 8<<10)
	for err == nil {
		var n int
		n, err = conversation.Read(buffer)
		if total := p.bytes.Add(int64(n)); err == nil && request.ReadOnly > 0 && total >= request.ReadOnly {
			select {
			case <-p.resume:
				request.ReadOnly = 0
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		// An endless stream is read ever more slowly, so that it costs little and outlasts a long grace period under the limit.
		if quarters := conversation.Bytes / (observe.MaxResponseBytes / 4); request.Role == evidence.RoleStream && conversation.Bytes%(256<<10) < int64(n) {
			p.harness.Pause(time.Duration(quarters*quarters)*100*time.Millisecond, ctx.Done())
		}
	}
	if errors.Is(err, observe.ErrResponseTooLarge) {
		p.harness.Fail(fmt.Errorf("%s %s: %w", request.Method, p.harness.shownPath(request), err))
	}
	if err == io.EOF && conversation.Status != 0 { //nolint:errorlint // only a bare EOF ends a body
		err = nil
	}
	exchange := conversation.Close(err)
	if exchange.Outcome == evidence.GaveUp && errors.Is(context.Cause(ctx), errHungUp) {
		exchange.Outcome = evidence.HungUp
	}
	return exchange
}

func (h *Harness) describe(e evidence.Exchange, request Request) *evidence.Exchange {
	e.Role, e.Method, e.Key, e.Size = request.Role, request.Method, request.Key, request.Size
	e.Path = h.shownPath(request)
	if h.Target.KeepBodies && request.Role != evidence.RoleStream {
		e.Sent, e.Body = request.Body, strings.TrimSpace(h.redactor.Text(e.Body))
	} else {
		e.Body = ""
	}
	return &e
}

// shownPath keeps the values in a user's query string out of the record, as its headers and body are.
func (h *Harness) shownPath(request Request) string {
	path := request.Path
	if !h.Target.KeepBodies {
		path = mask.Query(path)
	}
	return h.redactor.Text(strings.ReplaceAll(path, "${SIZE}", fmt.Sprint(request.Size)))
}

// checkUnderstood fails for a reply that says that the request was declared
// wrongly. Once a request has succeeded, any later reply to it is evidence.
func (in *Instance) checkUnderstood(e *evidence.Exchange) error {
	h := in.harness
	h.mu.Lock()
	known := h.accepted[e.Role] || e.Accepted()
	h.accepted[e.Role] = known
	h.mu.Unlock()
	if known || !misdeclared(e.Status) {
		return nil
	}
	hint := "check the request in the target's description"
	switch e.Status {
	case http.StatusUnauthorized, http.StatusForbidden:
		hint = "sign in with vars and headers"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		hint = "check its method and path"
	}
	if e.Status < 400 {
		hint = "diaglab follows no redirect, so give the final path"
	}
	return in.explain("the service answered %d to %s %s (%s)", e.Status, e.Method, e.Path, hint)
}

// misdeclared reports whether a status would be the same however often the request was sent.
func misdeclared(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
		return false
	}
	return status >= 300 && status < 500
}

// Done is closed when the exchange has ended.
func (p *Pending) Done() <-chan struct{} { return p.done }

// Ended reports whether the exchange has ended.
func (p *Pending) Ended() bool { return closed(p.done) }

// Status is 0 until the headers have arrived.
func (p *Pending) Status() int { return int(p.status.Load()) }

// Bytes is how much of the body has been read.
func (p *Pending) Bytes() int64 { return p.bytes.Load() }

// Await waits for the outcome, giving up at the bound.
func (p *Pending) Await(bound time.Duration) *evidence.Observation {
	p.harness.Pause(bound, p.done)
	p.cancel(nil)
	<-p.done
	return p.result
}

// ReadOn lifts Request.ReadOnly.
func (p *Pending) ReadOn() { close(p.resume) }

// HangUp closes the connection of a live stream, as a client that leaves does.
func (p *Pending) HangUp() *evidence.Observation {
	p.cancel(errHungUp)
	<-p.done
	return p.result
}
