package gate

import "slices"

// writes are those of the open transaction.
type writes struct {
	uncommitted []write
	savepoints  []savepoint
}

type write struct {
	point *Point
	table string
}

// A savepoint comes after a number of writes.
type savepoint struct {
	name   string
	writes int
}

func (w *writes) add(point *Point, table string) {
	if point != nil && len(w.uncommitted) < maxPoints && !slices.Contains(point.Writes, table) {
		// Copies of the point may share its list, so that is never changed in place.
		point.Writes, w.uncommitted = append(slices.Clip(point.Writes), table), append(w.uncommitted, write{point, table})
	}
}

// control follows a command that the server has completed with a tag. The name is that of its savepoint, if it has one.
func (w *writes) control(tag, name string, at *Point) {
	latest := len(w.savepoints) - 1
	for tag != "SAVEPOINT" && latest >= 0 && w.savepoints[latest].name != name {
		latest--
	}
	switch {
	case tag == "SAVEPOINT":
		w.savepoints = append(w.savepoints, savepoint{name, len(w.uncommitted)})
	case tag == "RELEASE":
		w.savepoints = w.savepoints[:max(latest, 0)]
	case tag == "COMMIT":
		w.commit(at)
	case name == "" || latest < 0:
		w.rollBack()
	default:
		w.keep(w.savepoints[latest].writes)
		w.savepoints = w.savepoints[:latest+1]
	}
}

func (w *writes) commit(at *Point) {
	if len(w.uncommitted) > 0 && at != nil {
		at.Durable = true
	}
	*w = writes{}
}

// rollBack leaves only committed writes on record.
func (w *writes) rollBack() {
	w.keep(0)
	*w = writes{}
}

// keep takes all but the first n writes off the record.
func (w *writes) keep(n int) {
	for _, undone := range w.uncommitted[n:] {
		undone.point.Writes = slices.DeleteFunc(slices.Clone(undone.point.Writes), func(table string) bool { return table == undone.table })
	}
	w.uncommitted = w.uncommitted[:n]
}
