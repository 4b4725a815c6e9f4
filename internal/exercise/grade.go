package exercise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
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
	// Right reports whether the answer named every cause, and no other.
	Right bool   `json:"right"`
	Marks []Mark `json:"marks"`
	// Ticks share the points for proof, rival and strays out among the citations.
	Ticks []Tick `json:"ticks"`
}

// Mark is one part of a grade. Points is negative for a deduction.
type Mark struct {
	For     string   `json:"for"`
	Points  int      `json:"points"`
	OutOf   int      `json:"out_of,omitempty"`
	Reasons []string `json:"reasons"`
}

func (m *Mark) say(format string, args ...any) {
	m.Reasons = append(m.Reasons, fmt.Sprintf(format, args...))
}

// marking is one answer being graded.
type marking struct {
	s      Solution
	answer Answer
	ticks  ticks
	// hits are the causes that were named rightly, and wrong the others that were named.
	hits, wrong []string
}

// Grade marks an answer given after some hints. A cause or an id that the
// case does not have is an error, not a wrong answer.
func (s Solution) Grade(given Answer, hints int) (Grade, error) {
	a, err := s.read(given)
	if err != nil {
		return Grade{}, err
	}
	m := marking{s: s, answer: a, ticks: newTicks(a.Evidence)}
	for _, cause := range a.Causes {
		if slices.Contains(s.Causes(), cause) {
			m.hits = append(m.hits, cause)
		} else {
			m.wrong = append(m.wrong, cause)
		}
	}
	marks := []Mark{m.markCauses()}
	if !s.Live {
		marks = append(marks, m.markCitations()...)
	}
	marks = append(marks, m.markGuesses(sum(marks)), Mark{For: "hints", Points: -hintsCost(hints), Reasons: []string{"You took " + evidence.Plural(hints, "hint") + "."}})
	return Grade{
		Case: s.ID, Score: max(sum(marks), 0), Right: len(m.hits) == len(s.Causes()) && len(m.wrong) == 0, Ticks: m.ticks,
		Marks: slices.DeleteFunc(marks, func(m Mark) bool { return m.Points == 0 && m.OutOf == 0 }),
	}, nil
}

func sum(marks []Mark) (points int) {
	for _, m := range marks {
		points += m.Points
	}
	return points
}

// perCause divides some of the scheme's points among the case's causes.
func (m *marking) perCause(points int) int { return points / len(m.s.Causes()) }

func (m *marking) markCauses() Mark {
	s, mark := m.s, Mark{For: "cause", OutOf: causePoints}
	if s.Live {
		mark.OutOf += proofPoints + rivalPoints
	}
	if mark.Points = m.perCause(mark.OutOf) * len(m.hits); mark.Points == mark.OutOf && len(m.wrong) == 0 {
		mark.say("The answer is %s, as you said.", and(s.Causes()))
	} else {
		mark.say("The answer is %s, and you said %s.", and(s.Causes()), and(m.answer.Causes))
	}
	for _, cause := range m.wrong {
		mark.say("Against %s: %s", cause, s.against(cause))
	}
	if s.Herring != "" {
		mark.say("The red herring: %s.", s.Herring)
	}
	return mark
}

// against says why a wrong choice fails: by what rules it out, or else by what it would have shown.
func (s Solution) against(cause string) string {
	for _, r := range slices.Concat(s.Rivals, s.Unrelated) {
		if r.Cause == cause {
			return r.Because + s.see(r.Evidence[0]) + "."
		}
	}
	var shown []string
	for _, p := range s.Proof {
		shown = append(shown, p.ID)
	}
	found := strings.TrimSuffix(s.Summary, ".") + s.see(strings.Join(distinct(shown), ", ")) + "."
	if e, err := faults.Find(cause); err == nil {
		return fmt.Sprintf("it would look like this: “%s” This run shows instead: %s", e.Lesson.Decides, found)
	}
	return "the service breaks a promise. " + found
}

// see points at an observation, unless the learner never had it.
func (s Solution) see(id string) string {
	if s.Live {
		return ""
	}
	return " (" + id + ")"
}

// markGuesses has each wrong cause cancel a right one, so that naming many does not pay.
func (m *marking) markGuesses(earned int) Mark {
	mark := Mark{For: "guesses", Points: -earned * min(len(m.wrong), len(m.hits)) / max(len(m.hits), 1)}
	mark.say("Each wrong cause cancels what a right one earned, and you named %s.", and(m.wrong))
	return mark
}

func (m *marking) markCitations() []Mark {
	proof, rival := Mark{For: "proof"}, Mark{For: "rival"}
	for _, cause := range m.s.Causes() {
		part := m.s.about(cause)
		m.markProof(&proof, part)
		m.markRivals(&rival, part)
	}
	m.ticks.explainRest(m.s)
	return []Mark{proof, rival, m.markStrays(proof.Points + rival.Points)}
}

func (m *marking) markProof(mark *Mark, part Solution) {
	worth := m.perCause(proofPoints)
	if len(part.Rivals) == 0 {
		worth += m.perCause(rivalPoints)
	}
	mark.OutOf += worth
	switch {
	case slices.Contains(m.hits, part.Cause):
	case !part.Hard && part.Cause != Healthy && len(part.Rivals) > 0 && m.wrong[0] == part.Rivals[0].Cause:
		worth = nearMissPoints
		mark.say("You named the nearest rival, so the proof earns up to %d.", worth)
	default:
		worth = 0
		mark.say("The proof of %s earns nothing under this answer.", part.Cause)
	}
	needed, shown := min(len(part.Proof), enoughProof), 0
	var missed []string
	for i, by := range part.match(m.answer.Evidence) {
		p, points := part.Proof[i], 0
		if by == "" {
			missed = append(missed, fmt.Sprintf("Missed %s: %s.", p.ID, p.Says))
			continue
		}
		if shown < needed {
			points = share(worth, shown, needed)
		}
		mark.Points, shown = mark.Points+points, shown+1
		switch m.ticks.proves(by, points, p); {
		case worth == 0:
			m.ticks.add(by, 0, "It earns nothing unless you name %s.", part.Cause)
		case shown > needed:
			m.ticks.add(by, 0, "The proof was whole without it.")
		}
	}
	if shown >= needed {
		mark.say("Your citations prove %s.", part.Cause)
		return
	}
	mark.say("The proof of %s needs %s, and you showed %d.", part.Cause, evidence.Plural(needed, "fact"), shown)
	mark.Reasons = append(mark.Reasons, missed...)
}

// share is the part of a total that falls to one of n, such that the parts add up.
func share(total, index, n int) int { return total*(index+1)/n - total*index/n }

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
func (m *marking) markRivals(mark *Mark, part Solution) {
	if len(part.Rivals) == 0 {
		return
	}
	worth, earned := m.perCause(rivalPoints), 0
	mark.OutOf += worth
	if !slices.Contains(m.hits, part.Cause) {
		worth = 0
		mark.say("Ruling a rival out counts only if you name %s.", part.Cause)
	}
	for i, r := range part.Rivals {
		by := slices.IndexFunc(r.Evidence, func(id string) bool { return slices.Contains(m.answer.Evidence, id) })
		if by < 0 || earned == worth {
			continue
		}
		points := worth / min(i+1, 2)
		earned += points
		mark.say("You ruled out %s.", r.Cause)
		m.ticks.add(r.Evidence[by], points, "Rules out %s: %s.", r.Cause, r.Because)
	}
	if mark.Points += earned; earned < worth {
		r := part.Rivals[0]
		mark.say("The nearest rival is %s. %s rules it out: %s.", r.Cause, r.Evidence[0], r.Because)
	}
}

// markStrays keeps a heap of citations from passing for a proof.
func (m *marking) markStrays(earned int) Mark {
	counted := m.ticks.ids()
	// To cite everything is to choose nothing. Short of that, baselines are free.
	if len(counted) < m.s.Observations {
		counted = slices.DeleteFunc(counted, func(id string) bool { return slices.Contains(m.s.Baselines, id) })
	}
	strays := slices.DeleteFunc(slices.Clone(counted), func(id string) bool { return m.s.bearing(id) != "" })
	mark, excess, why := Mark{For: "strays"}, strays[min(freeStrays, len(strays)):], fmt.Sprintf("Only %d such citations are free.", freeStrays)
	if over := counted[min(maxCitations, len(counted)):]; len(over) > len(excess) {
		excess, why = over, fmt.Sprintf("It is past the %d citations that a proof may have.", maxCitations)
		mark.say("%d of your citations count, and a proof needs no more than %d.", len(counted), maxCitations)
	} else {
		mark.say("These do not bear on the answer: %s.", strings.Join(strays, ", "))
	}
	mark.Points = -earned * min(len(excess)*strayPercent, 100) / 100
	for i, id := range excess {
		m.ticks.add(id, share(mark.Points, i, len(excess)), "%s", why)
	}
	return mark
}
