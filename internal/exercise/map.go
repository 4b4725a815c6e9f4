package exercise

import (
	"slices"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
)

// mapPage shows how far a learner has come with each fault.
type mapPage struct {
	Standing
	Families []familyMap
	Open     []Dealt
	// Deals is set when the next case would be a new one.
	Deals bool
	// Past has the latest attempt first.
	Past []pastCase
}

type familyMap struct {
	*fault.Family
	Places     []place
	OffersHard bool
}

// place is one fault on the map.
type place struct {
	Profile, Status string
	// Cause is empty until a debrief has named it, since it would answer a case.
	Cause string
	// Debrief is the last case of this fault that has one.
	Debrief string
}

type pastCase struct {
	Attempt
	// HasDebrief is false for a case that was not answered on the page.
	HasDebrief bool
}

func (g *Game) newMap(p *Progress) mapPage {
	m := mapPage{Standing: p.Standing(), Open: p.open(), Deals: g.openCase(p, nil) == ""}
	for _, a := range slices.Backward(p.Attempts) {
		m.Past = append(m.Past, pastCase{a, p.dealt(a.Case)})
	}
	for _, family := range faults.Families {
		row := familyMap{Family: family, OffersHard: g.offersHard(p, family)}
		for _, f := range family.Faults {
			row.Places = append(row.Places, p.place(faults.Entry{Family: family, Fault: f}))
		}
		m.Families = append(m.Families, row)
	}
	return m
}

func (p *Progress) place(e faults.Entry) place {
	at := place{Profile: e.Profile, Status: p.status(e)}
	for _, a := range p.Attempts {
		if a.Profile != e.Profile || a.Hard {
			continue
		}
		if at.Cause = string(e.Cause); p.dealt(a.Case) {
			at.Debrief = a.Case
		}
	}
	return at
}

func (p *Progress) status(e faults.Entry) string {
	switch {
	case slices.Contains(p.Repairs, e.Profile):
		return "repaired"
	case p.missed(e):
		return "missed"
	case p.solved(e):
		return "solved"
	case slices.Contains(p.opened(), e):
		return "open"
	}
	return "left"
}

func (m mapPage) render() ([]byte, error) { return templates().Render("map", m) }
