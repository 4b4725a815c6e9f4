package evidence

import (
	"cmp"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/dumpfile"
)

// Observation is one thing seen or done. Exactly one of its pointers is set.
type Observation struct {
	ID string `json:"id"`
	// Line is the observation's line in ObservationsFile.
	Line int `json:"-"`
	// At and End bracket the observation: for an exchange, from sending to its outcome.
	At   Millis `json:"at_ms"`
	End  Millis `json:"end_ms"`
	Step Step   `json:"step"`
	// Round counts the repetitions of a step, from 1.
	Round int `json:"round,omitempty"`
	// Instance counts the service's processes in order of starting, from 1.
	Instance int `json:"instance,omitempty"`

	HTTP        *Exchange    `json:"http,omitempty"`
	Call        *Call        `json:"call,omitempty"`
	Event       *Event       `json:"event,omitempty"`
	Stacks      *Stacks      `json:"stacks,omitempty"`
	Rows        *Rows        `json:"rows,omitempty"`
	Sessions    *Sessions    `json:"sessions,omitempty"`
	Descriptors *Descriptors `json:"descriptors,omitempty"`
	Sockets     *Sockets     `json:"sockets,omitempty"`
	CPU         *CPU         `json:"cpu,omitempty"`
	Files       *Files       `json:"files,omitempty"`
	Processes   *Processes   `json:"processes,omitempty"`
	Counters    *Counters    `json:"counters,omitempty"`
	Settings    *Settings    `json:"settings,omitempty"`
	Log         *Log         `json:"log,omitempty"`
	Exit        *Exit        `json:"exit,omitempty"`
	Gap         *Gap         `json:"gap,omitempty"`
	Plan        *Plan        `json:"plan,omitempty"`
	Trial       *Trial       `json:"trial,omitempty"`
}

// Took is how long the observation lasted.
func (o *Observation) Took() Millis { return o.End - o.At }

// Action is something that the driver did.
type Action string

// The driver's actions, and what Event.Span means for each.
const (
	Started      Action = "started"   // At to End is from exec to listening; Span is the doubt about End
	Held         Action = "held"      // writes are locked out
	Released     Action = "released"  // the lock is given up
	Terminated   Action = "sigterm"   // Span is how long the service is given
	Killed       Action = "sigkill"   //
	Routed       Action = "routed"    // traffic now reaches the instance
	Retired      Action = "retired"   // Span is how long traffic still reaches the instance
	UpstreamSlow Action = "slowed"    // Span is the stub's delay
	UpstreamDown Action = "failed"    // the stub answers 503
	Loaded       Action = "loaded"    // Count slow requests are sent; Span is health's timeout, if it has one
	Disconnected Action = "hung-up"   // Count streams were opened and left, one after another
	Repeated     Action = "repeated"  // Count requests were completed, one after another
	KeptOpen     Action = "kept-open" // Count idle keep-alive connections are still open
	NoEffect     Action = "no-effect" // the driver waited Span for the effect of Key, in vain
	Rescued      Action = "reclaimed" // leftovers are reclaimed, after the observations
)

// Event is one action of the driver.
type Event struct {
	Action Action `json:"action"`
	Span   Millis `json:"span_ms,omitempty"`
	Count  int    `json:"count,omitempty"`
	Key    int    `json:"key,omitempty"`
	// Table is the one that a Held event locks.
	Table string `json:"table,omitempty"`
	// Signal is the signal of a Terminated event. Empty means SIGTERM.
	Signal string `json:"signal,omitempty"`
}

// SignalName names the signal of a Terminated event.
func (e *Event) SignalName() string { return cmp.Or(e.Signal, "SIGTERM") }

// Stacks is a dump, in the text form of its runtime.
type Stacks struct {
	File string `json:"file"`
	Text []byte `json:"-"`
	// Dump is Text, parsed. Use NewStacks to keep the two in step.
	Dump *stacks.Dump `json:"-"`
}

// NewStacks parses a dump.
func NewStacks(text []byte) (*Stacks, error) {
	dump, err := dumpfile.Parse(text)
	if err != nil {
		return nil, err
	}
	return &Stacks{Text: text, Dump: dump}, nil
}

// Rows is the result of the target's row query for one key.
type Rows struct {
	Key   int `json:"key"`
	Count int `json:"count"`
	// Digest is comparable only for one key. Like Columns, it leaves timestamps aside.
	Digest  string   `json:"digest,omitempty"`
	Columns []Column `json:"columns,omitempty"`
	// Moved is for the totals of whole tables that one write moves: a count of rows, named as its table, or a
	// sum, named table/column. It has how many times as far the key's requests have moved each.
	Moved map[string]int `json:"moved,omitempty"`
}

// Same reports whether two results for one key hold the same rows.
func (r *Rows) Same(other *Rows) bool { return r.Count == other.Count && r.Digest == other.Digest }

// Column is one selected column. Its digest is comparable across the keys of one run.
type Column struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	// Exact is the digest with the timestamps, if the column has any.
	Exact  string `json:"exact,omitempty"`
	Number bool   `json:"number,omitempty"`
}

// Sessions is the service's part of pg_stat_activity.
type Sessions struct {
	List []Session `json:"list"`
	// Unattributed is set where the list may hold other clients' sessions.
	Unattributed bool `json:"unattributed,omitempty"`
}

// Session is one database connection. State is empty where the server hid it.
type Session struct {
	PID   int    `json:"pid"`
	State string `json:"state"`
	// WaitType and Wait are wait_event_type and wait_event.
	WaitType string `json:"wait_type,omitempty"`
	Wait     string `json:"wait,omitempty"`
	// Query has its literals masked.
	Query string `json:"query,omitempty"`
	// Age is how long the session has been in its state.
	Age Millis `json:"age_ms"`
}

// Descriptors is what the service's process tree has open.
type Descriptors struct {
	List []Descriptor `json:"list"`
}

// DescriptorKind sorts descriptors into what can leak and the rest.
type DescriptorKind string

// The kinds of descriptor.
const (
	FileDescriptor   DescriptorKind = "file"
	SocketDescriptor DescriptorKind = "socket"
	PipeDescriptor   DescriptorKind = "pipe"
	OtherDescriptor  DescriptorKind = "other"
)

// Descriptor is one open descriptor.
type Descriptor struct {
	FD   int            `json:"fd"`
	Kind DescriptorKind `json:"kind"`
	Name string         `json:"name"`
}

// Sockets is the service's TCP sockets. One that its peer has reset is
// missing here, although its descriptor is still open.
type Sockets struct {
	List []Socket `json:"list"`
}

// Socket is one TCP socket. Addresses are left out.
type Socket struct {
	State      string `json:"state"`
	LocalPort  int    `json:"local_port"`
	RemotePort int    `json:"remote_port,omitempty"`
	// Peer is "client", "database", "dependency", or empty if unknown.
	Peer string `json:"peer,omitempty"`
}

// CPU is the processor time that the process tree has used so far.
type CPU struct {
	Used Millis `json:"used_ms"`
	// Cores is how many the machine has.
	Cores int `json:"cores,omitempty"`
}

// Files lists the service's temporary files or, with RemovedOnExit, the
// files that it should remove when it stops.
type Files struct {
	RemovedOnExit bool     `json:"removed_on_exit,omitempty"`
	Names         []string `json:"names"`
}

// Processes is the live part of the process tree.
type Processes struct {
	List []Process `json:"list"`
}

// Process is one process. Main marks the one that the driver started.
type Process struct {
	PID  int    `json:"pid"`
	Name string `json:"name"`
	Main bool   `json:"main,omitempty"`
	// Listens marks one that has the service's port.
	Listens bool `json:"listens,omitempty"`
	// Unreaped marks a child that has ended and that its parent has not waited for.
	Unreaped bool `json:"unreaped,omitempty"`
	// Threads is 0 where they were not counted.
	Threads int `json:"threads,omitempty"`
}

// Counters is what the service says of itself. No verdict rests on it.
type Counters struct {
	Values map[string]int64 `json:"values"`
}

// Settings is the limit that the config probe gave in each place. Flag is
// empty when no flag was passed; Environment is empty when set to "".
type Settings struct {
	File        string `json:"file"`
	Environment string `json:"environment"`
	Flag        string `json:"flag"`
}

// Log is an instance's output, with secrets masked.
type Log struct {
	File string `json:"file"`
	Text []byte `json:"-"`
	// Secrets are those that the driver handed out and found in the output.
	Secrets []Secret `json:"secrets,omitempty"`
}

// Secret is the first place where a handed-out secret shows in a log.
type Secret struct {
	Name string `json:"name"`
	Line int    `json:"line"`
}

// Exit is how the started process ended.
type Exit struct {
	Code   int    `json:"code"`
	Signal string `json:"signal,omitempty"`
	// Unasked marks the exit of an instance that had been healthy and was not told to stop.
	Unasked bool `json:"unasked,omitempty"`
}

// Killed reports whether the process ended by SIGKILL, which is never graceful.
func (e *Exit) Killed() bool { return e.Signal == "SIGKILL" }

// Gap is an observation that could not be made.
type Gap struct {
	What string `json:"what"`
	Why  string `json:"why"`
	// MissedWindow marks a gap of timing, which a wider run may close.
	MissedWindow bool `json:"missed_window,omitempty"`
}
