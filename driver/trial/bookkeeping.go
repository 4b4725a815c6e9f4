package trial

import (
	"maps"
	"net/http"
	"slices"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/driver/undo"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lazy"
)

// The usual names for a log of requests, a count of them, and the time of the latest.
var (
	logTable     = lazy.Regexp(`(?i)audit|(request|access|activity|api)_?log`)
	countColumn  = lazy.Regexp(`(?i)count|hits|visits|views|requests|calls|logins`)
	latestColumn = lazy.Regexp(`(?i)^last_?(seen|log|activ|access|used|visit|request|sign|auth|online)`)
)

// setAside takes all that a state has for bookkeeping.
func (r *replica) setAside(state evidence.State) {
	for _, c := range state {
		for _, changed := range columnsOf(c) {
			r.bookkeeping[changed] = true
		}
	}
}

func columnsOf(c evidence.Change) []column {
	if c.Operation != evidence.Changed {
		return []column{{c.Table, ""}}
	}
	var columns []column
	for name := range c.Columns {
		columns = append(columns, column{c.Table, name})
	}
	return columns
}

// isStamp reports whether a change only sets times. One that comes in just one of two clean runs is a slow timer's.
func isStamp(c evidence.Change) bool {
	return c.Operation == evidence.Changed && !slices.ContainsFunc(slices.Collect(maps.Values(c.Columns)), func(digest string) bool { return digest != undo.TimeIsSet })
}

// askForNothing returns what a request for a path that is not there leaves.
func (r *replica) askForNothing() evidence.State {
	nothing := &request{Named: target.Named{Request: target.Request{Method: http.MethodGet, Path: "/diaglab-no-such-path"}}}
	r.send(nothing, r.newKey(), 0).Await(r.Target.StartTimeout)
	defer r.forget()
	return r.settle(wait{expected: always, bound: blink})
}

// learnBookkeeping finds what is written even for no route, and what most requests write, a read among them. Of a time, any one such sign is enough.
func (r *replica) learnBookkeeping(states map[*request]evidence.State, ofNothing evidence.State) {
	r.setAside(ofNothing.Rows())
	writers, times, read := map[column]map[*request]bool{}, map[column]bool{}, map[column]bool{}
	for q, state := range states {
		for _, c := range state.Rows() {
			for _, changed := range columnsOf(c) {
				if slices.Contains(c.Amounts, changed.name) && !countColumn().MatchString(changed.name) {
					continue // Credits that every request spends are still its work.
				}
				if writers[changed] == nil {
					writers[changed] = map[*request]bool{}
				}
				writers[changed][q], times[changed] = true, c.Columns[changed.name] == undo.TimeIsSet
				read[changed] = read[changed] || q.Method == http.MethodGet || q.Method == http.MethodHead
			}
		}
	}
	for changed, by := range writers {
		common := len(by) > 1 && 2*len(by) > len(states)
		if common && (read[changed] || logTable().MatchString(changed.table)) || times[changed] && (common || read[changed] || latestColumn().MatchString(changed.name)) {
			r.bookkeeping[changed] = true
		}
	}
}
