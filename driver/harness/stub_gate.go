package harness

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lazy"
)

// Effect is a call other than GET or HEAD that the stub took, under a gate.
type Effect struct {
	Route string
	// Headers has those that could carry an idempotency key.
	Headers map[string]string
	// UUIDs are those anywhere in the call, among which a ${KEY} would be.
	UUIDs []string
	// Size counts the parts of its body, as commas divide them.
	Size int
}

const maxFixedSegment = 24

var (
	// fixedSegment matches a part of a path that is no id and no value, such as "charges" or "v1".
	fixedSegment = lazy.Regexp(`^(v\d+|([a-z]+([A-Z][a-z]+)*|([A-Z][a-z]+)+)([_:-][a-zA-Z]+)*(\.(json|xml))?|)$`)
	anyUUID      = lazy.Regexp(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// answerThroughGate does with a call what the gate orders.
func (s *Stub) answerThroughGate(w http.ResponseWriter, req *http.Request) {
	h := s.harness
	body, _ := io.ReadAll(io.LimitReader(req.Body, maxCallBytes))
	effect := Effect{Route: req.Method + " " + s.withoutValues(req.URL.Path), Headers: keyHeaders(req.Header), Size: 1 + bytes.Count(body, []byte(","))}
	effect.UUIDs = anyUUID().FindAllString(wholeCall(req, body), -1)
	isEffect := req.Method != http.MethodGet && req.Method != http.MethodHead && !h.Target.Ignores(req.Method+" "+req.URL.Path, "")

	order, done := h.Gate.Call(effect.Route, isEffect)
	if isEffect && order.TakesEffect() {
		s.mu.Lock()
		s.taken = append(s.taken, effect)
		s.mu.Unlock()
	}
	if order.Fault == evidence.Hangs {
		select {
		case <-req.Context().Done():
		case <-order.Until:
		}
	}
	if order.Then != nil {
		order.Then()
	}
	done()
	if order.Fault == evidence.Hangs || order.Fault == evidence.ReplyLost {
		panic(http.ErrAbortHandler) // This is how a handler cuts its connection.
	}
	s.respond(w, req, order.Fault == evidence.Fails)
}

// withoutValues gives a path as "/orders/*/mail".
func (s *Stub) withoutValues(path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if s.isValue(segment) {
			segments[i] = "*"
		}
	}
	return s.harness.redactor.Known(strings.Join(segments, "/"))
}

// isValue reports whether a part of a path looks like an id or a value, or is one in the target's schema or requests.
func (s *Stub) isValue(segment string) bool {
	if len(segment) > maxFixedSegment || !fixedSegment().MatchString(segment) {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.values[segment]; !known {
		t := s.harness.Target
		asValue := regexp.MustCompile(`(?m)('|(: *|\[)"|=|\t)` + regexp.QuoteMeta(segment) + `(['"&\s\]}]|$)`)
		s.values[segment] = segment != "" && (strings.Contains(t.Schema, segment) && asValue.MatchString(t.Schema) || asValue.MatchString(fmt.Sprint(t.Before, t.Requests)))
	}
	return s.values[segment]
}

// Effects lists those since ForgetEffects.
func (s *Stub) Effects() []Effect {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.taken)
}

// ForgetEffects goes with a reset of the database.
func (s *Stub) ForgetEffects() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken = nil
}
