package rules

import (
	"fmt"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// ProducerLeftBlocked shows as tasks that are blocked on a send which nobody takes.
const ProducerLeftBlocked diagnosis.Cause = "producer-left-blocked"

var producerLeftBlocked = &Rule{
	Cause:    ProducerLeftBlocked,
	Doc:      "The handler returns, and the task feeding it is stuck.",
	Repair:   "Make every send select on the request's context too.",
	Explains: symptoms(promises.KeptProducers),
	Suspect:  suspectProducers,
	Prove: func(p *Pass) *Finding {
		u := p.Usage
		return p.found("A %s leaves a %s blocked on a send that nobody will receive: %s so far.", u.Unit, u.Producers.Tasks.Runtime().Noun(), u.Producers).
			ShowingEach(u.Producers.Last, u.Producers.Groups).
			Not(DisconnectNotNoticed, "the handlers have returned and their sockets are closed", u.Handlers.Last.If(u.Handlers.Flat()), u.Sockets.Last.If(u.Sockets.Flat())).
			Hence(len(u.Producers.Tasks.Lacking(stacks.ReadsBody)) == 0 && p.ties(promises.KeptBodies) && p.ties(promises.KeptSockets), "They are copying from %s.", u.Bodies)
	},
	Absent: Absence{evidence.Cancel, "no task is left behind", func(p *Pass) shown { return shown{p.Usage.Final().Stacks} }},
}

func suspectProducers(s *facts.Stacks) (suspects []Suspect) {
	// While somebody nearby is at work, blocked senders are back-pressure.
	consuming := map[string]bool{}
	for _, g := range s.Tasks.AtWork().Where(facts.Busy).Lacking(stacks.Main) {
		for _, f := range g.Frames {
			consuming[f.Package()] = true
		}
	}
	for _, same := range facts.Producers(s.Unexplained).BySite() {
		suspect := Suspect{At: same[0].Site(), Role: diagnosis.Leaked, Waiters: same, Weight: likely, Check: checkGrowth}
		suspect.Why = fmt.Sprintf("Nobody takes what %s would send%s", evidence.Counted(same), s.Lasting(same...))
		_, gain := s.Growth(same...)
		switch n, orphans, backPressure := same.Count(), s.Orphans(same), consuming[suspect.At.Package()]; {
		case same[0].Is(stacks.Leaked):
			suspect.Proof = diagnosis.Found(ProducerLeftBlocked, "The garbage collector found that nobody can reach the channel that blocks %s.", evidence.Counted(same))
		case orphans >= several || orphans > 0 && (s.Stuck(same...) || orphans > 1 && !backPressure):
			suspect.Why += fmt.Sprintf("; for %d, the task or request that started them has ended", orphans)
		case same.Minutes() > 0 && n > 1, gain >= several, n >= many && !backPressure && !s.HasSibling(same) && !s.Moving(same):
		default:
			continue
		}
		suspect.Why += "."
		suspects = append(suspects, suspect)
	}
	return suspects
}
