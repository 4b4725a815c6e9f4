package fault

// Pair is two faults of a family in one service, each with symptoms that the other does not explain.
type Pair struct {
	First, Second *Fault
	Buggy         Twin
}

// Beside gives the pair's other fault, or nil if the pair does not have this one.
func (p Pair) Beside(f *Fault) *Fault {
	switch f {
	case p.First:
		return p.Second
	case p.Second:
		return p.First
	}
	return nil
}
