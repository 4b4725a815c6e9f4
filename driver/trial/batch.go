package trial

import "github.com/diaglab/diaglab/evidence"

// runBatch ends with the references again, in case a value is the same in two quick runs and changes later.
func (r *replica) runBatch(b batch, advance func()) {
	if !r.stands(false) {
		return
	}
	expected, matched := r.references(b[0]), true
	for _, script := range b {
		if r.Err() != nil || !r.stands(false) {
			return
		}
		matched = r.try(script, expected) && matched
		advance()
	}
	if b[0].Other == "" {
		r.reference(r.named(b[0].Request), 0)
	} else if p, _ := r.pairOf(b[0]); !matched {
		r.serial(p)
	}
}

func (r *replica) try(script evidence.Script, expected []evidence.State) (matched bool) {
	if script.Other != "" {
		return r.race(script, expected)
	}
	r.sweep(script)
	return true
}

// references makes the runs that a trial is compared with on this copy, and returns the states of the serial ones.
func (r *replica) references(script evidence.Script) []evidence.State {
	for _, name := range []string{script.Request, script.Other} {
		q := r.named(name)
		if _, known := r.once[q]; q != nil && !known {
			// The first run is also the warm-up, and the second shows the values that are this copy's own.
			r.once[q] = r.reference(q, 0)
			r.volatile.Learn(r.once[q], r.reference(q, 1))
		}
	}
	if script.Other == "" {
		return nil
	}
	p, _ := r.pairOf(script)
	return r.serial(p)
}

func (r *replica) reference(q *request, side int) evidence.State {
	o, _ := r.cleanRun(q, side, nil, r.likeOnce(q))
	r.keep(o)
	return o.Trial.State
}
