package classify

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// ranked is a rule's suspect in one dump, with its score.
type ranked struct {
	rules.Suspect
	rule   *rules.Rule
	stacks *facts.Stacks
	score  float64
}

func (r ranked) tasks() stacks.Tasks { return slices.Concat(r.Holders, r.Waiters).Distinct() }

// maxJudged bounds the work on a log that holds very many dumps.
const maxJudged = 100

// suspectsOf lists the suspects of the last dump, and then those that only earlier ones show.
func suspectsOf(s *facts.Stacks) []ranked {
	all := rank(s)
	for _, source := range slices.Backward(s.Earlier[max(0, len(s.Earlier)-maxJudged):]) {
		for _, r := range rank(facts.OfDumps([]facts.Source{source})) {
			// A later dump knows more of the same place, and whatever has passed was no deadlock.
			if !slices.ContainsFunc(all, func(later ranked) bool { return later.At == r.At }) && !stillThere(r, s) {
				r.Proof, r.Why = nil, fmt.Sprintf("%s That was in %s; the last dump does not show it.", r.Why, source.Name())
				all = append(all, r)
			}
		}
	}
	return all[:min(len(all), rules.MaxSuspects)]
}

// stillThere reports whether as many stand where an earlier suspect's waiters did, so that the last dump has judged them.
func stillThere(r ranked, last *facts.Stacks) bool {
	site := r.Waiters[0].Site()
	return last.Tasks.Where(func(g *stacks.Group) bool { return g.Site() == site }).Count() >= r.Waiters.Where(func(g *stacks.Group) bool { return g.Site() == site }).Count()
}

// rank gathers the suspects of every rule, the likeliest first.
func rank(s *facts.Stacks) (all []ranked) {
	const proved = 200
	for _, rule := range rules.All {
		if rule.Suspect == nil {
			continue
		}
		for _, suspect := range rule.Suspect(s) {
			r := ranked{suspect, rule, s, float64(suspect.Weight) + 10*math.Log10(float64(max(1, suspect.Waiters.Count())))}
			if suspect.Proof != nil {
				r.score += proved
			}
			all = append(all, r)
		}
	}
	sortByScore(all)
	all = withoutRepeats(all)
	all = all[:min(len(all), rules.MaxSuspects)]
	putRootsFirst(s, all)
	return all
}

func sortByScore(all []ranked) {
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(b.score, a.score) })
}

// withoutRepeats drops a second suspect of one cause at one line, and the fallback suspects whose tasks another has.
func withoutRepeats(all []ranked) []ranked {
	type title struct {
		*rules.Rule
		stacks.Frame
	}
	seen, taken := map[title]bool{}, map[*stacks.Group]bool{}
	for _, r := range all {
		if !r.rule.Fallback {
			maps.Copy(taken, r.tasks().Set())
		}
	}
	return slices.DeleteFunc(all, func(r ranked) bool {
		again := seen[title{r.rule, r.At}]
		if seen[title{r.rule, r.At}] = true; again || !r.rule.Fallback {
			return again
		}
		tasks := r.tasks()
		repeats := taken[tasks[0]] || taken[r.Waiters[0]]
		maps.Copy(taken, tasks.Set())
		return repeats
	})
}

// putRootsFirst lifts a suspect above those whose holder is one of its waiters, and says of each holder what it waits for in the end.
func putRootsFirst(s *facts.Stacks, all []ranked) {
	for i, r := range all {
		if len(r.Holders) == 0 || r.Proof != nil {
			continue
		}
		holder := r.Holders[0]
		root, path := s.Root(holder), append(s.Path(holder), holder)
		if slices.Contains(r.Waiters, root) {
			continue // The waits go round.
		}
		if root != holder {
			all[i].Why += fmt.Sprintf(" It waits for %s, and so in the end for %s, which is %s.", s.Awaited(holder), root.Site(), root.Doing())
		}
		for j, other := range all {
			if j > i && !slices.Contains(other.Holders, holder) && slices.ContainsFunc(path, func(g *stacks.Group) bool { return slices.Contains(other.Waiters, g) }) && len(other.Holders) > 0 && !other.rule.Fallback {
				all[j].score = max(other.score, all[i].score+1)
			}
		}
	}
	sortByScore(all)
}
