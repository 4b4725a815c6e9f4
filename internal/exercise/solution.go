package exercise

import (
	"cmp"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/report"
)

// Solution is a case's answer and how to mark it. It needs neither the bundle
// nor the classifier, so a key grades alike in every release.
type Solution struct {
	ID      string `json:"id"`
	Profile string `json:"profile"`
	Variant string `json:"variant"`
	// Cause is the right one of Choices.
	Cause   string   `json:"cause"`
	Summary string   `json:"summary"`
	Choices []string `json:"choices"`
	// Hard marks a case that takes several causes.
	Hard bool `json:"hard,omitempty"`
	// Live marks a case whose learner gathers their own evidence, and cites none.
	Live bool `json:"live,omitempty"`
	// Observations is how many there are: the ids run from o1.
	Observations int     `json:"observations"`
	Proof        []Point `json:"proof"`
	// Rivals are the look-alikes, nearest first.
	Rivals []Rival `json:"rivals"`
	// Context is what earns nothing but is reasonable to cite, such as a sample at rest.
	Context []string `json:"context"`
}

// Point is one thing that the proof must show.
type Point struct {
	ID   string `json:"id"`
	Says string `json:"says"`
	// Kind and Step say where to look.
	Kind evidence.Kind `json:"kind"`
	Step evidence.Step `json:"step"`
	// Request is set for a trial, whose kind and step say nothing.
	Request string `json:"request,omitempty"`
	// Alike are the other observations that show the same.
	Alike []string `json:"alike,omitempty"`
}

// Rival is a cause that any one of some observations rules out.
type Rival struct {
	Cause    string   `json:"cause"`
	Because  string   `json:"because"`
	Evidence []string `json:"evidence"`
}

// solve turns the classifier's proof into a marking scheme.
func solve(id string, p Pick, subject report.Subject) Solution {
	d, all := subject.Run.Diagnosis, subject.Bundle.Observations
	proof := diagnosis.Finding{Summary: d.Summary, Evidence: d.Evidence, RuledOut: d.RuledOut}
	if len(d.Findings) > 0 {
		proof = d.Findings[0]
	}
	s := Solution{ID: id, Profile: p.Profile, Variant: string(p.Variant), Cause: p.Answer(), Hard: p.Hard(), Summary: proof.Summary, Observations: len(all)}
	for _, choice := range Brief(p.Family).Choices {
		s.Choices = append(s.Choices, choice.Cause)
	}

	equal := equivalence{all: all, cause: proof.Cause, trials: d.Trials}
	var used evidence.Observations
	for _, c := range proof.Evidence {
		if o := all.ByID(c.ID); !staged(o) {
			used = append(used, o)
			point := Point{ID: o.ID, Says: c.Says, Kind: o.Kind(), Step: o.Step, Alike: equal.others(o, c.Line)}
			if o.Trial != nil {
				point.Request = o.Trial.Request
			}
			s.Proof = append(s.Proof, point)
		}
	}
	for _, r := range proof.RuledOut {
		rival := Rival{Cause: string(r.Cause), Because: r.Because}
		var alike []string
		for _, id := range r.Evidence {
			if o := all.ByID(id); !staged(o) {
				used = append(used, o)
				rival.Evidence, alike = append(rival.Evidence, id), append(alike, equal.others(o, 0)...)
			}
		}
		if rival.Evidence = distinct(append(rival.Evidence, alike...)); len(rival.Evidence) > 0 {
			s.Rivals = append(s.Rivals, rival)
		}
	}
	s.Context = ids(all.Where(func(o *evidence.Observation) bool {
		return o.Step != evidence.StepStart && o.Step != evidence.StepEnd && (!isTrial(o) || proof.Cause == "") &&
			(staged(o) || slices.ContainsFunc(used, func(u *evidence.Observation) bool { return subjectOf(u) == subjectOf(o) }))
	}))
	return s
}

// staged holds for what the driver did in every case of the family, which proves nothing.
func staged(o *evidence.Observation) bool {
	return o.Settings != nil || o.Plan != nil || o.Event != nil && o.Event.Action != evidence.Killed
}

// subjectOf is what an observation is about: its kind or, for a request, its role.
func subjectOf(o *evidence.Observation) string {
	var role evidence.Role
	if o.HTTP != nil {
		role = o.HTTP.Role
	}
	return cmp.Or(string(role), string(o.Kind()))
}

func ids(observations evidence.Observations) []string {
	all := make([]string, len(observations))
	for i, o := range observations {
		all[i] = o.ID
	}
	return all
}

func distinct(all []string) []string {
	var kept []string
	for _, s := range all {
		if !slices.Contains(kept, s) {
			kept = append(kept, s)
		}
	}
	return kept
}
