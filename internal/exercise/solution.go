package exercise

import (
	"cmp"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/report"
)

// Solution is a case's answer and how to mark it. It needs neither the bundle
// nor the classifier, so a key grades alike in every release.
type Solution struct {
	ID      string `json:"id"`
	Profile string `json:"profile"`
	Variant string `json:"variant"`
	// Also is the profile of a second fault, and Herring says what only looked like one.
	Also    string `json:"also,omitempty"`
	Herring string `json:"herring,omitempty"`
	// Cause is the right one of Choices, or two with a comma between them.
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
	// Unrelated are the causes that the evidence rules out too, though no proof needs that.
	Unrelated []Rival `json:"unrelated,omitempty"`
	// Context is what earns nothing but is reasonable to cite. Baselines do not even count as citations.
	Context   []string `json:"context"`
	Baselines []string `json:"baselines,omitempty"`
}

// Point is one thing that the proof must show.
type Point struct {
	// Of is the cause that it proves. Format 1 has only one, and leaves it out.
	Of   string `json:"of,omitempty"`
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
	// Of is the cause whose rival it is, as in a Point.
	Of       string   `json:"of,omitempty"`
	Cause    string   `json:"cause"`
	Because  string   `json:"because"`
	Evidence []string `json:"evidence"`
}

// Causes lists the right choices: one, or in a hard case perhaps two.
func (s Solution) Causes() []string { return strings.Split(s.Cause, ", ") }

// about is the part of the solution that concerns one of its causes.
func (s Solution) about(cause string) Solution {
	s.Cause = cause
	s.Proof = slices.DeleteFunc(slices.Clone(s.Proof), func(p Point) bool { return cmp.Or(p.Of, cause) != cause })
	s.Rivals = slices.DeleteFunc(slices.Clone(s.Rivals), func(r Rival) bool { return cmp.Or(r.Of, cause) != cause })
	return s
}

// solver turns the classifier's proofs into a marking scheme.
type solver struct {
	Solution
	facts  *facts.Facts
	trials []diagnosis.Trial
	// circumstances earn nothing, and cited is all that the classifier's proofs name.
	circumstances, cited evidence.Observations
}

func solve(id string, p Pick, subject report.Subject) Solution {
	d, all := subject.Run.Diagnosis, subject.Bundle.Observations
	s := solver{facts: facts.Of(subject.Bundle), trials: d.Trials, Solution: Solution{
		ID: id, Profile: p.Profile, Variant: string(p.Variant), Cause: p.Answer(), Hard: p.Hard(), Herring: p.Herring.Describe(), Observations: len(all),
	}}
	if len(s.Causes()) > 1 {
		s.Also = p.Also.Profile
	}
	for _, choice := range p.Brief().Choices {
		s.Choices = append(s.Choices, choice.Cause)
	}
	s.circumstances, s.Baselines = s.facts.Circumstances(), ids(s.facts.Baselines())
	for _, cause := range s.Causes() {
		proof := diagnosis.Finding{Summary: d.Summary, Evidence: d.Evidence, RuledOut: d.RuledOut}
		if i := slices.IndexFunc(d.Findings, func(f diagnosis.Finding) bool { return string(f.Cause) == cause }); i >= 0 {
			proof = d.Findings[i]
		}
		s.Summary = strings.TrimSpace(s.Summary + " " + proof.Summary)
		s.addProof(cause, proof)
		s.addRivals(cause, proof)
	}
	s.Context = ids(all.Where(s.isContext))
	return s.Solution
}

// addProof makes one point of all that an observation is cited for.
func (s *solver) addProof(cause string, proof diagnosis.Finding) {
	for _, c := range proof.Evidence {
		o := s.facts.Observations.ByID(c.ID)
		if s.cited = append(s.cited, o); slices.Contains(s.circumstances, o) {
			continue
		}
		if i := slices.IndexFunc(s.Proof, func(p Point) bool { return p.ID == c.ID && p.Of == cause }); i >= 0 {
			s.Proof[i].Says += "; " + c.Says
			continue
		}
		point := Point{Of: cause, ID: o.ID, Says: c.Says, Kind: o.Kind(), Step: o.Step, Alike: s.witnesses(proof.Cause, o, c.Line)}
		if o.Trial != nil {
			point.Request = o.Trial.Request
		}
		s.Proof = append(s.Proof, point)
	}
}

func (s *solver) addRivals(cause string, proof diagnosis.Finding) {
	for _, r := range proof.RuledOut {
		var named, alike []string
		for _, id := range r.Evidence {
			o := s.facts.Observations.ByID(id)
			if s.cited = append(s.cited, o); !slices.Contains(s.circumstances, o) {
				named, alike = append(named, id), append(alike, s.witnesses(proof.Cause, o, 0)...)
			}
		}
		switch rival := (Rival{cause, string(r.Cause), r.Because, distinct(append(named, alike...))}); {
		case len(named) == 0, slices.Contains(s.Causes(), rival.Cause):
		case r.Unrelated:
			s.Unrelated = append(s.Unrelated, rival)
		default:
			s.Rivals = append(s.Rivals, rival)
		}
	}
}

// witnesses asks the facts, except of a trial that went wrong: only the rules know which others have its cause.
func (s *solver) witnesses(cause diagnosis.Cause, cited *evidence.Observation, line int) (others []string) {
	if cited.Trial == nil || cause == "" {
		return ids(s.facts.Witnesses(cited, line))
	}
	for _, t := range s.trials {
		if t.Observation != cited.ID && slices.Contains(t.Causes, cause) {
			others = append(others, t.Observation)
		}
	}
	return others
}

// isContext holds for the first checks, for the circumstances, and for more of what the classifier looked at.
func (s *solver) isContext(o *evidence.Observation) bool {
	switch {
	case o.Step == evidence.StepStart:
		return o.HTTP != nil
	case o.Step == evidence.StepEnd, isTrial(o) && s.Cause != Healthy:
		return false
	}
	return slices.Contains(s.circumstances, o) || slices.ContainsFunc(s.cited, func(c *evidence.Observation) bool { return subjectOf(c) == subjectOf(o) })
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
