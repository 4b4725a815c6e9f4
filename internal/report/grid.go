package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/report/story"
)

// Of more grids than this, those in which every trial was kept start closed.
const maxOpenGrids = 10

// Grid is the trials of one request: its points by the faults of a sweep, or by the other requests of a race.
type Grid struct {
	Request, Sent string
	// Tally counts the trials by what became of them.
	Tally        string
	Broken, Open bool
	Columns      []string
	Rows         []GridRow
}

// GridRow is a point, or, with no number, the trials that have none.
type GridRow struct {
	Number      int
	Text, Where string
	// Cells has nil where there was no trial.
	Cells []*Cell
}

// Cell is one trial.
type Cell struct {
	diagnosis.Trial
	// Anchor is empty if the page had no room for the trial.
	Anchor string
}

var outcomes = map[diagnosis.Status]struct{ sign, words string }{
	diagnosis.Kept: {"✓", "kept"}, diagnosis.Broken: {"✗", "broken"}, diagnosis.Untested: {"?", "did not take effect"},
}

// Sign tells the status without colour.
func (c *Cell) Sign() string { return outcomes[c.Status].sign }

// Says is the status in words, with the causes.
func (c *Cell) Says() string {
	words := outcomes[c.Status].words
	for _, cause := range c.Causes {
		words += ", " + string(cause)
	}
	return words
}

var faultNames = map[evidence.Fault]string{
	evidence.Fails: "fails", evidence.ReplyLost: "reply lost", evidence.HangUp: "client hangs up", evidence.Kill: "kill -9",
	evidence.Hangs: "hangs", evidence.StaysDown: "stays down", evidence.Restart: "database restarts",
}

func column(s evidence.Script) string {
	if s.Other != "" {
		return s.SecondName()
	}
	return cmp.Or(faultNames[s.Fault], string(s.Fault))
}

func (v *BundleView) grids(all []diagnosis.Trial) (grids []*Grid) {
	for _, o := range v.Bundle.Observations.Of(evidence.KindPlan) {
		if trials := slices.DeleteFunc(slices.Clone(all), func(t diagnosis.Trial) bool { return t.Request != o.Plan.Request }); len(trials) > 0 {
			grids = append(grids, v.grid(o.Plan, trials))
		}
	}
	for _, g := range grids {
		g.Open = g.Open || len(grids) <= maxOpenGrids
	}
	return grids
}

func (v *BundleView) grid(plan *evidence.Plan, trials []diagnosis.Trial) *Grid {
	// Trials are made side by side, so their order would differ from run to run.
	slices.SortStableFunc(trials, func(a, b diagnosis.Trial) int {
		return cmp.Or(slices.Index(evidence.SweepFaults, a.Fault)-slices.Index(evidence.SweepFaults, b.Fault), cmp.Compare(column(a.Script), column(b.Script)))
	})
	g := &Grid{Request: plan.Request, Sent: clip(plan.Reply.Request()), Tally: tally(trials)}
	for _, t := range trials {
		g.Columns = slices.Compact(append(g.Columns, column(t.Script)))
		g.Broken, g.Open = g.Broken || t.Status == diagnosis.Broken, g.Open || t.Status != diagnosis.Kept
	}
	rows := map[int]*GridRow{}
	for _, t := range trials {
		// What has no point comes after all that have one.
		place := cmp.Or(t.Point, len(plan.Points)+1)
		if rows[place] == nil {
			rows[place] = newGridRow(plan, t.Script, len(g.Columns))
		}
		cell := &Cell{Trial: t}
		if v.listed[t.Observation] {
			cell.Anchor = v.Prefix + t.Observation
		}
		rows[place].Cells[slices.Index(g.Columns, column(t.Script))] = cell
	}
	for _, place := range slices.Sorted(maps.Keys(rows)) {
		g.Rows = append(g.Rows, *rows[place])
	}
	return g
}

func newGridRow(plan *evidence.Plan, s evidence.Script, columns int) *GridRow {
	row := &GridRow{Number: s.Point, Cells: make([]*Cell, columns)}
	switch {
	case s.Fault == evidence.BothRead:
		row.Text = "Both read before either writes"
	case s.Point == 0:
		row.Text = "At rest"
	case s.Point > 0 && s.Point <= len(plan.Points):
		row.Text, row.Where = clip(plan.Points[s.Point-1].Text), story.Where(plan.Points[s.Point-1])
	}
	return row
}

// tally is, for example, "2 broken, 13 kept".
func tally(trials []diagnosis.Trial) string {
	counts := map[diagnosis.Status]int{}
	for _, t := range trials {
		counts[t.Status]++
	}
	var parts []string
	for _, status := range []diagnosis.Status{diagnosis.Broken, diagnosis.Untested, diagnosis.Kept} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprint(counts[status], " ", outcomes[status].words))
		}
	}
	return strings.Join(parts, ", ")
}
