package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// Suspect is a cause's pattern in a dump, with the tasks behind it.
type Suspect struct {
	// At is the code to read first, and Role the part that it plays.
	At               stacks.Frame
	Role             diagnosis.Role
	Holders, Waiters stacks.Tasks
	Why              string
	Weight           Weight
	// Check is what, beside another dump, would settle the matter.
	Check string
	// Proof is set where the dumps leave no other explanation.
	Proof *Finding
}

// MaxSuspects is how many are reported.
const MaxSuspects = 20

// Weight says how specific a pattern is.
type Weight float64

// In the ranking, a tenfold count adds 10 to these.
const (
	specific Weight = 120
	strong   Weight = 85
	likely   Weight = 65
	possible Weight = 45
	broad    Weight = 15
)

// weightOf has the odds at which a holder is worth naming.
var weightOf = map[facts.Odds]Weight{facts.Possible: possible, facts.Likely: likely, facts.Convincing: strong}

// How many alike make a pattern: several where there is some other sign, many where there is none.
const (
	several = 3
	many    = 5
)

const (
	checkGrowth   = "A leak grows with each request and stays when the traffic stops."
	checkSessions = `Look in pg_stat_activity for sessions that are "idle in transaction", and at their last statements.`
)

var starved = symptoms(promises.HealthLate, promises.HealthGone, promises.RequestsStuck)

// proveSuspect makes a Prove that tries the rule's suspects in each dump of the starve probe, the latest first.
func proveSuspect(prove func(*Pass, *facts.View, Suspect) *Finding) func(*Pass) *Finding {
	return func(p *Pass) *Finding {
		for _, v := range p.Starve.Views {
			for _, s := range p.Rule.Suspect(v.Stacks) {
				if f := prove(p, v, s); f != nil {
					return f
				}
			}
		}
		return nil
	}
}

// inCall names the library call that a group waits in and the code that it runs under, in words that follow a verb.
func inCall(g *stacks.Group) (words string) {
	if call := g.Call(); call != nil {
		words = " in " + call.Qualified()
	}
	if caller := g.Caller(); caller != nil {
		words += ", under " + caller.Name()
	}
	return words
}

func requests(t stacks.Tasks) string { return evidence.Plural(t.Count(), "request") }
