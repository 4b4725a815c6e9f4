package trial

import (
	"cmp"
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/evidence"
)

// restTime outlasts a poller whose period is just Target.Settle.
func (k *knowledge) restTime() time.Duration { return k.target.Settle * 11 / 10 }

// rest returns what came after the warm-up, and what the background changes. What comes again and again with no request is the background.
func (r *replica) rest() (late []gate.Point, noise evidence.State) {
	r.Pause(r.restTime(), nil)
	if late = r.Gate.Points(); len(late) == 0 {
		return nil, nil
	}
	r.forget()
	r.Until(2*r.Target.Settle, func() bool {
		times := timesOf(r.Gate.Points())
		return !slices.ContainsFunc(late, func(p gate.Point) bool { return len(times[p.Key]) < 3 })
	})
	for key, times := range timesOf(r.Gate.Points()) {
		r.background[key], r.period = true, max(r.period, cmp.Or(pauseBetween(times, 2), r.Target.Settle))
	}
	noise, _ = r.state()
	return late, noise
}

// awaitIdleRounds waits until the background has gone round twice with nothing to do.
func (r *replica) awaitIdleRounds() {
	r.Until(5*max(r.Target.Settle, r.period), func() bool {
		idle := 0
		for _, p := range r.Gate.Points() {
			if r.background[p.Key] {
				idle++
			} else if !p.Begins {
				idle = 0
			}
		}
		return idle > 2*len(r.background)
	})
}

// awaitNoWrites waits until the background has changed nothing for the time of a rest. A heartbeat never gets there.
func (r *replica) awaitNoWrites() {
	last, changed := -1, time.Now()
	r.Until(3*r.restTime(), func() bool {
		state, _ := r.state()
		if n := writesIn(state); n != last || slices.ContainsFunc(r.Gate.Sessions(), func(s gate.Session) bool { return s.Uncommitted }) {
			last, changed = n, time.Now()
		}
		return time.Since(changed) > r.restTime()
	})
}

// timesOf leaves out BEGIN, which says nothing of whose it is.
func timesOf(points []gate.Point) map[string][]time.Time {
	times := map[string][]time.Time{}
	for _, p := range points {
		if !p.Begins {
			times[p.Key] = append(times[p.Key], p.At)
		}
	}
	return times
}

// pauseBetween is the pause that one in n of those between some times stay below, or 0 if there is none.
func pauseBetween(times []time.Time, n int) time.Duration {
	var pauses []time.Duration
	for i := 1; i < len(times); i++ {
		pauses = append(pauses, times[i].Sub(times[i-1]))
	}
	if slices.Sort(pauses); len(pauses) == 0 {
		return 0
	}
	return pauses[len(pauses)/n]
}

func (r *replica) isUnexplained(p gate.Point) bool {
	return !p.Begins && !r.background[p.Key] && !slices.ContainsFunc(r.requests, func(q *request) bool {
		return slices.ContainsFunc(q.points, func(own point) bool { return own.Key == p.Key })
	})
}
