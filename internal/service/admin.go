package service

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"

	"github.com/google/pprof/profile"
)

// admin is served on a listener of its own, which no fault can starve.
func (s *Service) admin() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /debug/pprof/", s.disguised(pprof.Index))
	mux.HandleFunc("GET /debug/pprof/profile", s.disguised(pprof.Profile))
	// The standard expvar handler would publish the command line too.
	mux.HandleFunc("GET /debug/vars", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "{\"service\": %s}\n", s.Counters.String())
	})
	mux.HandleFunc("POST /rescue", func(w http.ResponseWriter, _ *http.Request) {
		s.endLife()
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, giveBack := range s.reclaims {
			giveBack()
		}
		s.reclaims = nil
		Reply(w, nil)
	})
	return mux
}

// disguised renames the lab's symbols in whatever a pprof handler writes.
func (s *Service) disguised(handler http.HandlerFunc) http.HandlerFunc {
	if s.Disguise == 0 {
		return handler
	}
	return func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		handler(reply, r)
		body := reply.Body.Bytes()
		if !bytes.HasPrefix(body, []byte("\x1f\x8b")) {
			w.WriteHeader(reply.Code)
			_, _ = w.Write(s.Disguise.Dump(body))
			return
		}
		p, err := profile.ParseData(body)
		if err != nil {
			Reply(w, err)
			return
		}
		s.Disguise.Profile(p)
		_ = p.Write(w)
	}
}
