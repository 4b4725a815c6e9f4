package lab

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/record"
)

// maxCrashes bounds the outputs that are shown, since every trial may end in one.
const maxCrashes = 2

// reporting has a run's search tell its progress, and add to the result what no bundle may hold.
func (o CheckOptions) reporting(run *record.Run, result *record.Check) target.Search {
	var mu sync.Mutex
	s := o.Search
	s.Progress = func(done, total int) { o.Progress(run.Title(), done, total) }
	s.Refused = func(request, reply string) {
		if !slices.ContainsFunc(result.Skipped, func(s record.Skip) bool { return s.Probe == run.Probe && s.Step == request }) {
			result.Skipped = append(result.Skipped, record.Skip{Probe: run.Probe, Step: request, Reason: "a clean run got " + reply})
		}
	}
	s.Crashed = func(output string) {
		mu.Lock()
		defer mu.Unlock()
		if output != "" && !slices.Contains(result.Crashes, output) {
			result.Crashes = append(result.Crashes[max(len(result.Crashes)-maxCrashes+1, 0):], output)
		}
	}
	return s
}

// probeOf finds the probe that has a trial.
func probeOf(script evidence.Script, t *target.Target) ([]evidence.Probe, error) {
	for _, name := range []string{script.Request, cmp.Or(script.Other, script.Request)} {
		if !slices.ContainsFunc(t.Requests, func(r target.Named) bool { return r.Name == name }) {
			return nil, fmt.Errorf("there is no trial %s, since requests has no %q", script.ID(), name)
		}
	}
	switch {
	case script.Other != "":
		return []evidence.Probe{evidence.Race}, nil
	case script.ID() == script.Request+"/"+string(evidence.Repeat):
		return []evidence.Probe{evidence.Repeat}, nil
	}
	return []evidence.Probe{evidence.Sweep}, nil
}

// isAskedFor deals the runs out to the shards in turn. Every shard has its part of a probe with trials.
func isAskedFor(s target.Search, p probe.Probe, v variant, run int) bool {
	if s.Only != nil {
		return p.Gated || v.request == s.Only.Request
	}
	return p.Gated || s.Shards == 0 || run%s.Shards == s.Shard-1
}
