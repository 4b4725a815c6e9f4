package record

import "slices"

// Pair is one expectation as two runs met it. A side is nil where it was not expected.
type Pair struct {
	Name        string
	Left, Right *Expectation
}

// SideBySide pairs two runs' expectations by name, keeping the order of both.
func SideBySide(left, right *Run) []Pair {
	var pairs []Pair
	for i, e := range left.Expectations {
		pairs = append(pairs, Pair{Name: e.Name, Left: &left.Expectations[i]})
	}
	next := 0
	for i, e := range right.Expectations {
		at := slices.IndexFunc(pairs, func(p Pair) bool { return p.Name == e.Name })
		if at < 0 {
			at = next
			pairs = slices.Insert(pairs, at, Pair{Name: e.Name})
		}
		pairs[at].Right, next = &right.Expectations[i], at+1
	}
	return pairs
}
