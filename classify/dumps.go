package classify

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

const (
	maxSuspects  = 20
	maxCitations = 6
)

// Dumps reads dumps that no probe stands behind, given in time order. They give
// suspects, a finding only where they prove one, and never health.
func Dumps(sources []facts.Source) diagnosis.Analysis { return analyze(sources, nil) }

// ranked is a rule's suspect with its score.
type ranked struct {
	rules.Suspect
	rule  *rules.Rule
	score float64
}

func analyze(sources []facts.Source, sessions evidence.Observations) diagnosis.Analysis {
	a := diagnosis.Analysis{
		Diagnosis: diagnosis.Diagnosis{Verdict: diagnosis.Inconclusive, Findings: []diagnosis.Finding{}, Promises: []diagnosis.Promise{}},
		Suspects:  []diagnosis.Suspect{}, Groups: []diagnosis.Group{}, Notices: []string{},
	}
	if len(sources) == 0 {
		a.Summary, a.Next = "There is no dump to read.", "Save /debug/pprof/goroutine?debug=2 while the trouble lasts."
		return a
	}
	s := facts.OfDumps(sources)
	s.Sessions = sessions
	suspects := rank(s)
	for _, r := range suspects {
		addSuspect(&a, s, r)
	}
	a.Goroutines, a.Truncated, a.Compared, a.Notices = s.Tasks.Count(), s.Truncated, s.Compared(), append(a.Notices, s.Notices...)
	tabulate(&a, s, suspects)
	switch {
	case len(a.Findings) > 0:
		a.Verdict = diagnosis.Fault
	case len(suspects) > 0:
		a.Summary, a.Next = fmt.Sprintf("The stacks suggest %s, and do not prove it.", suspects[0].rule.Cause), next(s, suspects[0].Check)
	default:
		a.Summary, a.Next = "Nothing in these stacks stands out, but stacks alone cannot show health.", next(s, "")
	}
	return a
}

// rank gathers the suspects of every rule, the likeliest first.
func rank(s *facts.Stacks) (all []ranked) {
	const stuck, proved = 20, 200
	for _, rule := range rules.All {
		if rule.Suspect == nil {
			continue
		}
		for _, suspect := range rule.Suspect(s) {
			r := ranked{suspect, rule, float64(suspect.Weight) + 10*math.Log10(float64(max(1, suspect.Waiters.Count())))}
			if s.Stuck(suspect.Waiters...) {
				r.score += stuck
			}
			if suspect.Proof != nil {
				r.score += proved
			}
			all = append(all, r)
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(b.score, a.score) })
	return all[:min(len(all), maxSuspects)]
}

func addSuspect(a *diagnosis.Analysis, s *facts.Stacks, r ranked) {
	tasks := slices.Concat(r.Holders, r.Waiters)
	var cited []diagnosis.Citation
	for _, g := range tasks[:min(len(tasks), maxCitations)] {
		says := fmt.Sprintf("%s %s in %s%s", evidence.Plural(g.Count, "goroutine"), g.Activity, g.Site(), s.Lasting(g))
		cited = append(cited, diagnosis.Citation{ID: s.ID, File: s.File, Line: g.Line, Says: says})
	}
	a.Suspects = append(a.Suspects, diagnosis.Suspect{Cause: r.rule.Cause, Frame: r.At, Count: r.Waiters.Count(), Role: r.Role, Why: r.Why, Evidence: cited})
	if f := r.Proof; f != nil {
		if f.Cite(cited...); s.Unmoved(tasks...) > 0 {
			f.Cite(diagnosis.Citation{ID: s.Previous.ID, File: s.Previous.File, Line: s.Previous.Line, Says: "the same goroutines were already waiting there, with the same arguments"})
		}
		f.Repair, f.Location = cmp.Or(f.Repair, r.rule.Repair), &r.At
		a.Findings = append(a.Findings, *f)
	}
}

// tabulate accounts for every task: those of each suspect, then the rest, and what is set aside.
func tabulate(a *diagnosis.Analysis, s *facts.Stacks, suspects []ranked) {
	listed := map[*stacks.Group]bool{}
	list := func(tasks stacks.Tasks, role diagnosis.Role) {
		type line struct {
			stacks.Frame
			stacks.Activity
		}
		tasks = tasks.Where(func(g *stacks.Group) bool { return !listed[g] })
		for _, same := range stacks.Partition(tasks, func(g *stacks.Group) line { listed[g] = true; return line{g.Site(), g.Activity} }) {
			g := diagnosis.Group{Frame: same[0].Site(), Activity: same[0].Activity, Count: same.Count(), Role: role, Minutes: same.Minutes(), Unmoved: s.Unmoved(same...)}
			if g.Grew, _ = s.Growth(same...); same[0].Is(stacks.WatchesTransaction) {
				g.Activity = "watching an open transaction or rows"
			}
			a.Groups = append(a.Groups, g)
		}
	}
	for _, r := range suspects {
		if list(r.Holders, diagnosis.Holder); r.Role == diagnosis.Leaked {
			list(r.Waiters, diagnosis.Leaked)
		}
		list(r.Waiters, diagnosis.Waiter)
	}
	var rest stacks.Tasks
	for _, g := range s.Tasks {
		switch _, gain := s.Growth(g); {
		case listed[g]:
		case g.Activity == stacks.Housekeeping:
			a.SetAside.Housekeeping += g.Count
		case facts.Idle(g) && gain == 0:
			a.SetAside.Idle += g.Count
		default:
			rest = append(rest, g)
		}
	}
	ofSuspects := len(a.Groups)
	list(rest, "")
	slices.SortStableFunc(a.Groups[ofSuspects:], func(a, b diagnosis.Group) int { return b.Count - a.Count })
}

// next says what to collect to settle the first suspect, which has the check.
func next(s *facts.Stacks, check string) string {
	var step string
	switch {
	case s.Tasks.Count() == 1:
		step = "Get every goroutine: set GOTRACEBACK=all, or save /debug/pprof/goroutine?debug=2."
	case s.Truncated:
		step = "Get a whole dump: /debug/pprof/goroutine?debug=1 is far shorter, and is never cut at 64 MB."
	case !s.Numbered():
		step = "Save /debug/pprof/goroutine?debug=2 twice, a minute apart: it shows wait states and who never moved."
	case s.Crash != "":
		step = "This process has ended. Next time, save /debug/pprof/goroutine?debug=2 twice, a minute apart, before stopping it."
	case s.Previous == nil:
		step = "Take a second dump of the same process a minute later, and classify both."
	case check == "":
		step = "Run diaglab capture while the trouble lasts: it adds CPU time, descriptors and database sessions."
	}
	return strings.TrimSpace(step + " " + check)
}
