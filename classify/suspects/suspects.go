// Package suspects reads goroutine dumps from an incident, with no probe
// behind them, and says where to look first.
package suspects

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// Input is one dump. ID and File go into citations.
type Input struct {
	ID, File string
	Dump     *stacks.Dump
}

// Suspect is a cause that the stacks suggest, and the code to read first.
type Suspect struct {
	Cause    diagnosis.Cause `json:"cause"`
	Function string          `json:"function"`
	// Count is the number of goroutines that the cause would be holding up.
	Count int    `json:"count"`
	File  string `json:"file"`
	Line  int    `json:"line"`
	// Role is the part that Function plays.
	Role     Role                 `json:"role"`
	Why      string               `json:"why"`
	Evidence []diagnosis.Citation `json:"evidence"`
}

// Role is the part that some goroutines play in a suspected cause.
type Role string

// The roles. A holder has what the waiters wait for.
const (
	Holder Role = "holder"
	Waiter Role = "waiter"
	Leaked Role = "leaked"
)

// Analysis is what some dumps show. Its verdict is never healthy.
type Analysis struct {
	diagnosis.Diagnosis
	// Goroutines counts those of the last dump.
	Goroutines int `json:"goroutines"`
	// Suspects is never nil, and has the likeliest first.
	Suspects []Suspect `json:"suspects"`
	// Groups has the goroutines that are not set aside: those of each suspect
	// in turn, holders first, and then the rest.
	Groups   []Group  `json:"groups"`
	SetAside SetAside `json:"set_aside"`
	// Compared is the number of dumps that were compared, the last included.
	Compared int `json:"compared"`
	// Truncated is set when the last dump is cut off.
	Truncated bool `json:"truncated"`
	// Notices say what limits the reading.
	Notices []string `json:"notices"`
}

// Analyze reads dumps, given in time order. The last is the one that is
// judged; earlier ones of the same process show what grew and what stayed.
func Analyze(inputs []Input) Analysis {
	a := Analysis{
		Diagnosis: diagnosis.Diagnosis{Verdict: diagnosis.Inconclusive, Findings: []diagnosis.Finding{}},
		Suspects:  []Suspect{}, Groups: []Group{}, Notices: []string{},
	}
	inputs = slices.DeleteFunc(slices.Clone(inputs), func(in Input) bool { return in.Dump == nil })
	if len(inputs) == 0 {
		a.Summary, a.Next = "There is no dump to read.", "Save /debug/pprof/goroutine?debug=2 while the trouble lasts."
		return a
	}
	s := newScene(inputs)
	var leads []lead
	for _, rule := range rules {
		found := rule(s)
		for _, l := range found {
			for _, m := range slices.Concat(l.holders, l.waiters) {
				m.explained = true
			}
		}
		leads = append(leads, found...)
	}
	slices.SortStableFunc(leads, func(a, b lead) int { return cmp.Compare(b.score(), a.score()) })
	leads = leads[:min(len(leads), maxSuspects)]

	for _, l := range leads {
		a.add(s, l)
	}
	a.Goroutines, a.Truncated, a.Compared = s.Dump.Tasks.Count(), s.Dump.Truncated, s.compared
	a.Notices = append(a.Notices, s.notices...)
	a.Groups, a.SetAside = tabulate(s, leads)
	if a.Verdict != diagnosis.Fault {
		a.Summary, a.Next = summary(leads), next(s, leads)
	}
	return a
}

const maxSuspects = 20

// rules run in order, and each leaves alone what an earlier one has explained.
var rules = []func(*scene) []lead{
	allAsleep, locks, pools, drain, executors,
	openTransactions, producers, bodies, parkedHandlers, stalledHandlers, growth,
}

// lead is a suspect with the goroutines behind it.
type lead struct {
	cause            diagnosis.Cause
	role             Role
	at               stacks.Frame
	holders, waiters []*member
	why              string
	// weight says how specific the pattern is.
	weight float64
	// check is what, beside another dump, would settle the matter.
	check string
	// proof is set where the stacks leave no other explanation.
	proof *proof
}

type proof struct {
	summary  string
	ruledOut []diagnosis.Rival
	repair   string // where the cause's own does not fit
}

// The weights of patterns. A tenfold count adds 10, and lasting adds 20.
const (
	certain  = 200
	specific = 120
	strong   = 85
	likely   = 65
	possible = 45
	broad    = 15
)

func (l lead) score() float64 {
	score := l.weight + 10*math.Log10(float64(max(1, count(l.waiters))))
	if slices.ContainsFunc(l.waiters, (*member).stuck) {
		score += 20
	}
	if l.proof != nil {
		score += certain
	}
	return score
}

const maxCitations = 6

func (a *Analysis) add(s *scene, l lead) {
	cited := slices.Concat(l.holders, l.waiters)
	evidence := make([]diagnosis.Citation, min(len(cited), maxCitations))
	for i := range evidence {
		m := cited[i]
		says := fmt.Sprintf("%s %s in %s%s", goroutines(m.Count), m.activity, m.site, lasting([]*member{m}))
		evidence[i] = diagnosis.Citation{ID: s.ID, File: s.File, Line: m.Line, Says: printable(says)}
	}
	a.Suspects = append(a.Suspects, Suspect{
		Cause: l.cause, Function: l.at.Func, File: l.at.File, Line: l.at.Line,
		Count: count(l.waiters), Role: l.role, Why: printable(l.why), Evidence: evidence,
	})
	if l.proof == nil {
		return
	}
	if s.previous != nil && slices.ContainsFunc(cited, func(m *member) bool { return m.unmoved > 0 }) {
		evidence = append(slices.Clip(evidence), diagnosis.Citation{
			ID: s.previous.ID, File: s.previous.File, Line: s.previous.Dump.Line,
			Says: "the same goroutines were already waiting there, with the same arguments",
		})
	}
	a.Verdict = diagnosis.Fault
	a.Findings = append(a.Findings, diagnosis.Finding{
		Cause: l.cause, Summary: printable(l.proof.summary), Evidence: evidence, RuledOut: l.proof.ruledOut,
		Repair:   cmp.Or(l.proof.repair, l.cause.Repair()),
		Location: &stacks.Frame{Func: printable(l.at.Func), File: printable(l.at.File), Line: l.at.Line},
	})
}

func summary(leads []lead) string {
	if len(leads) == 0 {
		return "Nothing in these stacks stands out, but stacks alone cannot show health."
	}
	return fmt.Sprintf("The stacks suggest %s, and do not prove it.", leads[0].cause)
}

// next says what to collect to settle the first suspect.
func next(s *scene, leads []lead) string {
	var step string
	switch {
	case s.Dump.Tasks.Count() == 1:
		step = "Get every goroutine: set GOTRACEBACK=all, or save /debug/pprof/goroutine?debug=2."
	case s.Dump.Truncated:
		step = "Get a whole dump: /debug/pprof/goroutine?debug=1 is far shorter, and is never cut at 64 MB."
	case !s.numbered:
		step = "Save /debug/pprof/goroutine?debug=2 twice, a minute apart: it shows wait states and who never moved."
	case s.Dump.Crash != "":
		step = "This process has ended. Next time, save /debug/pprof/goroutine?debug=2 twice, a minute apart, before stopping it."
	case s.previous == nil:
		step = "Take a second dump of the same process a minute later, and classify both."
	case len(leads) == 0 || leads[0].check == "":
		step = "Run diaglab capture while the trouble lasts: it adds CPU time, descriptors and database sessions."
	default:
		return leads[0].check
	}
	if len(leads) > 0 && leads[0].check != "" {
		step += " " + leads[0].check
	}
	return step
}
