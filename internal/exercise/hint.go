package exercise

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/evidence"
)

// hintCosts has the price of each stage.
var hintCosts = [...]int{5, 10, 15}

// Hint is one stage of help.
type Hint struct {
	Stage int    `json:"stage"`
	Cost  int    `json:"cost"`
	Text  string `json:"text"`
}

func hintsCost(taken int) (total int) {
	for _, cost := range hintCosts[:min(taken, len(hintCosts))] {
		total += cost
	}
	return total
}

// Help is the hints that were paid for in a case.
type Help struct {
	Case  string `json:"case"`
	Hints []Hint `json:"hints"`
	// NextCost is 0 when no hint is left.
	NextCost int `json:"next_cost"`
}

// help gives the first stages: where to look, which answers remain, and what decides it.
func (s Solution) help(stages int) Help {
	texts := [len(hintCosts)]string{s.whereToLook(), s.shortlist(), s.whatDecides()}
	help := Help{Case: s.ID, NextCost: hintsCost(stages+1) - hintsCost(stages)}
	for i, text := range texts[:min(stages, len(texts))] {
		help.Hints = append(help.Hints, Hint{i + 1, hintCosts[i], text})
	}
	return help
}

var kindNames = map[evidence.Kind]string{
	evidence.KindHTTP: "the replies", evidence.KindCall: "the calls to the dependency", evidence.KindRows: "the row counts",
	evidence.KindSessions: "the database sessions", evidence.KindCPU: "the CPU time", evidence.KindLog: "the output",
}

func (s Solution) whereToLook() string {
	var kinds, steps, requests []string
	for _, p := range s.Proof {
		kinds = append(kinds, cmp.Or(kindNames[p.Kind], "the "+string(p.Kind)))
		steps = append(steps, "“"+probe.Caption(p.Step)+"”")
		if p.Request != "" {
			requests = append(requests, p.Request)
		}
	}
	if requests != nil {
		return fmt.Sprintf("Look at what becomes of %s.", and(distinct(requests)))
	}
	if s.Live {
		return fmt.Sprintf("Look at %s.", and(distinct(kinds)))
	}
	return fmt.Sprintf("Look at %s, under %s.", and(distinct(kinds)), and(distinct(steps)))
}

// shortlist keeps the answer and about half of the choices. The others are
// picked by a hash, so that they give no clue to which one is right.
func (s Solution) shortlist() string {
	others := slices.DeleteFunc(slices.Clone(s.Choices), func(c string) bool { return slices.Contains(s.Causes(), c) })
	lot := func(choice string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s.ID+s.Summary+choice))) }
	slices.SortFunc(others, func(a, b string) int { return strings.Compare(lot(a), lot(b)) })
	dropped := others[min(max(len(s.Choices)/2, len(s.Causes()), 2)-len(s.Causes()), len(others)):]
	left := slices.DeleteFunc(slices.Clone(s.Choices), func(c string) bool { return slices.Contains(dropped, c) })
	return fmt.Sprintf("The choices come down to %s.", and(left))
}

func (s Solution) whatDecides() string {
	var points []string
	for _, p := range s.Proof {
		points = append(points, p.Says+s.see(p.ID))
	}
	return "This decides it: " + strings.Join(points, "; ") + "."
}

func and(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}
