package evidence

// Kind is which of an observation's pointers is set.
type Kind string

// The kinds, named as in the JSON form.
const (
	KindHTTP        Kind = "http"
	KindCall        Kind = "call"
	KindEvent       Kind = "event"
	KindStacks      Kind = "stacks"
	KindRows        Kind = "rows"
	KindSessions    Kind = "sessions"
	KindDescriptors Kind = "descriptors"
	KindSockets     Kind = "sockets"
	KindCPU         Kind = "cpu"
	KindFiles       Kind = "files"
	KindProcesses   Kind = "processes"
	KindCounters    Kind = "counters"
	KindSettings    Kind = "settings"
	KindLog         Kind = "log"
	KindExit        Kind = "exit"
	KindGap         Kind = "gap"
	KindPlan        Kind = "plan"
	KindTrial       Kind = "trial"
)

// Kind is empty unless exactly one of the observation's pointers is set.
func (o *Observation) Kind() Kind {
	var found Kind
	for _, c := range [...]struct {
		set  bool
		kind Kind
	}{
		{o.HTTP != nil, KindHTTP}, {o.Call != nil, KindCall}, {o.Event != nil, KindEvent},
		{o.Stacks != nil, KindStacks}, {o.Rows != nil, KindRows}, {o.Sessions != nil, KindSessions},
		{o.Descriptors != nil, KindDescriptors}, {o.Sockets != nil, KindSockets}, {o.CPU != nil, KindCPU},
		{o.Files != nil, KindFiles}, {o.Processes != nil, KindProcesses}, {o.Counters != nil, KindCounters},
		{o.Settings != nil, KindSettings}, {o.Log != nil, KindLog}, {o.Exit != nil, KindExit}, {o.Gap != nil, KindGap},
		{o.Plan != nil, KindPlan}, {o.Trial != nil, KindTrial},
	} {
		switch {
		case c.set && found != "":
			return ""
		case c.set:
			found = c.kind
		}
	}
	return found
}
