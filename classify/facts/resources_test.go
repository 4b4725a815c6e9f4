package facts

import (
	"testing"

	"github.com/diaglab/diaglab/evidence"
)

func TestALeakKeepsItsRateAndAPoolDoesNot(t *testing.T) {
	disconnects := []int{0, 1, 6, 30, 70, 134, 262, 302}
	for name, c := range map[string]struct {
		sessions     []int
		grows, slows bool
	}{
		"each disconnect leaks":          {disconnects, true, false},
		"one in five, beside a pool":     {[]int{0, 1, 6, 30, 64, 77, 102, 110}, true, false},
		"one in twenty":                  {[]int{0, 0, 0, 1, 3, 6, 13, 15}, true, false},
		"a pool that has filled":         {[]int{0, 1, 4, 19, 32, 32, 32, 32}, false, false},
		"a pool whose last threads come": {[]int{0, 1, 4, 19, 25, 26, 30, 32}, false, true},
	} {
		u := &Usage{Served: len(disconnects) - 1, spans: []int{1, 2, 3, 4, 5, 6, 7}}
		for i, n := range c.sessions {
			sessions := &evidence.Sessions{}
			for pid := range n {
				sessions.List = append(sessions.List, evidence.Session{PID: pid, State: "idle"})
			}
			u.Rounds = append(u.Rounds, Round{Count: disconnects[i], Sessions: &evidence.Observation{Sessions: sessions}})
		}
		if r := u.trackSessions(Resource{}, ""); r.Grows != c.grows || r.Slows != c.slows {
			t.Errorf("%s: grows is %t, and slows %t", name, r.Grows, r.Slows)
		}
	}
}
