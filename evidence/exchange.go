package evidence

// Role is the purpose of a request.
type Role string

// The requests that a target may declare.
const (
	RoleHealth  Role = "health"
	RoleReady   Role = "ready"
	RoleSlow    Role = "slow"
	RoleWrite   Role = "write"
	RoleStream  Role = "stream"
	RoleTraffic Role = "traffic"
	RoleLimit   Role = "limit"
	RoleUpload  Role = "upload"
	RoleBefore  Role = "before"
	RoleRequest Role = "request"
)

// Outcome is how an exchange ended.
type Outcome string

// The outcomes. Status is set whenever headers arrived, whatever came after.
const (
	Replied Outcome = "replied" // the whole reply arrived
	Refused Outcome = "refused" // nothing was listening
	Dropped Outcome = "dropped" // the service closed or reset the connection first
	GaveUp  Outcome = "gave-up" // the driver stopped waiting
	HungUp  Outcome = "hung-up" // the driver closed a live stream on purpose
)

// Meaning is what a reply says where its status alone would mislead.
type Meaning string

// A submitted form succeeds with a redirect. Failure is a refusal that comes with a 200, as in GraphQL, or with a 500.
const (
	Success Meaning = "success"
	Failure Meaning = "failure"
)

// Exchange is one HTTP request, on a new connection unless Reused is set.
type Exchange struct {
	Role   Role   `json:"role"`
	Method string `json:"method"`
	// Name is the one under which a RoleRequest is listed.
	Name string `json:"name,omitempty"`
	// Path and Sent are as declared, with ${KEY} and secrets unexpanded.
	Path string `json:"path"`
	Sent string `json:"sent,omitempty"`
	// Key says which of the probe's idempotency keys was sent, from 1.
	Key int `json:"key,omitempty"`
	// Size is the amount that a RoleLimit request asked for.
	Size    int     `json:"size,omitempty"`
	Outcome Outcome `json:"outcome"`
	Status  int     `json:"status,omitempty"`
	Means   Meaning `json:"means,omitempty"`
	Bytes   int64   `json:"bytes,omitempty"`
	Digest  string  `json:"digest,omitempty"`
	// RetryAfter is the header of that name, in seconds.
	RetryAfter int `json:"retry_after,omitempty"`
	// RateLimited marks a 429 or 503 whose headers say that a quota is used up.
	RateLimited bool `json:"rate_limited,omitempty"`
	// FollowUp marks a request that was added to the probe's sequence to settle a doubt.
	FollowUp bool `json:"follow_up,omitempty"`
	// KeepAlive marks a request that asked to keep its connection, and Reused one that was sent on a kept connection.
	KeepAlive bool `json:"keep_alive,omitempty"`
	Reused    bool `json:"reused,omitempty"`
	// Body is the start of the reply, for targets that allow it to be kept.
	Body string `json:"body,omitempty"`
}

// Accepted reports whether the service said that it succeeded, which a 2xx status or a
// switch of protocols usually does. As in Kubernetes, a 3xx passes a health or readiness check.
func (e *Exchange) Accepted() bool {
	if e.Means != "" {
		return e.Means == Success
	}
	return e.Status/100 == 2 || e.Status == 101 || e.Status/100 == 3 && (e.Role == RoleHealth || e.Role == RoleReady)
}

// OK reports whether an accepted reply arrived whole.
func (e *Exchange) OK() bool { return e.Accepted() && e.Outcome == Replied }

// Served reports whether the service had room for the request. A listed
// request may be turned down, as a repeat often is, and is served all the same.
func (e *Exchange) Served() bool {
	if e.Role == RoleRequest {
		return e.Outcome == Replied && (e.Status < 500 || e.Means == Failure) && e.Status != 429
	}
	return e.Accepted() && e.Outcome != GaveUp
}

// Call is one request that the service sent to the driver's stub dependency.
type Call struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	// Effect marks the call that must happen once for each write.
	Effect bool `json:"effect,omitempty"`
	// Key is the probe's key that the call mentions, if any.
	Key int `json:"key,omitempty"`
	// Forwarded has a digest of each header that could carry an idempotency key, sorted and joined by spaces.
	Forwarded string `json:"forwarded,omitempty"`
}

// TurnedDown reports a refusal that is about the request itself, and not about how often it is sent.
func (e *Exchange) TurnedDown() bool {
	return e.Status >= 200 && e.Status < 500 && e.Status != 429 && !e.Accepted()
}
