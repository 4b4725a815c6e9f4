package harness

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
)

// Effect is a call other than GET or HEAD that the stub took, under a gate.
type Effect struct {
	Route string
	// Headers has those that could carry an idempotency key.
	Headers map[string]string
	// UUIDs are those anywhere in the call, among which a ${KEY} would be.
	UUIDs []string
}

var (
	// fixedSegment matches a part of a path that is no id and no value, such as "charges" or "v1".
	fixedSegment = regexp.MustCompile(`^(v\d+|[A-Za-z_.:-]{0,24})$`)
	anyUUID      = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// answerThroughGate does with a call what the gate orders.
func (s *Stub) answerThroughGate(w http.ResponseWriter, req *http.Request) {
	h := s.harness
	body, _ := io.ReadAll(io.LimitReader(req.Body, maxCallBytes))
	segments := strings.Split(req.URL.Path, "/")
	for i, segment := range segments {
		if !fixedSegment.MatchString(segment) {
			segments[i] = "*"
		}
	}
	effect := Effect{Route: req.Method + " " + h.redactor.Known(strings.Join(segments, "/")), Headers: keyHeaders(req.Header)}
	effect.UUIDs = anyUUID.FindAllString(wholeCall(req, body), -1)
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
