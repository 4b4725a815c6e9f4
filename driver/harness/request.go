package harness

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/diaglab/diaglab/driver/mask"
	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lazy"
)

// Request is a declared request, as one step of a probe sends it.
type Request struct {
	target.Request
	Role evidence.Role
	// Key picks one of the harness's eight keys, from 1, for ${KEY}.
	Key int
	// OwnKey, if set, is ${KEY} instead.
	OwnKey string
	// Name is that of a listed request.
	Name string
	Size int
	// ReadOnly stops reading after that many bytes and leaves the connection open.
	ReadOnly int64
	// Unkept leaves it to the caller to keep the exchange.
	Unkept bool
	// FollowUp marks a request that is added to the probe's sequence to settle a doubt.
	FollowUp bool
	// KeepAlive leaves the connection open after a whole reply, for as long as the server does.
	KeepAlive bool
	// Reuse sends the request on such a connection, if one is still open.
	Reuse bool
	// HalfSent holds back the second half of the body until Pending.SendRest.
	HalfSent bool

	// conn, if set, is an open connection to send it on.
	conn *net.TCPConn
	// session, if set, stands in for the instance's.
	session *session
}

// Listed is one of Target.Requests under a key of its own. The caller keeps the exchange.
func Listed(request target.Named, key string) Request {
	return Request{Role: evidence.RoleRequest, Name: request.Name, Request: request.Request, OwnKey: key, Unkept: true}
}

// Ask sends a request and waits for its outcome, giving up at the bound.
func (in *Instance) Ask(request Request, bound time.Duration) *evidence.Observation {
	return in.Send(request).Await(bound)
}

// Send starts a request. Its exchange is kept when it ends.
func (in *Instance) Send(request Request) *Pending {
	h := in.harness
	ctx, cancel := context.WithCancelCause(h.ctx)
	p := &Pending{harness: h, cancel: cancel, resume: make(chan struct{}), rest: make(chan struct{}), done: make(chan struct{}), result: h.begin(in.Number)}
	h.redactor.HideQuery(request.Path)
	req, err := in.build(ctx, request)
	h.Fail(err)
	// Only the first write can show a mistake: a later one may be refused as a repeat, even if the first got no reply.
	mayBeMistake := request.Role != evidence.RoleWrite || !h.wrote.Swap(true)
	h.requests.Go(func() {
		defer close(p.done)
		defer cancel(nil)
		exchange := evidence.Exchange{Outcome: evidence.GaveUp}
		if err == nil {
			how, reused := in.sending(request, p.rest)
			exchange = p.converse(req, request, how)
			exchange.Reused, exchange.Means = reused, h.meaning(request, exchange.Status, p.reply)
		}
		p.result.End = h.Now()
		p.result.HTTP = h.describe(exchange, request)
		in.record(p.result, request)
		if mayBeMistake {
			h.Fail(in.checkUnderstood(p.result.HTTP))
		}
	})
	return p
}

func (in *Instance) sending(request Request, rest <-chan struct{}) (how observe.Sending, reused bool) {
	how.Conn = request.conn
	if request.Reuse {
		how.Conn = in.idle.Take()
	}
	if request.KeepAlive {
		how.KeepIn = &in.idle
	}
	if request.HalfSent {
		how.Rest = rest
	}
	return how, request.Reuse && how.Conn != nil
}

// record takes note of an exchange that has ended.
func (in *Instance) record(o *evidence.Observation, request Request) {
	h, e := in.harness, o.HTTP
	if e.OK() && (e.Role == evidence.RoleHealth || e.Role == evidence.RoleReady) {
		in.wasHealthy.Store(true)
	}
	cutShort := h.cutShort(o)
	// The harness may notice a crash, and stop waiting, before the reader sees the connection close.
	if cutShort && e.Outcome == evidence.GaveUp && in.Gone() {
		e.Outcome = evidence.Dropped
	}
	if cutShort || !request.Unkept {
		h.Keep(o)
	}
}

func (in *Instance) build(ctx context.Context, request Request) (*http.Request, error) {
	values := placeholders{"KEY": cmp.Or(request.OwnKey, in.harness.keys[max(request.Key, 1)-1]), "SIZE": fmt.Sprint(request.Size)}
	inURL := placeholders{}
	session := cmp.Or(request.session, in.session())
	maps.Copy(values, session.with(in.values))
	for name, value := range values {
		inURL[name] = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	}
	path, err := session.path(request.Path, inURL)
	if err != nil {
		return nil, err
	}
	header := in.harness.header(request, values)
	body := request.Body
	if strings.Contains(header.Get("Content-Type"), formType) {
		body = session.inForm(body, inURL)
	}
	req, err := http.NewRequestWithContext(ctx, request.Method, "http://"+in.Address()+path, strings.NewReader(values.expand(body)))
	if err != nil {
		return nil, fmt.Errorf("%s %s is not a request: %w", request.Method, in.harness.shownPath(request), errors.Unwrap(err))
	}
	req.Header, req.Host = header, cmp.Or(header.Get("Host"), req.Host)
	session.addCookies(req)
	return req, nil
}

const formType = "application/x-www-form-urlencoded"

var formBody = lazy.Regexp(`^[\w.%\[\]-]+=[^\n]*$`)

func (h *Harness) header(request Request, values placeholders) http.Header {
	header := http.Header{"User-Agent": {"diaglab"}}
	if body := strings.TrimSpace(values.expand(request.Body)); strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[") {
		header.Set("Content-Type", "application/json")
	} else if formBody().MatchString(body) {
		header.Set("Content-Type", formType)
	}
	if request.WebSocket {
		key := uuid.New()
		header.Set("Connection", "Upgrade")
		header.Set("Upgrade", "websocket")
		header.Set("Sec-WebSocket-Version", "13")
		header.Set("Sec-WebSocket-Key", base64.StdEncoding.EncodeToString(key[:]))
	}
	for _, headers := range []map[string]string{h.Target.Headers, request.Headers} {
		for name, value := range headers {
			// Until the sign-in, a header that needs its result is left out.
			if value = values.expand(value); !strings.Contains(value, "${") {
				header.Set(name, value)
			}
		}
	}
	return header
}

func (h *Harness) describe(e evidence.Exchange, request Request) *evidence.Exchange {
	e.Role, e.Name, e.Method, e.Key, e.Size = request.Role, request.Name, request.Method, request.Key, request.Size
	e.Path, e.FollowUp, e.KeepAlive = h.shownPath(request), request.FollowUp, request.KeepAlive
	if h.Target.KeepBodies && request.Role != evidence.RoleStream {
		e.Sent, e.Body = request.Body, strings.TrimSpace(h.redactor.Text(e.Body))
	} else {
		e.Body = ""
	}
	if h.Target.HidesValues {
		e.Digest = "" // A short reply could be guessed from it.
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

// Shown is a request's method and path as a bundle of the target would have them.
func Shown(t *target.Target, request target.Request) string {
	h := &Harness{Target: t, workspace: workspace{redactor: newRedactor(t)}}
	h.redactor.HideQuery(request.Path)
	return request.Method + " " + h.shownPath(Request{Request: request})
}

// checkUnderstood fails for a reply that says that the request was declared
// wrongly. Once a request has succeeded, any later reply to it is evidence.
func (in *Instance) checkUnderstood(e *evidence.Exchange) error {
	h := in.harness
	h.mu.Lock()
	known := h.understood[e.Role] || e.Accepted()
	h.understood[e.Role] = known
	h.mu.Unlock()
	if known || !misdeclared(e.Status) && e.Means != evidence.Failure {
		return nil
	}
	hint := "check the request in the target's description"
	switch e.Status {
	case http.StatusUnauthorized, http.StatusForbidden:
		hint = "sign in with vars and headers"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		hint = "check its method and path"
	}
	if e.Status/100 == 3 {
		hint = "diaglab follows no redirect, so give the final path"
	}
	return in.explain("the service answered %s to %s %s (%s)", e.Answer(), e.Method, e.Path, hint)
}

// misdeclared reports whether a status would be the same however often the request was sent.
func misdeclared(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
		return false
	}
	return status >= 300 && status < 500
}
