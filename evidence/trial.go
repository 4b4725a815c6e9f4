package evidence

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Fault is what the gate does in a trial. The names are fixed: trial ids hold them.
type Fault string

// Clean and Serial are the runs that the others are compared with.
const (
	Clean  Fault = "clean"
	Serial Fault = "serial"

	Fails     Fault = "fail"
	ReplyLost Fault = "lost"
	HangUp    Fault = "hang-up"
	Kill      Fault = "kill"
	Hangs     Fault = "hang"
	StaysDown Fault = "down"
	Restart   Fault = "restart"

	// Hold stops the first request before a point while the second runs.
	Hold Fault = "hold"
	// BothRead stops both requests before their first writes.
	BothRead Fault = "both-read"
)

// SweepFaults lists the faults of a sweep, the simplest first.
var SweepFaults = []Fault{Fails, ReplyLost, HangUp, Kill, Hangs, StaysDown, Restart}

// PoolSize is more connections than a service is likely to lose before it has none.
const PoolSize = 32

// Script says what a trial does. Its text is the trial's id.
type Script struct {
	Request string `json:"request"`
	// Other is the second request of a race, and SameKey is set if both send one ${KEY}.
	Other   string `json:"other,omitempty"`
	SameKey bool   `json:"same_key,omitempty"`
	Fault   Fault  `json:"fault"`
	// Point counts the points of the request's plan, from 1.
	Point int `json:"point,omitempty"`
	// Times, if more than 1, is how often the fault is injected to see whether something runs out.
	Times int `json:"times,omitempty"`
}

// ID is, for example, "order/fail/3", "order+refund/hold/2", "order=order/both-read" or "order/fail/3/x32".
func (s Script) ID() string {
	id := s.Request
	switch {
	case s.SameKey:
		id += "=" + s.Other
	case s.Other != "":
		id += "+" + s.Other
	}
	id += "/" + string(s.Fault)
	if s.Point > 0 {
		id += fmt.Sprint("/", s.Point)
	}
	if s.Times > 1 {
		id += fmt.Sprint("/x", s.Times)
	}
	return id
}

// ParseScript reads a trial's id.
func ParseScript(id string) (s Script, ok bool) {
	parts := strings.Split(id, "/")
	if len(parts) < 2 {
		return s, false
	}
	s.SameKey, s.Fault = strings.Contains(parts[0], "="), Fault(parts[1])
	s.Request, s.Other, _ = strings.Cut(strings.Replace(parts[0], "=", "+", 1), "+")
	for _, part := range parts[2:] {
		if times, repeated := strings.CutPrefix(part, "x"); repeated {
			s.Times, _ = strconv.Atoi(times)
		} else {
			s.Point, _ = strconv.Atoi(part)
		}
	}
	return s, s.ID() == id
}

// Plan is what the clean runs showed of one request, and the trials that follow from that.
type Plan struct {
	Request string `json:"request"`
	// Reply is that of a clean run. Unless it is a success, the request has no points and no trials.
	Reply  Exchange `json:"reply"`
	Points []Point  `json:"points,omitempty"`
	// Trials counts those that this run is to make with the request first.
	Trials int `json:"trials"`
	// LeftOut says which trials were not made, and why.
	LeftOut []string `json:"left_out,omitempty"`
	// Unfit says why a request that succeeds could not be tried at all.
	Unfit string `json:"unfit,omitempty"`
	// Idle marks one that changes nothing, although its method is not that of a read.
	Idle bool `json:"idle,omitempty"`
	// Ignored lists what was learned to be bookkeeping or background work, and is in no state.
	Ignored []string `json:"ignored,omitempty"`
}

// Point is a statement, or a call to the stub, as the gate saw it.
type Point struct {
	// Text is the statement with its literals masked, or the call's method and path.
	Text string `json:"text"`
	Call bool   `json:"call,omitempty"`
	// Begins marks a statement that only opens a transaction.
	Begins bool `json:"begins,omitempty"`
	// Writes lists the tables in which it changed rows.
	Writes []string `json:"writes,omitempty"`
	// Durable marks a point after which a write was committed or an effect sent.
	Durable bool `json:"durable,omitempty"`
	// Error is the SQLSTATE with which the server refused it.
	Error string `json:"error,omitempty"`
	// Where is the service's code that waits for it, if there are stacks.
	Where *stacks.Frame `json:"where,omitempty"`

	// Struck marks the point at which the trial's fault was injected.
	Struck bool `json:"struck,omitempty"`
	// Second marks a point of a race's second request, and Blocked one that waited for a lock of the first.
	Second  bool `json:"second,omitempty"`
	Blocked bool `json:"blocked,omitempty"`
}

// Deadlock is the SQLSTATE of a transaction that the server ended to break a deadlock.
const Deadlock = "40P01"

// Trial is one run of a script from the starting state.
type Trial struct {
	Script
	// Copy counts the copies of the service, each with its own database, from 1. States compare only within one copy.
	Copy int `json:"copy"`
	// Fresh marks the first thing that a copy did.
	Fresh bool `json:"fresh,omitempty"`
	// Struck is false if the point never came, and Injected counts the times that it did, if that is more than one.
	Struck   bool `json:"struck,omitempty"`
	Injected int  `json:"injected,omitempty"`
	// Points are in the order in which they went on from the gate. Those of the client's retries are left out.
	Points []Point `json:"points,omitempty"`
	// Replies has one exchange, or two for a race.
	Replies []Exchange `json:"replies"`
	State   State      `json:"state"`

	// Retry is set if the request was not acknowledged, and has a key or left nothing but a mark that it was under way.
	Retry *Retries `json:"retry,omitempty"`
	// Outage is set for the faults Hangs and StaysDown.
	Outage *Outage `json:"outage,omitempty"`
	// Open has the sessions that were left in a transaction, and Locks counts the advisory locks that were left.
	Open  []Session `json:"open,omitempty"`
	Locks int       `json:"locks,omitempty"`
	// Abandoned counts the connections, one for each injection, that stayed open and were never used again.
	Abandoned int `json:"abandoned,omitempty"`
	// Next is the clean request that followed, unless a retry had succeeded.
	Next *Retries `json:"next,omitempty"`
	// Exit is set if the service ended unasked.
	Exit *Exit `json:"exit,omitempty"`
}

// Retries is one request, sent until it succeeded or the driver gave up.
type Retries struct {
	Count int      `json:"count"`
	Took  Millis   `json:"took_ms"`
	Last  Exchange `json:"last"`
	// Points counts those that the last try reached.
	Points int `json:"points"`
	// Aged is set if the times in the rows that the trial wrote were put back, so that any lease had run out.
	Aged bool `json:"aged,omitempty"`
	// State is what was left in the end. Trial.Next has none.
	State State `json:"state,omitempty"`
}

// Backoff is the least pause between two calls that counts as one.
const Backoff Millis = 40

// Outage is what a service did about a dependency that was silent or failing.
type Outage struct {
	// Calls counts those during the outage, and Planned those that a clean run has from the same point on.
	Calls   int `json:"calls"`
	Planned int `json:"planned,omitempty"`
	// Pause is the time between two calls that a quarter of them stayed below.
	Pause Millis `json:"pause_ms,omitempty"`
	// Polling is the period of the service's work in the background, if the calls came after the reply.
	Polling Millis `json:"polling_ms,omitempty"`
	// Waited is how long a silent call lasted, and GaveUp is set if the service ended it.
	Waited Millis `json:"waited_ms,omitempty"`
	GaveUp bool   `json:"gave_up,omitempty"`
	// Deadline is how long it may wait.
	Deadline Millis `json:"deadline_ms,omitempty"`
}

// Final is the state in which the trial ended.
func (t *Trial) Final() State {
	if t.Retry != nil {
		return t.Retry.State
	}
	return t.State
}

// IsReference reports whether the trial is one that others are compared with.
func (s Script) IsReference() bool { return s.Fault == Clean || s.Fault == Serial }
