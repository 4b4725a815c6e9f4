package stacks

// Activity is what a task is doing, read from its wait state and from frames of the standard
// library and well-known drivers alone. Group.Doing words it for a runtime other than Go.
type Activity string

// The activities that rules tell apart.
const (
	Computing   Activity = "running"
	Sleeping    Activity = "sleeping"
	Locking     Activity = "waiting for a lock"
	Acquiring   Activity = "waiting for a pooled connection"
	Querying    Activity = "waiting for the database"
	RoundTrip   Activity = "in an HTTP round trip"
	Sending     Activity = "blocked on a channel send"
	Receiving   Activity = "waiting on a channel"
	Joining     Activity = "waiting for other goroutines"
	InputOutput Activity = "waiting for I/O"
	Draining    Activity = "in http.Server.Shutdown"
	// HoldingBody is a client connection whose response body nobody has
	// read to its end or closed.
	HoldingBody Activity = "holding an unclosed response body"
	// Housekeeping covers the runtime, listeners, idle connections, a library's
	// idle workers and janitors, and the task that wrote the dump.
	Housekeeping Activity = "in the background"
	// Unknown is a task of a counted form whose frames do not show its
	// state. Most are parked on a channel.
	Unknown Activity = "parked, probably on a channel"
)

// Trait is something that a stack shows of a task, beside its activity.
type Trait uint32

// The traits. Each runtime's reader knows the frames that show them.
const (
	// Handler is a task that runs a request's handler. An idle connection is
	// not one, and neither is the request that asked for the dump.
	Handler Trait = 1 << iota
	Main
	// Connection is a server's task for one HTTP/1 connection, and InRequest one that has a request in hand.
	Connection
	InRequest
	// WatchesClient waits for its parent's client to leave.
	WatchesClient
	// WatchesTransaction lives as long as a transaction or result set that its parent opened.
	WatchesTransaction
	WantsReadLock
	// WantsWriteLock is first in line, and waits only for the readers to leave.
	WantsWriteLock
	WantsSharedLock
	InOnce
	// UsesConnection is at work on a database connection.
	UsesConnection
	// BeginsTransaction is in the call that opens one, and InTransaction in a callback that runs within one.
	BeginsTransaction
	InTransaction
	ReadsBody
	// Produces is blocked handing something to a consumer.
	Produces
	// Selects waits for any of several things, and OnCondition for a condition variable.
	Selects
	OnCondition
	// Leaked is a task that the garbage collector found can never wake.
	Leaked
	// WantsSlot waits at a semaphore, or at another limit on how many may be inside.
	WantsSlot
	// HoldsSlot runs in a slot of a limited group.
	HoldsSlot
	// Streams is in a library call that serves a stream or a WebSocket.
	Streams
	// KeepsConnection is one of the tasks behind a connection of an HTTP client's pool.
	KeepsConnection
	// EventLoop is a thread that other work is multiplexed on, and that must therefore never wait.
	EventLoop
	// TimesOut is in a wait that has a time limit.
	TimesOut
)
