package classify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

const maxCitations = 6

// Dumps reads dumps that no probe stands behind, given in time order. They give
// suspects, a finding only where they prove one, and never health.
func Dumps(sources []facts.Source) diagnosis.Analysis {
	return analyze(sources, nil, "Run diaglab capture while the trouble lasts: it adds CPU time, descriptors and database sessions.")
}

// analyze advises lastResort where neither a better dump nor a suspect's check is left to try.
func analyze(sources []facts.Source, sessions evidence.Observations, lastResort string) diagnosis.Analysis {
	a := diagnosis.Analysis{
		Diagnosis: diagnosis.Diagnosis{Verdict: diagnosis.Inconclusive, Findings: []diagnosis.Finding{}, Promises: []diagnosis.Promise{}},
		Suspects:  []diagnosis.Suspect{}, Groups: []diagnosis.Group{}, Notices: []string{},
	}
	if len(sources) == 0 {
		a.Summary, a.Next = "There is no dump to read.", "Take one while the trouble lasts."
		return a
	}
	s := facts.OfDumps(sources)
	s.Sessions = sessions
	suspects := suspectsOf(s)
	for _, r := range suspects {
		addSuspect(&a, r)
	}
	if a.Runtime, a.Tasks, a.Totals = s.Tasks.Runtime(), s.Tasks.Count(), s.Totals(); a.Runtime == stacks.Go {
		a.Goroutines = a.Tasks
	}
	a.Truncated, a.Compared, a.Notices = s.Truncated, s.Compared(), append(a.Notices, s.Notices...)
	tabulate(&a, s, suspects)
	switch {
	case len(a.Findings) > 0:
		a.Verdict = diagnosis.Fault
	case len(suspects) > 0:
		a.Summary, a.Next = fmt.Sprintf("The stacks suggest %s, and do not prove it.", suspects[0].rule.Cause), next(s, suspects[0].Check, lastResort)
	default:
		a.Summary, a.Next = "Nothing in these stacks stands out, but stacks alone cannot show health.", next(s, "", lastResort)
	}
	return a
}

func addSuspect(a *diagnosis.Analysis, r ranked) {
	s, tasks := r.stacks, r.tasks()
	var cited []diagnosis.Citation
	for _, g := range tasks[:min(len(tasks), maxCitations)] {
		says := fmt.Sprintf("%s %s in %s%s", evidence.Counted(stacks.Tasks{g}), g.Doing(), g.Site(), s.Lasting(g))
		cited = append(cited, diagnosis.Citation{ID: s.ID, File: s.File, Line: g.Line, Says: says})
	}
	a.Suspects = append(a.Suspects, diagnosis.Suspect{Cause: r.rule.Cause, Frame: r.At, Count: r.Waiters.Count(), Role: r.Role, Why: r.Why, Evidence: cited})
	if f := r.Proof; f != nil {
		if f.Cite(cited...); s.Unmoved(tasks...) > 0 {
			f.Cite(diagnosis.Citation{ID: s.Previous.ID, File: s.Previous.File, Line: s.Previous.Line, Says: "the same tasks were already waiting there, in the very same calls"})
		}
		f.Repair, f.Location = cmp.Or(f.Repair, r.rule.Repair), &r.At
		a.Findings = append(a.Findings, *f)
	}
}

// tabulate accounts for every task: those of each suspect, and then the rest by rank.
func tabulate(a *diagnosis.Analysis, s *facts.Stacks, suspects []ranked) {
	listed := map[*stacks.Group]bool{}
	unlisted := func(g *stacks.Group) bool { return !listed[g] }
	a.Groups = slices.Grow(a.Groups, len(s.Crowds))
	list := func(tasks stacks.Tasks, role diagnosis.Role) {
		for _, same := range tasks.Distinct().Where(unlisted).ByLine() {
			a.Groups = append(a.Groups, group(s, same, role))
			maps.Copy(listed, same.Set())
		}
	}
	for _, r := range suspects {
		if r.stacks != s {
			continue
		}
		if list(r.Holders, diagnosis.Holder); r.Role == diagnosis.Leaked {
			list(r.Waiters, diagnosis.Leaked)
		}
		list(r.Waiters, diagnosis.Waiter)
	}
	for _, c := range s.Crowds {
		rest := c.Where(unlisted)
		if len(rest) == 0 {
			continue
		}
		g := group(s, rest, "")
		if rest[0].Activity == stacks.Housekeeping {
			g.SetAside, a.SetAside.Housekeeping = "housekeeping", a.SetAside.Housekeeping+g.Count
		} else if len(rest.Where(facts.Idle)) == len(rest) && g.Grew == nil {
			g.SetAside, a.SetAside.Idle = "idle", a.SetAside.Idle+g.Count
		}
		a.Groups = append(a.Groups, g)
	}
}

func group(s *facts.Stacks, same stacks.Tasks, role diagnosis.Role) diagnosis.Group {
	first := same[0]
	g := diagnosis.Group{
		Frame: first.Site(), Activity: first.Doing(), Count: same.Count(), Call: first.Call(), Caller: first.Caller(), TaskName: first.Name,
		Role: role, Minutes: same.Minutes(), Unmoved: s.Unmoved(same...), Tasks: same,
	}
	if g.Grew, _ = s.Growth(same...); first.Is(stacks.WatchesTransaction) {
		g.Activity = "watching an open transaction or rows"
	}
	if g.Func == "" {
		g.Func = "(no stack)"
	}
	if first.CreatedBy.Func != "" {
		g.CreatedBy = &first.CreatedBy
	}
	return g
}

// next says what to collect to settle the first suspect, which has the check.
func next(s *facts.Stacks, check, lastResort string) string {
	var step string
	switch runtime := s.Tasks.Runtime(); {
	case runtime != stacks.Go && s.Truncated:
		step = "Get a whole dump."
	case runtime == stacks.JVM && !s.NamesHolders && len(s.Tasks.Doing(stacks.Locking)) > 0:
		step = "Take the next dump with jstack -l, which names the holder of every lock."
	case runtime == stacks.Go && s.Tasks.Count() == 1:
		step = "Get every goroutine: set GOTRACEBACK=all, or save /debug/pprof/goroutine?debug=2."
	case runtime == stacks.Go && s.Truncated:
		step = "Get a whole dump: /debug/pprof/goroutine?debug=1 is far shorter, and is never cut at 64 MB."
	case runtime == stacks.Go && !s.Numbered():
		step = "Save /debug/pprof/goroutine?debug=2 twice, a minute apart: it shows wait states and who never moved."
	case runtime == stacks.Go && s.Crash != "":
		step = "This process has ended. Next time, save /debug/pprof/goroutine?debug=2 twice, a minute apart, before stopping it."
	case s.Previous == nil:
		step = "Take a second dump of the same process a minute later, and classify both."
	case runtime == stacks.Go && check == "":
		step = lastResort
	}
	return strings.TrimSpace(step + " " + check)
}
