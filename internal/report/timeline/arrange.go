package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/diaglab/diaglab/evidence"
)

const (
	padding    = 5
	markHeight = 16
	rowHeight  = markHeight + 3
	// baseline is from a mark's top to its label's baseline.
	baseline = 12
	maxRows  = 5
	// A lane with a detail under its name needs two lines.
	twoLines         = 36
	gap      Percent = 0.5
)

func (lane *Lane) fit(rows int) *Lane {
	lane.Height = 2*padding + markHeight + (rows-1)*rowHeight
	if spare := twoLines - lane.Height; lane.Detail != "" && spare > 0 {
		lane.Height = twoLines
		for i := range lane.Marks {
			lane.Marks[i].Y += spare / 2
			lane.Marks[i].Label.Y += spare / 2
		}
	}
	return lane
}

// stacked labels every mark, and takes a new row where two would touch.
func stacked(lane *Lane, marks []Mark) *Lane {
	slices.SortStableFunc(marks, func(a, b Mark) int { return cmp.Compare(a.X, b.X) })
	var taken []Percent
	for _, m := range marks {
		from, to := m.placeLabel()
		row := slices.IndexFunc(taken, func(end Percent) bool { return end <= from })
		switch {
		case row >= 0:
		case len(taken) < maxRows:
			row, taken = len(taken), append(taken, 0)
		default:
			row, m.Label.Text = maxRows-1, ""
		}
		taken[row] = max(taken[row], to)
		m.Y, m.Height = padding+row*rowHeight, markHeight
		m.Label.Y = m.Y + baseline
		lane.Marks = append(lane.Marks, m)
	}
	return lane.fit(len(taken))
}

// placeLabel puts the label inside the mark, or else after it, or else before
// it, and returns the stretch that both take.
func (m *Mark) placeLabel() (from, to Percent) {
	width, end := widthOf(m.Label.Text)+2*gap, m.X+m.Width
	switch {
	case width <= m.Width:
		m.Label.X, m.Label.Align, m.Label.Inside = end-gap*1.5, "end", true
		return m.X, end
	case end+width <= 100:
		m.Label.X, m.Label.Align = end+gap, "start"
		return m.X, end + width
	}
	m.Label.X, m.Label.Align = m.X-gap, "end"
	return m.X - width, end
}

// inRuns puts the marks in one row, under a label for each run of like ones.
func inRuns(lane *Lane, marks []Mark) *Lane {
	free := Percent(0)
	for len(marks) > 0 {
		text := marks[0].Label.Text
		n := slices.IndexFunc(marks, func(m Mark) bool { return m.Label.Text != text })
		if n < 0 {
			n = len(marks)
		}
		if n > 1 {
			text += fmt.Sprintf(" ×%d", n)
		}
		for i, m := range marks[:n] {
			m.Y, m.Height, m.Label = padding+markHeight-2, markHeight-4, Label{}
			if x := min(m.X, 100-widthOf(text)); i == 0 && x >= free {
				m.Label, free = Label{Text: text, X: x, Y: padding + baseline - 2, Align: "start"}, x+widthOf(text)+gap
			}
			lane.Marks = append(lane.Marks, m)
		}
		marks = marks[n:]
	}
	lane.Height = twoLines
	return lane
}

// counts draws each reading in a pill.
func (l layout) counts(name string, samples evidence.Observations, read func(*evidence.Observation) string) *Lane {
	lane := &Lane{Name: name}
	var free [2]Percent
	rows := 1
	for _, o := range samples {
		m := l.mark(o, read(o))
		m.Style, m.Y, m.Height, m.Width = Count, padding, markHeight, widthOf(m.Label.Text)+3.4*gap
		// A pill starts at its time, so that it is never drawn before what it followed, and may
		// move right by its own width. Where neither row has room, a sliver stands for it.
		m.X = min(m.X, 100-m.Width)
		if row := slices.IndexFunc(free[:], func(from Percent) bool { return from <= min(m.X+m.Width, 100-m.Width) }); row < 0 {
			m.Width, m.Label.Text = gap, ""
		} else {
			m.X, m.Y, rows = max(m.X, free[row]), padding+row*rowHeight, max(rows, row+1)
			free[row] = m.X + m.Width
		}
		m.Label.X, m.Label.Y, m.Label.Align, m.Label.Inside = m.X+m.Width/2, m.Y+baseline, "middle", true
		lane.Marks = append(lane.Marks, m)
	}
	return lane.fit(rows)
}

// staircase draws each reading as a level that lasts until the next. The
// lowest reading is the floor, so that growth shows however much there was at rest.
func (l layout) staircase(g gauge, samples evidence.Observations) *Lane {
	const height, floor, rise, leastRange = 46, 3, 24, 4
	values := make([]int, len(samples))
	for i, o := range samples {
		values[i] = g.read(o)
	}
	low := slices.Min(values)
	span := max(slices.Max(values)-low, leastRange)
	lane := &Lane{Name: g.name, Height: height}
	free := Percent(0)
	for i, o := range samples {
		m := l.mark(o, "")
		end := Percent(100)
		if i+1 < len(samples) {
			end = l.clock.at(samples[i+1].At)
		}
		m.Style, m.Width, m.Height = Level, max(end-m.X-0.15, 0.1), floor+rise*(values[i]-low)/span
		m.Y = height - 3 - m.Height
		if text := strconv.Itoa(values[i]); m.X >= free {
			m.Label, free = Label{Text: text, X: min(m.X+gap/2, 100-widthOf(text)), Y: m.Y - 4, Align: "start"}, m.X+widthOf(text)+gap
		}
		lane.Marks = append(lane.Marks, m)
	}
	return lane
}
