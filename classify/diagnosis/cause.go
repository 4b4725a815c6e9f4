package diagnosis

import (
	"maps"
	"slices"
)

// Cause names a mechanism of failure. The names are fixed: scripts use them.
type Cause string

// The causes, by the probe that shows them. HealthStarved and
// LeakAfterDisconnect are the broader causes, given when stacks are missing or
// match no rule.
const (
	BlockingOnExecutor Cause = "blocking-on-shared-executor"
	CPUOnExecutor      Cause = "cpu-on-shared-executor"
	UpstreamOnExecutor Cause = "upstream-wait-on-shared-executor"
	LockHeldAcrossWait Cause = "lock-held-across-wait"
	NestedPoolAcquire  Cause = "nested-pool-acquire"
	LockDeadlock       Cause = "lock-deadlock"
	HealthStarved      Cause = "health-starved"

	DuplicateWrite    Cause = "duplicate-write-on-retry"
	EffectBeforeDedup Cause = "side-effect-before-dedup"
	CheckThenInsert   Cause = "check-then-insert-race"
	KeyReuseSwallowed Cause = "key-reuse-swallowed"

	LeaseNotReleased      Cause = "lease-not-released"
	DisconnectNotNoticed  Cause = "disconnect-not-noticed"
	ProducerLeftBlocked   Cause = "producer-left-blocked"
	CleanupFailed         Cause = "cleanup-failed"
	ConnectionNotReturned Cause = "connection-not-returned"
	HTTPConnectionLeak    Cause = "http-connection-leak"
	LeakAfterDisconnect   Cause = "leak-after-disconnect"

	AcceptedWorkLost   Cause = "accepted-work-lost"
	CleanupSkipped     Cause = "cleanup-skipped"
	AcceptedAfterStop  Cause = "accepted-after-stop"
	DrainNeverEnds     Cause = "drain-never-ends"
	SignalNotForwarded Cause = "signal-not-forwarded"

	ReadyBeforeInitialised Cause = "ready-before-initialised"
	ListenerClosedEarly    Cause = "listener-closed-while-ready"
	LivenessTiedToUpstream Cause = "liveness-tied-to-dependency"

	ConfigPrecedence Cause = "config-precedence"
	SecretInLog      Cause = "secret-in-log"
)

// Repair says in a sentence how the cause is mended. It is empty for a name
// that is no cause.
func (c Cause) Repair() string { return repairs[c] }

// Causes lists every cause, by name.
func Causes() []Cause { return slices.Sorted(maps.Keys(repairs)) }

var repairs = map[Cause]string{
	BlockingOnExecutor: "Give the slow work its own bounded executor, and refuse with 503 when that is full.",
	CPUOnExecutor:      "Give the computation its own bounded executor, so that health never queues behind it.",
	UpstreamOnExecutor: "Call the dependency from its own bounded executor, with a timeout.",
	LockHeldAcrossWait: "Do the slow work outside the lock; hold the lock only to read or publish the result.",
	NestedPoolAcquire:  "Hold one connection at a time: query through the open transaction, or before it begins.",
	LockDeadlock:       "Take locks in one order everywhere, and never take a read lock twice.",
	HealthStarved:      "Find what health shares with the slow requests (workers, a lock, a pool) and separate them.",

	DuplicateWrite:    "Make the key UNIQUE, insert with ON CONFLICT DO NOTHING, and return the first result again.",
	EffectBeforeDedup: "Cause the effect only after the insert has won, and forward the idempotency key.",
	CheckThenInsert:   "Let a UNIQUE constraint decide; a look before the insert cannot see another attempt in flight.",
	KeyReuseSwallowed: "On a conflict, compare the payload with the stored one and answer 422 when they differ.",

	LeaseNotReleased:      "Release the permit and the file exactly once on every way out of the stream.",
	DisconnectNotNoticed:  "Wait on the request's context as well as on the next event.",
	ProducerLeftBlocked:   "Make every send select on the request's context too.",
	CleanupFailed:         "Check the delete's error, keep the path and the reason, and try again.",
	ConnectionNotReturned: "Defer the Rollback or Close as soon as the connection is taken.",
	HTTPConnectionLeak:    "Defer Body.Close as soon as the response arrives, and pass the request's context.",
	LeakAfterDisconnect:   "Give back what the stream took on every way out, the client's disconnect included.",

	AcceptedWorkLost:   "On SIGTERM stop accepting, wait for accepted work, and only then cancel workers and close pools.",
	CleanupSkipped:     "Run every stop hook, keep each failure, and let none end the chain.",
	AcceptedAfterStop:  "Decide to stop and to accept under one lock, and give back the place of a refused job.",
	DrainNeverEnds:     "End open streams when the stop begins, and give the drain a deadline inside the grace period.",
	SignalNotForwarded: "Start the service with exec, so that it is the process that gets the signal.",

	ReadyBeforeInitialised: "Report ready only after the start-up tasks have finished.",
	ListenerClosedEarly:    "On SIGTERM fail readiness, serve on through the routing delay, and then drain.",
	LivenessTiedToUpstream: "Let liveness speak of the process alone, and degrade when the dependency is down.",

	ConfigPrecedence: "Apply the file first, then the environment, then the flags.",
	SecretInLog:      "Log a list of chosen fields, never the whole configuration, and rotate the secret.",
}
