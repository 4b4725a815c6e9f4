package evidence

// MinWindow is the shortest window that proves anything: of a shorter one, scheduling alone can take half.
const MinWindow Millis = 50

// Window is the span from sending health until the first of the slow requests
// then outstanding ended. It returns that request, or nil if none was outstanding.
func Window(health *Observation, slow Observations) (first *Observation, length Millis) {
	for _, s := range slow {
		if s.End > health.At && !s.HTTP.turnedAway(s.Took(), slow) && (first == nil || s.End < first.End) {
			first = s
		}
	}
	if first == nil {
		return nil, 0
	}
	return first, first.End - health.At
}

// turnedAway holds for a refusal that came long before another slow request ended.
func (e *Exchange) turnedAway(took Millis, slow Observations) bool {
	return (e.Status == 429 || e.Status == 503) && len(slow.Where(func(o *Observation) bool { return o.Took() > 4*took })) > 0
}
