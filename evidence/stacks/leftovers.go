package stacks

// Beyond keeps, at each place, the tasks that are more than another process has there.
func (t Tasks) Beyond(other Tasks) (more Tasks) {
	usual := other.Sizes()
	for _, g := range t {
		place := g.Place()
		more = append(more, Tasks{g}.WhereID(func(int64) bool { usual[place]--; return usual[place] < 0 })...)
	}
	return more
}

// MayBeLeft lists the tasks that requests may have left behind, for a dump with none at rest to compare it with.
// It passes over a task that is alone at its place and whose parent lives, as are most of those that a program starts with.
func (d *Dump) MayBeLeft() Tasks {
	active, alive := d.Tasks.Active().Lacking(Main), d.Tasks.IDs()
	sizes := active.Sizes()
	return active.Where(func(g *Group) bool {
		return g.Is(Handler|Produces) || g.Activity == HoldingBody || sizes[g.Place()] > 1 || len(g.Parents) == 0 || !alive[g.Parents[0]]
	})
}
