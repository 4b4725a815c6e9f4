package classify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
)

// alike is the flaws with one cause in one request, the simplest first.
type alike struct {
	cause   diagnosis.Cause
	request string
	flaws   []*promises.Flaw
}

// groupFlaws has the rules narrow each flaw's cause.
func groupFlaws(s *facts.Search, all []*rules.Rule) (groups []*alike) {
	for _, o := range s.Outcomes {
		if !o.Struck || len(o.References) == 0 {
			continue
		}
		for _, flaw := range promises.Flaws(o) {
			narrow(flaw, all)
			request := cmp.Or(flaw.Blamed, listedFirst(s, o))
			i := slices.IndexFunc(groups, func(g *alike) bool { return g.cause == flaw.Cause && g.request == request })
			if i < 0 {
				i, groups = len(groups), append(groups, &alike{cause: flaw.Cause, request: request})
			}
			groups[i].flaws = append(groups[i].flaws, flaw)
		}
	}
	for _, g := range groups {
		slices.SortStableFunc(g.flaws, func(a, b *promises.Flaw) int { return complexity(a) - complexity(b) })
	}
	return groups
}

func narrow(flaw *promises.Flaw, all []*rules.Rule) {
	for _, rule := range all {
		if rule.Narrows == nil {
			continue
		}
		if because := rule.Narrows(flaw); because != "" {
			flaw.Cause, flaw.Says = rule.Cause, flaw.Says+" "+because
			return
		}
	}
}

// listedFirst is the request that a fault belongs to, unless a rule can tell better.
func listedFirst(s *facts.Search, o *facts.Outcome) string {
	return s.Plans.Where(func(p *evidence.Observation) bool { return p.Plan.Request == o.Request || p.Plan.Request == o.Other }).First().Plan.Request
}

// complexity orders flaws by how easily they are understood and shown again.
func complexity(f *promises.Flaw) int {
	n, at := 2*slices.Index(evidence.SweepFaults, f.Fault), f.StruckPoint()
	for weight, holds := range []bool{at != nil && at.Begins, f.Other != f.Request, f.Fault == evidence.BothRead, f.Blamed != "" && f.Blamed != f.Request} {
		if holds {
			n += 1 << weight
		}
	}
	// A lost effect is at its worst where the client is told that all is well.
	if f.Symptom == promises.EffectMissing && !f.Failure.Acknowledged {
		n += 2 * len(evidence.SweepFaults)
	}
	// One that has already been given its time is the likeliest to be confirmed.
	if f.Run.Step != evidence.StepFresh {
		n += 100
	}
	return n
}

// proof is the simplest flaw that a fresh process and database have shown, or nil.
func (g *alike) proof() *promises.Flaw {
	if i := slices.IndexFunc(g.flaws, func(f *promises.Flaw) bool { return f.Fresh }); i >= 0 {
		return g.flaws[i]
	}
	return nil
}

// Suspects lists, for each fault that a sweep or a race has shown only in place, the trials that showed it.
func Suspects(sofar evidence.Observations) (suspects [][]evidence.Script) {
	s, _ := facts.ReadSearch(sofar)
	if s == nil {
		return nil
	}
	for _, g := range groupFlaws(s, rules.All) {
		var scripts []evidence.Script
		for _, f := range g.flaws {
			script := f.Script
			// What has run out may have taken many failures. Those of calls would only trip a breaker.
			if at := f.StruckPoint(); f.Symptom == promises.NeverRecovers && at != nil && !at.Call {
				script.Times = evidence.PoolSize
			}
			scripts = append(scripts, script)
		}
		if g.proof() == nil {
			suspects = append(suspects, scripts)
		}
	}
	return suspects
}

// readTrials turns the confirmed flaws into breaches, and says what became of each trial.
func (j *judgement) readTrials(all []*rules.Rule) {
	s, causes := j.facts.Search, map[*facts.Outcome][]diagnosis.Cause{}
	j.fromTrials, j.doubt = map[string][]*promises.Breach{}, cmp.Or(j.doubt, doubtOfPlans(s))
	for _, g := range groupFlaws(s, all) {
		proof := g.proof()
		if proof != nil {
			j.fromTrials[proof.Promise] = append(j.fromTrials[proof.Promise], &promises.Breach{Finding: g.finding(s, proof)})
		}
		for _, f := range g.flaws {
			if causes[f.Outcome] = append(causes[f.Outcome], g.cause); proof == nil {
				j.doubt = cmp.Or(j.doubt, facts.Doubtful("Run diaglab check --trial "+f.ID()+".", "A trial went wrong in place, and no fresh process has shown the same (%s).", f.Run.Describe()))
			}
		}
	}
	var missed int
	for _, o := range s.Outcomes {
		t := diagnosis.Trial{ID: o.ID(), Script: o.Script, Observation: o.Run.ID, Run: o.Trial, Status: diagnosis.Kept, Causes: causes[o]}
		switch {
		case len(t.Causes) > 0:
			t.Status = diagnosis.Broken
		case !o.Struck:
			t.Status, missed = diagnosis.Untested, missed+1
		case len(o.References) == 0:
			t.Status = diagnosis.Untested
			j.doubt = cmp.Or(j.doubt, facts.Doubtful("Have the request differ by ${KEY}, if the service remembers it outside PostgreSQL.",
				"The trial %s has no clean run to be compared with.", o.ID()))
		case o.MayShowError():
			t.Status = diagnosis.Untested
			j.doubt = cmp.Or(j.doubt, facts.Doubtful("See whether the next page tells of the failure. If it does, have the redirect say so too, as with ?error=1.",
				"A form stored nothing, and got the redirect of a success (%s).", o.Run.Describe()))
		case o.Retry != nil && o.Retry.Last.Status == 429:
			t.Status = diagnosis.Untested
			j.doubt = cmp.Or(j.doubt, facts.Doubtful("Lift any rate limit for the check.", "A retry was turned away (%s).", o.Run.Describe()))
		}
		j.Trials = append(j.Trials, t)
	}
	if 4*missed > len(s.Outcomes) {
		j.doubt = cmp.Or(j.doubt, facts.Doubtful("Lift any rate limit for the check, and have each request do the same every time.",
			"Of %s, %d did not reach their points.", evidence.Plural(len(s.Outcomes), "trial"), missed))
	}
	j.Coverage = coverage(s, missed)
}

func doubtOfPlans(s *facts.Search) *facts.Doubt {
	var unfit []string
	for _, o := range s.Plans {
		if !o.Plan.Reply.OK() || o.Plan.Unfit != "" {
			unfit = append(unfit, o.Describe())
		}
	}
	switch {
	case len(unfit) > 0:
		return facts.Doubtful("Mend each such request, or take it out. Each starts from what before leaves.", "Not tried: %s.", strings.Join(unfit, "; "))
	case len(s.Outcomes) < s.Planned:
		return facts.Lacking("some of its trials")
	case !slices.ContainsFunc(s.Plans, func(o *evidence.Observation) bool { return len(o.Plan.Points) > 0 }):
		return facts.Doubtful("Have the service take its database from ${DATABASE_URL}, and call ${UPSTREAM_URL}.", "No request reached the database or the stub.")
	}
	return nil
}

func coverage(s *facts.Search, missed int) string {
	tried := map[string]bool{}
	for _, o := range s.Outcomes {
		tried[o.Request], tried[cmp.Or(o.Other, o.Request)] = true, true
	}
	text := fmt.Sprintf("%s of %s.", evidence.Plural(len(s.Outcomes), "trial"), evidence.Plural(len(tried), "request"))
	if len(tried) == 0 {
		text = "There was no trial to make."
	}
	if missed > 0 {
		text += fmt.Sprintf(" In %d the point never came.", missed)
	}
	if failed := s.Where(failsInOverlap); len(failed) > 0 {
		text += fmt.Sprintf(" In %d, such as %s, a request got a 5xx and stored nothing, which counts as a refusal.", len(failed), failed.First().Trial.ID())
	}
	for _, o := range s.Plans {
		if o.Plan.Idle && o.Plan.Unfit == "" {
			text += fmt.Sprintf(" The request %s changes nothing.", o.Plan.Request)
		}
		if left := o.Plan.LeftOut; len(left) > 0 {
			text += fmt.Sprintf(" Left out of %s: %s.", o.Plan.Request, strings.Join(left, "; "))
		}
	}
	if ignored := s.Plans[0].Plan.Ignored; len(ignored) > 0 {
		text += " Taken for bookkeeping: " + strings.Join(ignored, ", ") + "."
	}
	return text
}

func failsInOverlap(o *facts.Outcome) bool {
	return o.Overlap != nil && len(promises.Flaws(o)) == 0 && slices.ContainsFunc(o.Replies, func(e evidence.Exchange) bool { return e.Status >= 500 })
}

func (g *alike) finding(s *facts.Search, proof *promises.Flaw) *diagnosis.Finding {
	f := diagnosis.Found(g.cause, "%s %s", proof.Sentence(), proof.Says)
	f.Request, f.Trial, f.Others = g.request, proof.ID(), len(g.flaws)-1
	f.Hence(len(proof.Differences) > 0, "The difference is in %s.", strings.Join(proof.Differences, ", "))
	var elsewhere []string
	for _, other := range g.flaws {
		elsewhere = append(elsewhere, slices.DeleteFunc(slices.Clone(other.Differences), func(place string) bool { return slices.Contains(proof.Differences, place) })...)
	}
	slices.Sort(elsewhere)
	f.Hence(len(elsewhere) > 0, "Other trials also differ in %s.", strings.Join(slices.Compact(elsewhere), ", "))
	if slices.Contains([]promises.Symptom{promises.PartStored, promises.WriteLost, promises.EffectMissing, promises.RetryStored}, proof.Symptom) && mayBeIgnored(s, proof) {
		f.Ignore = proof.Differences
	}
	if at := cmp.Or(proof.At, proof.StruckPoint()); at != nil {
		f.Location = at.Where
	}
	return f.From(proof.Run).From(proof.References...).Not(proof.Rival.Cause, proof.Rival.Because, proof.Run)
}

// mayBeIgnored reports whether every request would still have work of its own with the flaw's differences ignored.
func mayBeIgnored(s *facts.Search, f *promises.Flaw) bool {
	keepsSome := func(state evidence.State) bool {
		return slices.ContainsFunc(state, func(c evidence.Change) bool { return !slices.Contains(f.Differences, c.Table) })
	}
	return keepsSome(f.Failure.Last) && !slices.ContainsFunc(s.Outcomes, func(o *facts.Outcome) bool {
		return o.Failure != nil && len(o.Failure.Once) > 0 && !keepsSome(o.Failure.Once)
	})
}
