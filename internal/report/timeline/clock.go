package timeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/report/story"
)

// A probe waits for long and then does much at once, so an even scale would
// hide the order of events. The width is shared out among elapsed time, the
// instants at which something happened, and the steps.
const (
	timeShare    = 0.44
	instantShare = 0.26
	stepShare    = 0.30

	leftEdge, rightEdge Percent = 1.5, 97.5
)

// clock maps times to positions. It keeps their order, but not their distances.
type clock struct {
	instants  []evidence.Millis
	positions []Percent
}

// phase is a step, or one round of a step that has several.
type phase struct {
	caption string
	from    evidence.Millis
}

func phases(drawn evidence.Observations) []phase {
	type key struct {
		step  evidence.Step
		round int
	}
	var all []phase
	index, begun, inRounds := map[key]int{}, map[evidence.Step]bool{}, story.InRounds(drawn)
	for _, o := range drawn {
		k := key{step: o.Step}
		if inRounds[o.Step] {
			k.round = o.Round
		}
		if i, seen := index[k]; seen {
			all[i].from = min(all[i].from, o.At)
			continue
		}
		caption := probe.Caption(o.Step)
		switch {
		case k.round > 0 && o.Step == evidence.StepSnapshot:
			caption = fmt.Sprint("Snapshot ", o.Round)
		case k.round > 0 && begun[o.Step]:
			caption = fmt.Sprint("Round ", o.Round)
		}
		index[k], begun[o.Step] = len(all), true
		all = append(all, phase{caption, o.At})
	}
	slices.SortStableFunc(all, func(a, b phase) int { return cmp.Compare(a.from, b.from) })
	return all
}

func newClock(drawn evidence.Observations, steps []phase) clock {
	var instants []evidence.Millis
	for _, o := range drawn {
		instants = append(instants, o.At, o.End)
	}
	slices.Sort(instants)
	instants = slices.Compact(instants)
	gaps := len(instants) - 1
	whole := float64(instants[gaps] - instants[0])

	sums := make([]float64, len(instants))
	for i, step := range steps {
		from, _ := slices.BinarySearch(instants, step.from)
		to := gaps
		if i+1 < len(steps) {
			to, _ = slices.BinarySearch(instants, steps[i+1].from)
		}
		for gap := from; gap < to; gap++ {
			sums[gap+1] = sums[gap] + timeShare*float64(instants[gap+1]-instants[gap])/whole +
				instantShare/float64(gaps) + stepShare/float64(len(steps)*(to-from))
		}
	}
	c := clock{instants: instants}
	for _, sum := range sums {
		c.positions = append(c.positions, leftEdge+(rightEdge-leftEdge)*Percent(sum/cmp.Or(sums[gaps], 1)))
	}
	return c
}

func (c clock) at(t evidence.Millis) Percent {
	i, exact := slices.BinarySearch(c.instants, t)
	switch {
	case exact || i == 0:
		return c.positions[i]
	case i == len(c.instants):
		return c.positions[i-1]
	}
	part := Percent((t - c.instants[i-1]) / (c.instants[i] - c.instants[i-1]))
	return c.positions[i-1] + part*(c.positions[i]-c.positions[i-1])
}

// ticks stand at equal times, so that their spacing shows the stretching.
func (c clock) ticks() []Tick {
	const most = 60
	first, last := float64(c.instants[0]), float64(c.instants[len(c.instants)-1])
	every := math.Pow(10, math.Ceil(math.Log10(max((last-first)/most, 1))))
	if every >= 10 && (last-first)/every < most/2 {
		every /= 2
	}
	var ticks []Tick
	free := Percent(0)
	for n := range most + 1 {
		t := (math.Ceil(first/every) + float64(n)) * every
		if t > last {
			break
		}
		tick := Tick{X: c.at(evidence.Millis(t))}
		label := fmt.Sprintf("%g ms", t)
		if every >= 100 {
			label = fmt.Sprintf("%g s", t/1000)
		}
		if half := widthOf(label) / 2; tick.X-half >= free && tick.X+half <= 100 {
			tick.Label, free = label, tick.X+half+2
		}
		ticks = append(ticks, tick)
	}
	return ticks
}
