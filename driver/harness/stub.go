package harness

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lazy"
)

const (
	maxCallBytes = 1 << 20
	// Past this many in one step, only the calls that are effects are still recorded.
	maxKeptCalls = 8
	// streamPace is the pause between the parts of a streamed reply.
	streamPace = 10 * time.Millisecond
)

// Stub is the dependency at ${UPSTREAM_URL}, which the driver can slow, fail and count calls to.
type Stub struct {
	URL string

	harness *Harness
	server  http.Server

	mu      sync.Mutex
	delay   time.Duration
	except  map[string]bool
	routes  map[string]bool
	down    bool
	delayed int
	calls   map[evidence.Step]int
	byHand  *tally
	effects map[int]int
	taken   []Effect
	// values remembers which parts of paths are values.
	values map[string]bool
}

func newStub(h *Harness) *Stub {
	s := &Stub{harness: h, calls: map[evidence.Step]int{}, effects: map[int]int{}, routes: map[string]bool{}, values: map[string]bool{}}
	s.server = http.Server{Handler: http.HandlerFunc(s.answer), ErrorLog: log.New(io.Discard, "", 0)}
	return s
}

func (s *Stub) listen() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("start the stub dependency: %w", err)
	}
	s.URL = "http://" + listener.Addr().String()
	go func() { _ = s.server.Serve(listener) }()
	return nil
}

func (s *Stub) close() { s.server.Close() }

func (s *Stub) answer(w http.ResponseWriter, req *http.Request) {
	h, route := s.harness, req.Method+" "+req.URL.Path
	if h.Gate != nil {
		s.answerThroughGate(w, req)
		return
	}
	if s.obey(w, req) {
		return
	}
	o := h.begin(0)
	o.Call = s.describe(req, route)

	s.mu.Lock()
	delay, down := s.delay, s.down
	if s.routes[route] = true; s.except[route] {
		delay = 0
	}
	if s.calls[o.Step]++; s.byHand == nil && (s.calls[o.Step] <= maxKeptCalls || o.Call.Effect) {
		h.Keep(o)
	}
	if o.Call.Effect {
		s.effects[o.Call.Key]++
	}
	if delay > 0 {
		s.delayed++
	}
	s.mu.Unlock()

	h.Pause(delay, req.Context().Done())
	s.respond(w, req, down)
}

func (s *Stub) respond(w http.ResponseWriter, req *http.Request, down bool) {
	response := target.Response{Status: http.StatusOK, Body: "{}"}
	if upstream := s.harness.Target.Upstream; upstream != nil {
		response = cmp.Or(upstream.Responses[req.Method+" "+req.URL.Path], response)
	}
	if down {
		response = target.Response{Status: http.StatusServiceUnavailable, Body: "{}"}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(response.Status)
	if response.Stream {
		s.stream(req.Context(), w, cmp.Or(response.Body, "{}\n"))
		return
	}
	_, _ = io.WriteString(w, response.Body)
}

// stream repeats a part until the caller leaves.
func (s *Stub) stream(ctx context.Context, w http.ResponseWriter, part string) {
	for ctx.Err() == nil && s.harness.Err() == nil {
		if _, err := io.WriteString(w, part); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		s.harness.Pause(streamPace, ctx.Done())
	}
}

func (s *Stub) describe(req *http.Request, route string) *evidence.Call {
	h := s.harness
	call := &evidence.Call{Method: req.Method, Path: h.redactor.Text(req.URL.Path)}
	if h.Target.HidesValues {
		call.Path = s.withoutValues(req.URL.Path)
	}
	body, _ := io.ReadAll(io.LimitReader(req.Body, maxCallBytes))
	whole := wholeCall(req, body)
	for i, key := range h.keys {
		if strings.Contains(whole, key) {
			call.Key, route = i+1, strings.ReplaceAll(route, key, "${KEY}")
		}
	}
	call.Effect = h.Target.Write != nil && h.Target.Write.Effect == route
	call.Forwarded = forwarded(req.Header, h.salt)
	return call
}

func wholeCall(req *http.Request, body []byte) string {
	return fmt.Sprint(req.RequestURI, req.Header, string(body))
}

// carriesNoKey matches the headers of transport and content, and those that name a time, a signature, a credential or a trace.
var carriesNoKey = lazy.Regexp(`(?i)^(accept|content|sec|proxy|x-forwarded)(-|$)` +
	`|^(host|user-agent|connection|keep-alive|transfer-encoding|te|trailer|expect|upgrade|via|forwarded|origin|referer|cache-control|pragma)$` +
	`|\b(date|time|ts|expires|sig|hmac|md5|sha\d+|auth)\b|timestamp|timeout|datetime|signature|digest|checksum|cookie|authorization|trace|baggage|b3|correlation|datadog|newrelic`)

// keyHeaders has each header that could carry an idempotency key, since every provider has its own name for that.
func keyHeaders(header http.Header) map[string]string {
	found := map[string]string{}
	for name, values := range header {
		if value := strings.Join(values, ","); value != "" && !carriesNoKey().MatchString(name) {
			found[name] = value
		}
	}
	return found
}

func forwarded(header http.Header, salt string) string {
	var digests []string
	for name, value := range keyHeaders(header) {
		digests = append(digests, fmt.Sprintf("%.4x", sha256.Sum256([]byte(salt+name+":"+value))))
	}
	slices.Sort(digests)
	return strings.Join(digests, " ")
}

// SetDelay makes the calls that arrive from now on take that long, except on the given routes.
func (s *Stub) SetDelay(delay time.Duration, except map[string]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.delay, s.except, s.delayed = delay, maps.Clone(except), 0
}

// TakeRoutes lists the routes that have been called since it last did, as "GET /price".
func (s *Stub) TakeRoutes() map[string]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	routes := s.routes
	s.routes = map[string]bool{}
	return routes
}

// Delayed counts the calls that have arrived under the current delay.
func (s *Stub) Delayed() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.delayed
}

// Fail makes every call from now on get 503.
func (s *Stub) Fail() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = true
}

// Effected reports whether the effect has happened for a key. A call that names no key is taken to be for the first that asks.
func (s *Stub) Effected(key int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.effects[key] == 0 && s.effects[0] > 0 {
		s.effects[key], s.effects[0] = 1, s.effects[0]-1
	}
	return s.effects[key] > 0
}
