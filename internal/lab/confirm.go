package lab

import (
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
)

// maxSightings bounds the runs in which a finding has the chance to come a second time.
const maxSightings = 3

// sightings follows the promises that fresh processes broke in a way that timing could explain.
type sightings struct {
	// every asks for a second sighting of each cause, whether or not timing could explain it.
	every bool
	runs  int
	// broken counts the runs that broke each promise, and found those that gave each cause.
	broken map[string]int
	found  map[diagnosis.Cause]int
	// timed has what was seen of those that need a second sighting.
	timed []diagnosis.Promise
}

// again takes in one run's diagnosis, and reports whether another run is needed.
func (s *sightings) again(d diagnosis.Diagnosis) bool {
	if s.runs++; s.broken == nil {
		s.broken, s.found = map[string]int{}, map[diagnosis.Cause]int{}
	}
	for _, cause := range d.Causes() {
		s.found[cause]++
	}
	timed := slices.ContainsFunc(d.Findings, func(f diagnosis.Finding) bool { return f.Timing || s.every })
	for _, p := range d.Promises {
		if p.Status == diagnosis.Broken {
			if s.broken[p.Name]++; timed {
				s.timed = append(s.timed, p)
			}
		}
	}
	if !s.every || !slices.ContainsFunc(d.Findings, s.unconfirmed) {
		s.timed = slices.DeleteFunc(s.timed, func(p diagnosis.Promise) bool { return s.broken[p.Name] > 1 })
	}
	return len(s.timed) > 0 && s.runs < maxSightings
}

func (s *sightings) unconfirmed(f diagnosis.Finding) bool {
	return (f.Timing || s.every) && s.found[f.Cause] < 2
}

// settle turns what came only once into a doubt: it is neither a finding nor health.
func (s *sightings) settle(d diagnosis.Diagnosis) diagnosis.Diagnosis {
	if len(s.timed) == 0 {
		return d
	}
	if confirmed := slices.DeleteFunc(slices.Clone(d.Findings), s.unconfirmed); s.every && len(confirmed) > 0 {
		d.Findings, d.Unproved = confirmed, fmt.Sprintf("A further finding came on only one of %d fresh processes. Run the probe again.", s.runs)
		return d
	}
	once := s.timed[0]
	doubt := facts.Missed("The promise %s was broken on only one of %d fresh processes, so timing may explain it. %s", once.Name, s.runs, once.Summary)
	if s.broken[once.Name] > 1 {
		doubt = facts.Missed("The promise %s was broken in another way on each fresh process. %s", once.Name, once.Summary)
	}
	if i := slices.IndexFunc(d.Promises, func(p diagnosis.Promise) bool { return p.Name == once.Name }); i >= 0 {
		if d.Promises[i].Status == diagnosis.Broken {
			d.Findings = slices.DeleteFunc(d.Findings, s.unconfirmed)
		}
		d.Promises[i] = diagnosis.Promise{Name: once.Name, Status: diagnosis.Untested, Summary: doubt.Why, Evidence: []diagnosis.Citation{}}
	}
	if len(d.Findings) > 0 {
		d.Unproved = doubt.Why + " " + doubt.Next
		return d
	}
	return diagnosis.Diagnosis{Verdict: diagnosis.Inconclusive, Findings: []diagnosis.Finding{}, Promises: d.Promises, Summary: doubt.Why, Next: doubt.Next}
}
