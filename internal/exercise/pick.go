package exercise

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/disguise"
	"github.com/diaglab/diaglab/internal/service"
)

// One case in soundOdds is a fixed twin. Of the other hard cases, one in pairOdds has a second fault, if its first can have one.
const soundOdds, pairOdds = 5, 2

// Pick is a scenario with the disguise in which it runs. As JSON it holds the answer.
type Pick struct {
	faults.Scenario
	Disguise disguise.Disguise
}

// Hard reports whether the case may have several causes. Every such case has a red herring, so that none is a clue.
func (p Pick) Hard() bool { return p.Herring != "" }

// Brief gives the briefing of the pick's family, and says whether the case is hard.
func (p Pick) Brief() Briefing {
	b := Brief(p.Family)
	b.Hard = p.Hard()
	return b
}

func pickTwin(random *rand.Rand, e faults.Entry) Pick {
	variant := fault.Buggy
	if random.IntN(soundOdds) == 0 {
		variant = fault.Fixed
	}
	// The zero disguise is none.
	return Pick{faults.Scenario{Entry: e, Variant: variant}, disguise.Disguise(max(random.Uint64(), 1))}
}

// PickHard picks a hard case of a family.
func PickHard(random *rand.Rand, family *fault.Family) Pick {
	return pickHard(random, faults.Entry{Family: family, Fault: family.Faults[random.IntN(len(family.Faults))]})
}

func pickHard(random *rand.Rand, e faults.Entry) Pick {
	p := pickTwin(random, e)
	herrings := herringsFor(e.Family.Probe)
	p.Herring = herrings[random.IntN(len(herrings))]
	if partners := e.Partners(); len(partners) > 0 && p.Variant == fault.Buggy && random.IntN(pairOdds) == 0 {
		p.Also = partners[random.IntN(len(partners))]
	}
	return p
}

// herringsFor lists those that a probe's evidence would show.
func herringsFor(probe evidence.Probe) []service.Herring {
	switch probe {
	case evidence.Cancel:
		return []service.Herring{service.Alarm, service.IdlePool, service.OpenFiles}
	case evidence.Starve, evidence.Retry, evidence.Stop:
		return []service.Herring{service.Alarm, service.IdlePool}
	}
	return []service.Herring{service.Alarm}
}

// storedPick is a pick by its names.
type storedPick struct {
	Profile  string            `json:"profile"`
	Also     string            `json:"also,omitempty"`
	Variant  string            `json:"variant"`
	Herring  service.Herring   `json:"herring,omitempty"`
	Disguise disguise.Disguise `json:"disguise,string"`
}

// MarshalJSON stores the pick.
func (p Pick) MarshalJSON() ([]byte, error) {
	stored := storedPick{Profile: p.Profile, Variant: string(p.Variant), Herring: p.Herring, Disguise: p.Disguise}
	if p.Also != nil {
		stored.Also = p.Also.Profile
	}
	return json.Marshal(stored)
}

// UnmarshalJSON restores a pick, and refuses one that this release cannot run.
func (p *Pick) UnmarshalJSON(text []byte) (err error) {
	var stored storedPick
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	if stored.Herring != "" && stored.Herring.Describe() == "" {
		return fmt.Errorf("unknown red herring %q", stored.Herring)
	}
	*p = Pick{faults.Scenario{Herring: stored.Herring}, stored.Disguise}
	if p.Entry, err = faults.Find(stored.Profile); err != nil {
		return err
	}
	if p.Variant, err = faults.ParseVariant(stored.Variant); err != nil {
		return err
	}
	p.Scenario, err = p.With(stored.Also)
	return err
}
