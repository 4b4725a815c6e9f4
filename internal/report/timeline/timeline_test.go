package timeline

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/diaglab/diaglab/evidence"
)

func chartOf(t *testing.T, name string) *Chart {
	t.Helper()
	b, err := evidence.Load("../../../evidence/reference/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return New(b, nil)
}

func marks(t *testing.T, c *Chart, lane string) []Mark {
	t.Helper()
	i := slices.IndexFunc(c.Lanes, func(l *Lane) bool { return l.Name == lane })
	if i < 0 {
		t.Fatalf("no lane %q", lane)
	}
	return c.Lanes[i].Marks
}

func TestTheCommitLandsAfterTheTimeouts(t *testing.T) {
	c := chartOf(t, "B-buggy")
	retry, rows, hold := marks(t, c, "Write, instance 1")[1], marks(t, c, "Rows for key 1"), c.Holds[0]
	if retry.Style != Failure || rows[0].Label.Text != "0 rows" || rows[1].Label.Text != "2 rows" ||
		retry.X+retry.Width > hold.X+hold.Width || rows[1].X <= hold.X+hold.Width {
		t.Errorf("the retry is %+v, the hold %+v and the rows %+v", retry, hold, rows)
	}
}

func TestStarvedHealthIsLongAndPromptHealthShort(t *testing.T) {
	for name, starved := range map[string]bool{"A-buggy": true, "A-fixed": false} {
		c := chartOf(t, name)
		if health, slow := marks(t, c, "Health")[1], marks(t, c, "Slow request")[0]; (health.Width > slow.Width/2) != starved {
			t.Errorf("%s: health takes %s of the width, and the slow request %s", name, health.Width, slow.Width)
		}
	}
}

func TestLeakedDescriptorsClimb(t *testing.T) {
	for name, leaks := range map[string]bool{"C-buggy": true, "C-fixed": false} {
		if levels := marks(t, chartOf(t, name), "Open descriptors"); (levels[0].Height < levels[1].Height && levels[1].Height < levels[2].Height) != leaks {
			t.Errorf("%s: %+v", name, levels)
		}
	}
}

var anyObservation = rapid.Custom(func(t *rapid.T) *evidence.Observation {
	o := rapid.SampledFrom([]evidence.Observation{
		{HTTP: &evidence.Exchange{Role: evidence.RoleWrite, Status: 504}}, {HTTP: &evidence.Exchange{Role: evidence.RoleTraffic, Outcome: evidence.Refused}},
		{Event: &evidence.Event{Action: evidence.Held}}, {Event: &evidence.Event{Action: evidence.Released}},
		{Event: &evidence.Event{Action: evidence.Retired, Span: 500}}, {Rows: &evidence.Rows{Count: 12}},
		{Files: &evidence.Files{}}, {Files: &evidence.Files{Names: make([]string, 900)}}, {Gap: &evidence.Gap{}},
	}).Draw(t, "what")
	o.Step = rapid.SampledFrom([]evidence.Step{evidence.StepStart, evidence.StepHeld, evidence.StepRound}).Draw(t, "step")
	o.Round, o.Instance = rapid.IntRange(0, 3).Draw(t, "round"), rapid.IntRange(0, 2).Draw(t, "instance")
	o.At = evidence.Millis(rapid.IntRange(0, 1e7).Draw(t, "at")) / 10
	o.End = o.At + evidence.Millis(rapid.IntRange(0, 1e4).Draw(t, "took"))
	return &o
})

func TestAnyObservationsStayInsideTheChartAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := evidence.Observations(rapid.SliceOfN(anyObservation, 1, 60).Draw(t, "observations"))
		if clock := newClock(all, phases(all)); !slices.IsSorted(clock.positions) || len(slices.Compact(clock.positions)) != len(clock.instants) {
			t.Fatalf("%v are placed at %v", clock.instants, clock.positions)
		}
		c := New(&evidence.Bundle{Observations: all}, nil)
		if c == nil {
			return
		}
		for _, lane := range c.Lanes {
			for i, m := range lane.Marks {
				if m.Style == Count && m.Label.Text != "" && slices.ContainsFunc(lane.Marks[:i], func(earlier Mark) bool {
					return earlier.Style == Count && earlier.Label.Text != "" && earlier.Y == m.Y && earlier.X+earlier.Width > m.X+0.01
				}) {
					t.Fatalf("%+v covers an earlier reading", m)
				}
				if inside := m.X >= 0 && m.Width > 0 && m.X+m.Width <= 100.01 && m.Y >= 0 && m.Y+m.Height <= lane.Height; !inside {
					t.Fatalf("%+v is outside its lane of %d pixels", m, lane.Height)
				}
			}
		}
	})
}
