package harness

import (
	"context"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/diaglab/diaglab/driver/target"
)

func call(t *testing.T, h *Harness, path string) *http.Response {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, h.Stub.URL+path, nil)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	return resp
}

func TestTheStubStreamsUntilTheCallerLeaves(t *testing.T) {
	described := testTarget()
	described.Upstream = &target.Upstream{Responses: map[string]target.Response{"GET /ticks": {Status: 200, Body: "tick\n", Stream: true}}}
	resp := call(t, newHarness(t, described), "/ticks")
	defer resp.Body.Close()
	if got, err := io.ReadAll(io.LimitReader(resp.Body, 15)); string(got) != "tick\ntick\ntick\n" {
		t.Errorf("%q, %v", got, err)
	}
}

func TestTheStubSparesTheRoutesThatItIsToldTo(t *testing.T) {
	h := newHarness(t, testTarget())
	call(t, h, "/ping").Body.Close()
	routes := h.Stub.TakeRoutes()
	h.Stub.SetDelay(time.Hour, routes)
	call(t, h, "/ping").Body.Close()
	if !maps.Equal(routes, map[string]bool{"GET /ping": true}) || h.Stub.Delayed() != 0 {
		t.Errorf("routes %v, and %d calls delayed", routes, h.Stub.Delayed())
	}
	h.Stub.SetDelay(time.Millisecond, routes)
	if call(t, h, "/price").Body.Close(); h.Stub.Delayed() != 1 {
		t.Error("another route was not delayed")
	}
}

func TestOnlyHeadersThatCouldCarryAKeyAreHashed(t *testing.T) {
	for name, want := range map[string]bool{
		"Idempotency-Key": true, "Paypal-Request-Id": true, "X-Update-Id": true, "I-Twilio-Idempotency-Token": true,
		"Content-Length": false, "Accept-Encoding": false, "User-Agent": false, "Authorization": false, "Cookie": false,
		"X-Amz-Date": false, "Webhook-Timestamp": false, "Stripe-Signature": false, "X-Amz-Content-Sha256": false,
	} {
		if got := forwarded(http.Header{name: {"value"}}, "salt"); (got != "") != want {
			t.Errorf("%s gives %q", name, got)
		}
	}
	header := http.Header{"A": {"1"}, "B": {"1"}}
	digests := strings.Fields(forwarded(header, "salt"))
	if len(digests) != 2 || digests[0] >= digests[1] || strings.Contains(forwarded(header, "pepper"), digests[0]) {
		t.Errorf("%q are not two sorted, salted digests", digests)
	}
}
