package facts

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
)

// differing names the columns whose values differ between two counts, timestamps aside.
func differing(a, b *evidence.Observation) []string {
	return columnsWhere(a, b, func(a, b evidence.Column) bool { return a.Digest != b.Digest })
}

func columnsWhere(a, b *evidence.Observation, keep func(a, b evidence.Column) bool) (names []string) {
	for i, column := range a.Rows.Columns[:min(len(a.Rows.Columns), len(b.Rows.Columns))] {
		if keep(column, b.Rows.Columns[i]) {
			names = append(names, column.Name)
		}
	}
	return names
}

func without(names, others []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(others, name) })
}

// ChangedByRepeats names the columns that changed with every repeat of key 2, and in no pause between them.
// It also returns the counts that show it.
func (r *Retry) ChangedByRepeats() (columns []string, shown evidence.Observations) {
	before, repeats, pauses := r.Repeat.Rows, 0, 0
	columns = differing(r.Once.Rows, before)
	for _, after := range r.again.Of(evidence.KindRows) {
		if changed := differing(before, after); len(r.again.Requests(evidence.RoleWrite).Between(before.End, after.At)) > 0 {
			columns, repeats = without(columns, without(slices.Clone(columns), changed)), repeats+1
		} else {
			columns, pauses = without(columns, changed), pauses+1
		}
		before = after
	}
	if repeats == 0 || pauses == 0 {
		return nil, nil
	}
	return columns, evidence.Observations{r.Once.Rows, r.Repeat.Requests.Last(), r.Repeat.Rows, before}
}

// ChangedByOverlap names the columns of numbers that are alike for the keys written before
// and after key 3, and differ for it. It also returns the counts that show it.
func (r *Retry) ChangedByOverlap() (columns []string, shown evidence.Observations) {
	rows := r.otherKey.Of(evidence.KindRows)
	before, raced, after := rows.Key(evidence.KeyRepeated).Last(), rows.Key(evidence.KeyRaced).Last(), rows.Key(evidence.KeyOther).Last()
	if before == nil || raced == nil || after == nil || raced.Rows.Count != after.Rows.Count {
		return nil, nil
	}
	columns = columnsWhere(raced, after, func(a, b evidence.Column) bool { return a.Number && a.Digest != b.Digest })
	return without(columns, differing(before, after)), evidence.Observations{r.Race.Waiting, raced, after}
}

// Moved names totals of whole tables that moved further than one write moves them.
type Moved struct {
	// Tables gained or lost rows, and Sums are columns of the other tables.
	Tables, Sums []string
	Shown        evidence.Observations
}

// MovedByRepeats has the totals that each repeat of key 2 moved as far as its first write did, and that stood still in the pause.
func (r *Retry) MovedByRepeats() Moved {
	later := r.again.Of(evidence.KindRows)
	m := moved([]int{2, 3, 3, 4}, append(evidence.Observations{r.Repeat.Rows}, later...))
	m.Shown = evidence.Observations{r.Once.Rows, r.Repeat.Requests.Last(), r.Repeat.Rows, later.Last()}
	return m
}

// MovedByOverlap has the totals that key 3 moved twice as far as the keys before and after it.
func (r *Retry) MovedByOverlap() Moved {
	other := r.otherKey.Of(evidence.KindRows).Key(evidence.KeyOther).First()
	m := moved([]int{1, 2, 1}, evidence.Observations{r.Repeat.Rows, r.Race.Rows, other})
	m.Shown = evidence.Observations{r.Race.Waiting, r.Race.Rows, other}
	return m
}

// moved finds the totals that have the given multiples in turn.
func moved(multiples []int, counts evidence.Observations) (m Moved) {
	if len(counts) != len(multiples) || slices.Contains(counts, nil) {
		return m
	}
	matches := func(total string) bool {
		return slices.EqualFunc(counts, multiples, func(o *evidence.Observation, times int) bool { return o.Rows.Moved[total] == times })
	}
	for _, total := range slices.Sorted(maps.Keys(counts[0].Rows.Moved)) {
		switch table, column, _ := strings.Cut(total, "/"); {
		case !matches(total):
		case column == "":
			m.Tables = append(m.Tables, table)
		case !matches(table):
			m.Sums = append(m.Sums, table+"."+column)
		}
	}
	return m
}

// BeforeChange is the last count of key 2 before its body was changed.
func (r *Retry) BeforeChange() *evidence.Observation {
	return cmp.Or(r.again.Of(evidence.KindRows).Last(), r.Repeat.Rows)
}

// ChangeStored reports whether the changed body changed the rows. A time counts,
// since the body may differ in a date alone, unless a plain repeat moves it too.
func (r *Retry) ChangeStored() bool {
	before, after := r.BeforeChange(), r.Changed.Rows
	moved := func(a, b evidence.Column) bool { return a.Exact != b.Exact }
	return !after.Rows.Same(before.Rows) || len(without(columnsWhere(before, after, moved), columnsWhere(r.Once.Rows, r.Repeat.Rows, moved))) > 0
}
