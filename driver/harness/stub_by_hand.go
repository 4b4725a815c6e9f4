package harness

import (
	"fmt"
	"net/http"
	"time"
)

// tally is what a stub that is worked by hand has had.
type tally struct{ calls, effects int }

// ByHand sets the stub up for a person: it has the target's delay from the start, and records nothing.
// A POST to /-/fail, /-/hang or /-/mend changes how it answers, and GET /-/tally counts its calls.
func (s *Stub) ByHand() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byHand = &tally{}
	s.mend()
}

func (s *Stub) mend() {
	s.down, s.delay = false, 0
	if upstream := s.harness.Target.Upstream; upstream != nil {
		s.delay = upstream.Delay
	}
}

// obey reports whether a request was a person's, which it has then answered.
func (s *Stub) obey(w http.ResponseWriter, req *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byHand == nil {
		return false
	}
	switch req.Method + " " + req.URL.Path {
	case "POST /-/fail":
		s.down = true
	case "POST /-/hang":
		s.delay = 24 * time.Hour
	case "POST /-/mend":
		s.mend()
	case "GET /-/tally":
	default:
		if s.byHand.calls++; req.Method == http.MethodPost && !s.down {
			s.byHand.effects++
		}
		return false
	}
	fmt.Fprintf(w, "calls: %d, POSTs taken: %d\n", s.byHand.calls, s.byHand.effects)
	return true
}
