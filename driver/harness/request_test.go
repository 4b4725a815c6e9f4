package harness

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

func printed(in *Instance, text string) func() bool {
	return func() bool { return strings.Contains(readEnds(in.output), text) }
}

func TestAKeptConnectionIsReusedOnlyOnRequest(t *testing.T) {
	_, in := start(t, testTarget())
	ask := func(keepAlive, reuse bool) *evidence.Exchange {
		request := get("/peer")
		request.KeepAlive, request.Reuse = keepAlive, reuse
		return in.Ask(request, patience).HTTP
	}
	first, apart, second, last, fresh := ask(true, true), ask(false, false), ask(true, true), ask(false, true), ask(false, true)
	if !first.OK() || !first.KeepAlive || first.Reused || apart.Body == first.Body {
		t.Errorf("the first two shared a connection: %+v, %+v", first, apart)
	}
	if !second.Reused || second.Body != first.Body || !last.Reused || last.Body != first.Body {
		t.Errorf("the connection of %+v was not reused: %+v, %+v", first, second, last)
	}
	if !fresh.OK() || fresh.Reused {
		t.Errorf("a connection that was not kept was reused: %+v", fresh)
	}
}

func TestAnIdleConnectionIsClosedWhenTheServerClosesIt(t *testing.T) {
	h, in := start(t, testTarget())
	kept, next := get("/linger"), get("/")
	kept.KeepAlive, next.Reuse = true, true
	in.Ask(kept, patience)
	await(t, h, "our end to close", printed(in, "the client closed"))
	if e := in.Ask(next, patience).HTTP; !e.OK() || e.Reused {
		t.Errorf("the next request got %+v", e)
	}
}

func TestARequestOnAReusedConnectionIsNotSentAgain(t *testing.T) {
	_, in := start(t, testTarget())
	kept, next := get("/"), get("/drop")
	kept.KeepAlive, next.Reuse, next.FollowUp = true, true, true
	in.Ask(kept, patience)
	if o := in.Ask(next, patience); o.HTTP.Outcome != evidence.Dropped || !o.HTTP.FollowUp || !strings.Contains(o.Describe(), "reused") {
		t.Errorf("%s: %+v", o.Describe(), o.HTTP)
	}
}

func upload(path string) Request {
	return Request{Role: evidence.RoleUpload, HalfSent: true, Request: target.Request{Method: "POST", Path: path, Body: "12345"}}
}

func TestAHalfSentUploadWaitsForItsRest(t *testing.T) {
	h, in := start(t, testTarget())
	p := in.Send(upload("/echo"))
	await(t, h, "the handler", printed(in, "reading the body"))
	if in.Ask(get("/"), patience); p.Status() != 0 {
		t.Fatalf("it was answered with %d before the rest was sent", p.Status())
	}
	p.SendRest()
	if e := p.Await(patience).HTTP; !e.OK() || e.Body != "12345" {
		t.Errorf("got %+v", e)
	}
}

func TestAnEarlyRefusalOfAnUploadIsSeenAndIsNoMistake(t *testing.T) {
	h, in := start(t, testTarget())
	if e := in.Ask(upload("/status/404"), patience).HTTP; e.Status != http.StatusNotFound || h.Err() != nil {
		t.Errorf("got %+v, %v", e, h.Err())
	}
}

func TestAWebSocketGetsAHandshakeAndIsReadRaw(t *testing.T) {
	_, in := start(t, testTarget())
	request := Request{Role: evidence.RoleTraffic, Request: target.Request{Method: "GET", Path: "/ws", WebSocket: true}}
	first, second := in.Ask(request, patience).HTTP, in.Ask(request, patience).HTTP
	if !first.OK() || !regexp.MustCompile(`^\[Upgrade\] \[websocket\] \[13\] \[\S{22}==\]$`).MatchString(first.Body) || first.Body == second.Body {
		t.Errorf("got %+v, then %+v", first, second)
	}
	request.WebSocket, request.Headers = false, map[string]string{"Connection": "Upgrade", "Upgrade": "websocket"}
	if byHand := in.Ask(request, patience).HTTP; !strings.HasPrefix(byHand.Body, "[Upgrade] [websocket]") {
		t.Errorf("with headers written by hand: %+v", byHand)
	}
}

func TestWhichRepliesAreMistakesInTheTarget(t *testing.T) {
	for name, c := range map[string]struct {
		role    evidence.Role
		paths   []string
		mistake bool
	}{
		"a redirect for readiness":            {evidence.RoleReady, []string{"/status/302"}, false},
		"a redirect for traffic":              {evidence.RoleTraffic, []string{"/status/302"}, true},
		"a refusal of the first write":        {evidence.RoleWrite, []string{"/status/422"}, true},
		"a refusal after an unanswered write": {evidence.RoleWrite, []string{"/drop", "/status/422"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			h, in := start(t, testTarget())
			for _, path := range c.paths {
				in.Ask(Request{Role: c.role, Request: get(path).Request}, patience)
			}
			if (h.Err() != nil) != c.mistake {
				t.Errorf("the error is %v", h.Err())
			}
		})
	}
}
