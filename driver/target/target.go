// Package target describes how to start a service and which requests it
// understands. The lab's service and a user's own are the same type.
package target

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/postgres"
)

// Target is one service. Its strings may hold ${NAME} placeholders.
type Target struct {
	// Dir is where its commands run.
	Dir          string
	Build        []string
	Start        []string
	StartTimeout time.Duration
	Env          map[string]string
	// Unset names variables that no process gets.
	Unset []string
	// Templates are files, by name, that each process finds in its TMPDIR with their placeholders filled in.
	Templates map[string]string
	// Stdin reaches the service over a pipe, where no process listing shows it.
	Stdin string

	// Pprof, Counters and Rescue are URLs that the service itself serves.
	Pprof    string
	Counters string
	Rescue   string

	Database Database
	// Schema is SQL. Migrate comes after it, and Setup last.
	Schema  string
	Migrate [][]string
	Setup   [][]string
	// Migrated, if set, has had Schema and Migrate, and each database begins as a copy of it.
	Migrated *postgres.Space
	// Services are commands, by name, that run beside the service from before Setup to the end.
	Services map[string][]string

	Vars    []Var
	Headers map[string]string

	// Instances is 1 for a service that cannot run twice at once, else 2.
	Instances int
	// HealthTimeout is the longest that health may take to answer.
	HealthTimeout time.Duration
	// StopSignal asks the service to stop. Zero means SIGTERM.
	StopSignal syscall.Signal

	Health   Request
	Ready    *Request
	Traffic  *Request
	Slow     *Slow
	Write    *Write
	Stream   *Stream
	Upstream *Upstream
	Limit    *Limit

	// Before is sent in order once the first instance is healthy, and leaves the starting state.
	Before []Before
	// Requests are what sweep, race and repeat work on.
	Requests []Named
	// Ignore lists what no comparison of states looks at: "table", "table.column", or a call such as "POST /metrics".
	Ignore []string
	// Settle is the longest that work in the background takes to begin after a reply.
	Settle time.Duration
	Search Search

	// Grace is how long the service has to stop. Parting stands in for it at
	// the end of the probes that do not judge the stop.
	Grace         time.Duration
	Parting       time.Duration
	RemovedOnExit []string
	RoutingDelay  time.Duration
	PreStop       time.Duration

	// HidesValues keeps out of the bundle whatever may quote a row or a parameter, as the service's output does on an error.
	HidesValues bool
	// Gated has the service reach its database and the stub through the gate.
	Gated bool
	// KeepBodies allows bodies into the bundle. A user's may hold anything.
	KeepBodies bool
}

// Features lists the optional parts that the target has.
func (t *Target) Features() []evidence.Feature {
	features := []evidence.Feature{}
	for feature, has := range map[evidence.Feature]bool{
		evidence.HasStacks:           t.Pprof != "",
		evidence.HasDatabase:         t.Database != NoDatabase,
		evidence.HasSlow:             t.Slow != nil,
		evidence.HasWrite:            t.Write != nil,
		evidence.HasEffect:           t.Write != nil && t.Write.Effect != "",
		evidence.HasChangedBody:      t.Write != nil && t.Write.ChangedBody != "",
		evidence.HasRemovedOnExit:    len(t.RemovedOnExit) > 0,
		evidence.HasOptionalUpstream: t.Upstream != nil && t.Upstream.Optional,
	} {
		if has {
			features = append(features, feature)
		}
	}
	slices.Sort(features)
	return features
}

func (t *Target) requests() []*Request {
	requests := []*Request{&t.Health, t.Ready, t.Traffic}
	if t.Slow != nil {
		requests = append(requests, &t.Slow.Request)
	}
	if t.Write != nil {
		requests = append(requests, &t.Write.Request)
	}
	if t.Stream != nil {
		requests = append(requests, &t.Stream.Request)
	}
	for i := range t.Before {
		requests = append(requests, &t.Before[i].Request)
	}
	for i := range t.Requests {
		requests = append(requests, &t.Requests[i].Request)
	}
	return slices.DeleteFunc(requests, func(r *Request) bool { return r == nil })
}

// AllHeaders lists the common headers and those of each request.
func (t *Target) AllHeaders() []map[string]string {
	all := []map[string]string{t.Headers}
	for _, request := range t.requests() {
		all = append(all, request.Headers)
	}
	return all
}

// GraceAfterPreStop is the time from the signal to SIGKILL. Kubernetes counts the
// pre-stop pause inside the grace period, and adds two seconds if it takes all of that.
func (t *Target) GraceAfterPreStop() time.Duration {
	if t.PreStop >= t.Grace {
		return 2 * time.Second
	}
	return t.Grace - t.PreStop
}

// Widened is the target for another try at a missed window, with a slower stub.
func (t *Target) Widened(scale int) *Target {
	wider := *t
	wider.Upstream = new(*t.Upstream)
	wider.Upstream.Delay *= time.Duration(scale)
	return &wider
}

// Database is what a target needs of PostgreSQL.
type Database int

// A schema is cheaper; a database suits a service that knows nothing of diaglab.
const (
	NoDatabase Database = iota
	OwnSchema
	OwnDatabase
)

// Var is a placeholder: a fixed Value, or the output of a Command that
// runs once the service is healthy.
type Var struct {
	Name    string
	Value   string
	Command []string
	// Public marks a value that is no secret, and so is not masked.
	Public bool
}

// Request is one HTTP request to the service's ${PORT}.
type Request struct {
	Method  string
	Path    string
	Headers map[string]string
	Body    string
	// WebSocket adds the headers of a WebSocket handshake.
	WebSocket bool
}

// Mentions reports whether a text is anywhere in the request, or in the headers common to all.
func (r Request) Mentions(text string, common map[string]string) bool {
	return strings.Contains(fmt.Sprint(r.Path, r.Headers, r.Body, common), text)
}

// Named is an ordinary request, under the name that findings use. The name has only letters, digits, "_", "-" and ".".
type Named struct {
	Name string
	Request
}

// Before is a request that prepares the service.
type Before struct {
	Request
	// Keep has, for each placeholder that the reply gives a value, a JSON path such as "$.token" or "header:Location".
	Keep map[string]string
}

// Search varies how the trials of sweep and race are run.
type Search struct {
	// Only, if set, is the one trial to run.
	Only *evidence.Script
	// Jobs is how many copies of the service may run at once. With 0 the probe chooses.
	Jobs int
	// Shard, from 1, is which of Shards equal parts of the trials to run. With no Shards, all are run.
	Shard, Shards int
	// Suspects gives the trials that must be seen again on a fresh process, in lists that each show one fault.
	Suspects func(evidence.Observations) [][]evidence.Script
	// Progress, if set, is told how many of the trials are done.
	Progress func(done, total int)
	// Refused, if set, is given the masked start of the reply to a request that fails a clean run. No bundle holds that.
	Refused func(request, reply string)
	// Warn, if set, is told at once of what the user may want to stop and mend. No bundle holds that either.
	Warn func(string)
	// Crashed, if set, is given the masked end of the output of an instance that ended unasked, under HidesValues.
	Crashed func(output string)
}

// Slow is a request that takes long enough to observe the service meanwhile.
type Slow struct {
	Request
	// Concurrency is 0 if the probe may choose the load.
	Concurrency int
	// Timeout is how long the driver waits for the replies.
	Timeout time.Duration
}

// Write is a request that stores rows under ${KEY}.
type Write struct {
	Request
	ChangedBody string
	// Table is locked to hold the write. Rows selects what it stored, with the key as $1.
	// The harness can find either if it is empty.
	Table string
	Rows  string
	// Effect is the call to the dependency, as "POST /notify", that must happen once.
	Effect string
	// Instances is 1 for a service that cannot run twice, else 2.
	Instances int
	// Hold is the least time for which the lock is kept.
	Hold time.Duration
	// GiveUp is how long the driver waits for the reply to a held write.
	GiveUp time.Duration
	// Timeout is how long a write may take to finish, retries included.
	Timeout time.Duration
}

// Stream is a request whose reply goes on until the client leaves.
type Stream struct {
	Request
	// Rounds are watched one by one. Batches are the numbers of quick disconnects that
	// may follow: all but the last must add up to more than any pool of the service holds.
	Rounds  int
	Batches []int
	// Reading is the longest that a round reads before it hangs up.
	Reading time.Duration
	// Settle is the longest that the service may take to clean up.
	Settle time.Duration
}

// Upstream describes the stub dependency at ${UPSTREAM_URL}.
type Upstream struct {
	Optional bool
	// Responses are keyed as "GET /price". Any other call gets 200 and "{}".
	Responses map[string]Response
	// Delay is how slow the stub becomes under the starve probe.
	Delay time.Duration
	// Deadline is how long the service may wait for a stub that never answers.
	Deadline time.Duration
}

// Response is one canned reply of the stub.
type Response struct {
	Status int
	Body   string
	// Stream sends the body again and again until the caller leaves.
	Stream bool
}

// Limit is a setting that can be given in a file, a variable and a flag, and a
// request for ${SIZE} items that succeeds only within it.
type Limit struct {
	Request
	// File is created in the service's TMPDIR, holding Content with ${LIMIT}.
	File     string
	Content  string
	Variable string
	Flag     string
}
