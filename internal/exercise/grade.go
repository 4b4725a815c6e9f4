package exercise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
)

// The marking scheme, out of 100.
const (
	causePoints = 40
	proofPoints = 40
	rivalPoints = 20
	// nearMissPoints is the most for citing a fault's proof under its nearest rival's name.
	nearMissPoints = 10

	// enoughProof is how many points of a longer proof earn full marks.
	enoughProof = 3
	// Each stray citation past freeStrays, or each citation past maxCitations,
	// costs strayPercent of what the citations earned.
	freeStrays   = 2
	maxCitations = 12
	strayPercent = 15
)

// Grade is a marked answer.
type Grade struct {
	Case  string `json:"case"`
	Score int    `json:"score"`
	// Right reports whether the cause was.
	Right bool   `json:"right"`
	Marks []Mark `json:"marks"`
}

// Mark is one part of a grade. Points is negative for a deduction.
type Mark struct {
	For     string   `json:"for"`
	Points  int      `json:"points"`
	OutOf   int      `json:"out_of,omitempty"`
	Reasons []string `json:"reasons"`
}

// Grade marks an answer given after some hints. A cause or an id that the
// case does not have is an error, not a wrong answer.
func (s Solution) Grade(given Answer, hints int) (Grade, error) {
	a, err := s.read(given)
	if err != nil {
		return Grade{}, err
	}
	g := Grade{Case: s.ID, Right: strings.Join(a.Causes, ", ") == s.Cause, Marks: []Mark{s.markCause(a)}}
	if !s.Live {
		proof, rival := s.markProof(a), s.markRivals(a)
		g.Marks = append(g.Marks, proof, rival, s.markStrays(a, proof.Points+rival.Points))
	}
	g.Marks = append(g.Marks, Mark{For: "hints", Points: -hintsCost(hints), Reasons: []string{"You took " + evidence.Plural(hints, "hint") + "."}})
	g.Marks = slices.DeleteFunc(g.Marks, func(m Mark) bool { return m.Points == 0 && m.OutOf == 0 })
	for _, m := range g.Marks {
		g.Score += m.Points
	}
	g.Score = max(g.Score, 0)
	return g, nil
}

func (s Solution) markCause(a Answer) Mark {
	m := Mark{For: "cause", OutOf: causePoints}
	if s.Live {
		m.OutOf += proofPoints + rivalPoints
	}
	if strings.Join(a.Causes, ", ") == s.Cause {
		m.Points, m.Reasons = m.OutOf, []string{"The answer is " + s.Cause + ", as you said."}
		return m
	}
	m.Reasons = []string{fmt.Sprintf("The answer is %s, and you said %s.", s.Cause, and(a.Causes))}
	if i := slices.IndexFunc(s.Rivals, func(r Rival) bool { return r.Cause == strings.Join(a.Causes, ", ") }); i >= 0 {
		m.Reasons = append(m.Reasons, fmt.Sprintf("Against that: %s%s.", s.Rivals[i].Because, s.see(s.Rivals[i].Evidence[0])))
	}
	return m
}

// see points at an observation, unless the learner never had it.
func (s Solution) see(id string) string {
	if s.Live {
		return ""
	}
	return " (" + id + ")"
}

func (s Solution) markProof(a Answer) Mark {
	m := Mark{For: "proof", OutOf: proofPoints}
	needed, shown := min(len(s.Proof), enoughProof), 0
	var missed []string
	for i, by := range s.match(a.Evidence) {
		switch p := s.Proof[i]; by {
		case "":
			missed = append(missed, fmt.Sprintf("Missed %s: %s.", p.ID, p.Says))
			continue
		case p.ID:
			m.Reasons = append(m.Reasons, fmt.Sprintf("%s: %s.", by, p.Says))
		default:
			m.Reasons = append(m.Reasons, fmt.Sprintf("%s is as good as %s: %s.", by, p.ID, p.Says))
		}
		shown++
	}
	if shown < needed {
		m.Reasons = append(m.Reasons, missed...)
	}
	worth := proofPoints
	switch {
	case strings.Join(a.Causes, ", ") == s.Cause:
	case s.Cause != Healthy && len(s.Rivals) > 0 && strings.Join(a.Causes, ", ") == s.Rivals[0].Cause:
		worth = nearMissPoints
		m.Reasons = append(m.Reasons, fmt.Sprintf("You named the nearest rival, so the proof earns up to %d.", worth))
	default:
		worth = 0
		m.Reasons = append(m.Reasons, "The proof earns nothing under this answer.")
	}
	m.Points = worth * min(shown, needed) / max(needed, 1)
	return m
}

// match gives, for each point of the proof, the citation that shows it, if any.
// Where the proof needs two observations, such as two calls, one cannot stand for both.
func (s Solution) match(cited []string) []string {
	shownBy := make([]string, len(s.Proof))
	standsFor := map[string]string{}
	for i, p := range s.Proof {
		if slices.Contains(cited, p.ID) {
			shownBy[i], standsFor[p.ID] = p.ID, p.ID
		}
	}
	for i, p := range s.Proof {
		for _, id := range p.Alike {
			if taken, is := standsFor[id]; shownBy[i] == "" && slices.Contains(cited, id) && (!is || taken == p.ID) {
				shownBy[i], standsFor[id] = id, p.ID
			}
		}
	}
	return shownBy
}

// markRivals gives full marks for ruling out the nearest rival, and half for each other.
func (s Solution) markRivals(a Answer) Mark {
	m := Mark{For: "rival", OutOf: rivalPoints}
	if strings.Join(a.Causes, ", ") != s.Cause {
		m.Reasons = []string{"Ruling a rival out counts only with the right answer."}
		return m
	}
	if len(s.Rivals) == 0 {
		m.Points, m.Reasons = rivalPoints, []string{"This answer has no near rival."}
	}
	var missed []string
	for i, r := range s.Rivals {
		by := slices.IndexFunc(r.Evidence, func(id string) bool { return slices.Contains(a.Evidence, id) })
		switch {
		case by < 0 && i == 0:
			missed = []string{fmt.Sprintf("The nearest rival is %s. %s rules it out: %s.", r.Cause, r.Evidence[0], r.Because)}
		case by >= 0 && m.Points < rivalPoints:
			m.Points += rivalPoints / min(i+1, 2)
			m.Reasons = append(m.Reasons, fmt.Sprintf("%s rules out %s: %s.", r.Evidence[by], r.Cause, r.Because))
		}
	}
	if m.Points < rivalPoints {
		m.Reasons = append(m.Reasons, missed...)
	}
	return m
}

// markStrays keeps a heap of citations from passing for a proof.
func (s Solution) markStrays(a Answer, earned int) Mark {
	strays := slices.DeleteFunc(slices.Clone(a.Evidence), s.bearsOn)
	excess, reason := len(strays)-freeStrays, fmt.Sprintf("These do not bear on the answer: %s.", strings.Join(strays, ", "))
	if over := len(a.Evidence) - maxCitations; over > excess {
		excess, reason = over, fmt.Sprintf("You cited %d observations, and a proof needs no more than %d.", len(a.Evidence), maxCitations)
	}
	return Mark{For: "strays", Points: -earned * min(max(excess, 0)*strayPercent, 100) / 100, Reasons: []string{reason}}
}

func (s Solution) bearsOn(id string) bool {
	return slices.Contains(s.Context, id) ||
		slices.ContainsFunc(s.Proof, func(p Point) bool { return p.ID == id || slices.Contains(p.Alike, id) }) ||
		slices.ContainsFunc(s.Rivals, func(r Rival) bool { return slices.Contains(r.Evidence, id) })
}
