// Package exercise turns the catalogue into blind cases, and grades a diagnosis by its proof.
//
// A Case is what a learner may see, and a Solution what they may not. The two
// are separate types, and nothing that renders or saves a case is given a solution.
package exercise

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
)

// Pool lists the faults of the named families together with the named
// profiles, in the catalogue's order. No names give the whole catalogue.
func Pool(families, profiles []string) ([]faults.Entry, error) {
	wanted := map[string]bool{}
	for _, name := range profiles {
		e, err := faults.Find(name)
		if err != nil {
			return nil, err
		}
		wanted[e.Profile] = true
	}
	for _, name := range families {
		i := slices.IndexFunc(faults.Families, func(f *fault.Family) bool { return strings.EqualFold(f.Letter, strings.TrimSpace(name)) })
		if i < 0 {
			return nil, fmt.Errorf("unknown family %q: choose from %s to %s", name, faults.Families[0].Letter, faults.Families[len(faults.Families)-1].Letter)
		}
		for _, f := range faults.Families[i].Faults {
			wanted[f.Profile] = true
		}
	}
	return slices.DeleteFunc(faults.All(), func(e faults.Entry) bool { return len(wanted) > 0 && !wanted[e.Profile] }), nil
}

// Draw deals count picks from the pool, as from a deck that is shuffled again
// when it runs out. The same seed gives the same picks, and a larger count only adds to them.
func Draw(seed uint64, count int, pool []faults.Entry) []Pick {
	return deal(seed, count, pool, pickTwin)
}

// DrawHard is Draw for hard cases. A second fault is of the first one's family, and need not be in the pool.
func DrawHard(seed uint64, count int, pool []faults.Entry) []Pick {
	return deal(seed, count, pool, pickHard)
}

func deal(seed uint64, count int, pool []faults.Entry, pick func(*rand.Rand, faults.Entry) Pick) []Pick {
	var key [32]byte
	copy(key[:], fmt.Sprint("exercise ", seed))
	random := rand.New(rand.NewChaCha8(key))
	var picks []Pick
	var deck []int
	for range count {
		if len(deck) == 0 {
			deck = random.Perm(len(pool))
		}
		picks, deck = append(picks, pick(random, pool[deck[0]])), deck[1:]
	}
	return picks
}

// Ids have no vowel or digit, so that none spells a word or a profile.
const (
	idLetters = "ghjkmnpqrstvwxz"
	idLength  = 8
)

// newBatchID owes nothing to the seed.
func newBatchID() string {
	id := make([]byte, idLength)
	for i := range id {
		id[i] = idLetters[rand.IntN(len(idLetters))]
	}
	return string(id)
}

func caseID(batch string, index int) string { return fmt.Sprintf("%s-%02d", batch, index+1) }
