// Package timeline lays a bundle's observations out on one clock. It draws no
// conclusion, so the same chart serves a report and a blind case.
package timeline

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/diaglab/diaglab/evidence"
)

// Percent is a place or a length along the clock. Heights are in pixels.
type Percent float64

func (p Percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

// Chart is a laid-out timeline.
type Chart struct {
	Steps []Span
	Holds []Span
	// Signals are drawn through every lane.
	Signals []Percent
	Lanes   []*Lane
	Ticks   []Tick
	// The lanes lie between Top and Bottom.
	Top, Bottom, Height int
	// Omitted counts the observations that a crowded chart leaves out.
	Omitted int
}

// Span is a stretch of the clock.
type Span struct {
	X, Width Percent
	Caption  string
}

// Tick is a mark on the axis.
type Tick struct {
	X     Percent
	Label string
}

// Lane is one row of the chart.
type Lane struct {
	Name, Detail string
	Y, Height    int
	Marks        []Mark
}

// Style is how a mark is painted.
type Style string

// The styles, which are also class names.
const (
	Reply   Style = "reply"
	Failure Style = "failure"
	Action  Style = "action"
	Hold    Style = "hold"
	Count   Style = "count"
	Level   Style = "level"
)

// Mark is one observation. Its Y and its label's are relative to the lane.
type Mark struct {
	ID, Says  string
	Style     Style
	Cited     bool
	X, Width  Percent
	Y, Height int
	Label     Label
}

// Label is the text on or beside a mark.
type Label struct {
	Text string
	X    Percent
	Y    int
	// Align is an SVG text-anchor.
	Align  string
	Inside bool
}

const (
	headerHeight = 40
	axisHeight   = 24
	maxMarks     = 400
	// One character of a label, at the least width to which the page lets a chart shrink.
	characterWidth Percent = 0.78
)

func widthOf(label string) Percent { return characterWidth * Percent(utf8.RuneCountInString(label)) }

// New lays out the observations and marks the cited ones. It returns nil if
// there is nothing to draw.
func New(b *evidence.Bundle, cited map[string]bool) *Chart {
	all := b.Observations
	probed := all.Where(func(o *evidence.Observation) bool { return o.Step != evidence.StepStart && o.Step != evidence.StepEnd })
	if len(probed) == 0 {
		probed = all
	}
	drawn := thin(probed, cited)
	if len(drawn) == 0 {
		return nil
	}
	steps := phases(drawn)
	l := layout{drawn: drawn, cited: cited, clock: newClock(drawn, steps)}
	chart := &Chart{Top: headerHeight, Bottom: headerHeight, Ticks: l.clock.ticks(), Steps: l.spans(steps), Omitted: len(probed) - len(drawn)}
	for _, lane := range l.lanes() {
		if len(lane.Marks) == 0 {
			continue
		}
		lane.Y = chart.Bottom
		chart.Bottom += lane.Height
		chart.Lanes = append(chart.Lanes, lane)
	}
	if len(chart.Lanes) == 0 {
		return nil
	}
	chart.Height = chart.Bottom + axisHeight
	for _, o := range drawn.Events(evidence.Held) {
		chart.Holds = append(chart.Holds, l.hold(o))
	}
	for _, o := range slices.Concat(drawn.Events(evidence.Terminated), drawn.Events(evidence.Killed)) {
		chart.Signals = append(chart.Signals, l.clock.at(o.At))
	}
	return chart
}

// thin keeps what is cited, and an even sample of each kind that is too
// numerous. Failed requests count as a kind, so that successes cannot crowd them out.
func thin(all evidence.Observations, cited map[string]bool) evidence.Observations {
	if len(all) <= maxMarks {
		return all
	}
	type sort struct {
		kind  evidence.Kind
		style Style
	}
	total, seen := map[sort]int{}, map[sort]int{}
	for _, o := range all {
		total[sort{o.Kind(), styleOf(o)}]++
	}
	share := maxMarks / len(total)
	return all.Where(func(o *evidence.Observation) bool {
		s := sort{o.Kind(), styleOf(o)}
		seen[s]++
		return cited[o.ID] || (seen[s]-1)%((total[s]+share-1)/share) == 0
	})
}

type layout struct {
	drawn evidence.Observations
	cited map[string]bool
	clock clock
}

func (l layout) spans(steps []phase) []Span {
	spans := make([]Span, len(steps))
	end := Percent(100)
	for i, step := range slices.Backward(steps) {
		x := l.clock.at(step.from)
		spans[i], end = Span{X: x, Width: end - x, Caption: step.caption}, x
	}
	return spans
}

// hold runs from a lock to its release, or to the end if that never came.
func (l layout) hold(held *evidence.Observation) Span {
	x, end := l.clock.at(held.At), rightEdge
	if release := l.drawn.Events(evidence.Released).Where(func(o *evidence.Observation) bool { return o.At >= held.At }).First(); release != nil {
		end = l.clock.at(release.At)
	}
	return Span{X: x, Width: max(end-x, 0)}
}

// Depth is the height of the lanes together.
func (c *Chart) Depth() int { return c.Bottom - c.Top }
