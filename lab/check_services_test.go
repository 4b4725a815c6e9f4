package lab_test

import (
	"testing"
	"time"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

// healthy stands in the tables for a verdict with no cause.
const healthy = diagnosis.Cause(diagnosis.Healthy)

func (s testServices) namesPlantedBugs(t *testing.T) {
	sideBySide(t, []planted{
		{"ledger", "gate-timer", evidence.Starve, diagnosis.BlockingOnExecutor, "main.(*api).statement", nil},
		{"ledger", "gate-cpu", evidence.Starve, diagnosis.CPUOnExecutor, "main.(*api).statement", nil},
		{"ledger", "gate-upstream", evidence.Starve, diagnosis.UpstreamOnExecutor, "main.fetchRates", nil},
		{"ledger", "gate-query", evidence.Starve, diagnosis.UpstreamOnExecutor, "main.(*api).statement", nil},
		{"ledger", "gate-pprof-too", evidence.Starve, diagnosis.HealthStarved, "", nil},
		{"ledger", "gate-timer", evidence.Starve, diagnosis.HealthStarved, "", withoutPprof},
		{"ledger", "nested-query", evidence.Starve, diagnosis.NestedPoolAcquire, "main.(*api).reconcile", nil},
		{"ledger", "nested-query-behind-gate", evidence.Starve, diagnosis.NestedPoolAcquire, "main.(*api).reconcile", nil},
		{"ledger", "gate-timer", evidence.Starve, diagnosis.BlockingOnExecutor, "main.(*api).statement", withExtra("shedding")},
		{"feed", "rebuild-under-lock", evidence.Starve, diagnosis.LockHeldAcrossWait, "main.(*server).refresh", nil},
		{"feed", "fetch-under-lock", evidence.Starve, diagnosis.LockHeldAcrossWait, "main.send", func(t *target.Target) { t.Slow.Concurrency, t.Upstream.Delay = 2, time.Second }},
		{"feed", "timer-under-lock", evidence.Starve, diagnosis.LockHeldAcrossWait, "main.(*server).refresh", func(t *target.Target) { t.Slow.Concurrency = 2 }},
		{"feed", "never-unlocks", evidence.Starve, diagnosis.LockDeadlock, "main.(*server).refresh", nil},
		{"feed", "rlock-twice", evidence.Starve, diagnosis.LockDeadlock, "main.(*cache).", nil},
		{"feed", "opposite-orders", evidence.Starve, diagnosis.LockDeadlock, "main.(*cache).", nil},
		{"feed", "nested-acquire", evidence.Starve, diagnosis.NestedPoolAcquire, "(*server).recount", nil},
		{"notes", "one-thread", evidence.Starve, diagnosis.HealthStarved, "", nil},

		{"ledger", "no-dedup", evidence.Retry, diagnosis.DuplicateWrite, "", nil},
		{"ledger", "select-then-insert", evidence.Retry, diagnosis.CheckThenInsert, "", nil},
		{"ledger", "select-then-insert", evidence.Retry, diagnosis.CheckThenInsert, "", withExtra("poller")},
		{"ledger", "repeat-always-ok", evidence.Retry, diagnosis.KeyReuseSwallowed, "", nil},
		{"feed", "announce-first", evidence.Retry, diagnosis.EffectBeforeDedup, "", nil},
		{"feed", "announce-every-time", evidence.Retry, diagnosis.EffectBeforeDedup, "", nil},
		{"mailer", "no-dedup", evidence.Retry, diagnosis.DuplicateWrite, "", nil},
		{"notes", "no-dedup", evidence.Retry, diagnosis.DuplicateWrite, "", nil},

		{"ledger", "permit-leak-blocks", evidence.Cancel, diagnosis.LeaseNotReleased, "", nil},
		{"ledger", "permit-leak-blocks", evidence.Cancel, diagnosis.LeakAfterDisconnect, "", withoutPprof},
		{"ledger", "rows-not-closed", evidence.Cancel, diagnosis.ConnectionNotReturned, "", nil},
		{"feed", "seat-leak", evidence.Cancel, diagnosis.LeaseNotReleased, "", nil},
		{"feed", "buffer-left-open", evidence.Cancel, diagnosis.LeaseNotReleased, "", nil},
		{"feed", "buffer-left-on-disk", evidence.Cancel, diagnosis.CleanupFailed, "", nil},
		{"feed", "ignores-context", evidence.Cancel, diagnosis.DisconnectNotNoticed, "main.(*server).relay", nil},
		{"feed", "ignores-write-errors", evidence.Cancel, diagnosis.DisconnectNotNoticed, "main.(*server).relay", nil},
		{"feed", "bare-send", evidence.Cancel, diagnosis.ProducerLeftBlocked, "main.produce", nil},
		{"feed", "no-rollback", evidence.Cancel, diagnosis.ConnectionNotReturned, "", nil},
		{"feed", "body-not-closed", evidence.Cancel, diagnosis.HTTPConnectionLeak, "", nil},
		{"feed", "body-not-closed", evidence.Cancel, diagnosis.LeakAfterDisconnect, "", withoutPprof},
		{"notes", "file-left-open", evidence.Cancel, diagnosis.LeakAfterDisconnect, "", nil},

		{"ledger", "no-signal-handler", evidence.Stop, diagnosis.AcceptedWorkLost, "", nil},
		{"ledger", "shutdown-with-spent-context", evidence.Stop, diagnosis.AcceptedWorkLost, "", nil},
		{"ledger", "sleeps-instead-of-draining", evidence.Stop, diagnosis.AcceptedWorkLost, "", nil},
		{"ledger", "sleeps-instead-of-draining", evidence.Stop, diagnosis.AcceptedWorkLost, "", withoutWrite},
		{"feed", "streams-outlive-shutdown", evidence.Stop, diagnosis.DrainNeverEnds, "main.(*server).relay", nil},
		{"mailer", "exits-with-jobs-queued", evidence.Stop, diagnosis.AcceptedWorkLost, "", nil},
		{"mailer", "cancels-workers", evidence.Stop, diagnosis.AcceptedWorkLost, "", nil},
		{"mailer", "fatal-before-cleanup", evidence.Stop, diagnosis.CleanupSkipped, "", nil},
		{"mailer", "workers-stop-first", evidence.Stop, diagnosis.AcceptedAfterStop, "", nil},
		{"mailer", "wrapper-keeps-signal", evidence.Stop, diagnosis.SignalNotForwarded, "", nil},
		{"mailer", "wrapper-traps-signal", evidence.Stop, diagnosis.SignalNotForwarded, "", nil},
		{"notes", "no-signal-handler", evidence.Stop, diagnosis.AcceptedWorkLost, "", nil},
		{"notes", "daemon-threads", evidence.Stop, diagnosis.AcceptedWorkLost, "", nil},

		{"mailer", "ready-at-once", evidence.Rollout, diagnosis.ReadyBeforeInitialised, "", nil},
		{"mailer", "no-lame-duck", evidence.Rollout, diagnosis.ListenerClosedEarly, "", nil},
		{"mailer", "liveness-calls-spam-filter", evidence.Rollout, diagnosis.LivenessTiedToUpstream, "", nil},

		{"ledger", "logs-headers", evidence.Cancel, diagnosis.SecretInLog, "", nil},
		{"mailer", "logs-config", evidence.Stop, diagnosis.SecretInLog, "", nil},
		{"notes", "prints-dsn", evidence.Cancel, diagnosis.SecretInLog, "", nil},
	}, s.diagnose)
}

func (s testServices) passesSoundVersions(t *testing.T) {
	cases := []planted{
		{"ledger", "sound", evidence.Starve, healthy, "", func(t *target.Target) { t.Env["EXTRA"], t.Slow.Concurrency = "shedding", 6 }},
		{"ledger", "sound-cpu", evidence.Starve, healthy, "", nil},
		{"ledger", "sound-upstream", evidence.Starve, healthy, "", nil},
		{"ledger", "sound-query", evidence.Starve, healthy, "", nil},
		{"ledger", "sound-sleeps-then-drains", evidence.Stop, healthy, "", nil},
		{"ledger", "sound-sleeps-then-drains", evidence.Stop, healthy, "", withoutWrite},
		{"ledger", "sound", evidence.Rollout, healthy, "", nil},
		{"feed", "sound-seat-back-late", evidence.Cancel, healthy, "", nil},
		{"feed", "sound-very-late", evidence.Cancel, healthy, "", nil},
		{"ledger", "sound", evidence.Retry, healthy, "", withExtra("poller")},
		{"ledger", "sound", evidence.Stop, healthy, "", func(t *target.Target) { t.Env["EXTRA"], t.Slow, t.Stream = "poller", nil, nil }},
		{"ledger", "sound", evidence.Cancel, healthy, "", withExtra("poller")},
		{"feed", "sound-quiet", evidence.Cancel, healthy, "", nil},
		{"feed", "sound", evidence.Cancel, healthy, "", withoutPprof},
		{"mailer", "sound-forwarding-wrapper", evidence.Stop, healthy, "", nil},
		{"mailer", "no-lame-duck", evidence.Rollout, healthy, "", func(t *target.Target) { t.PreStop = 2 * t.RoutingDelay }},
		{"mailer", "sound", evidence.Rollout, healthy, "", nil},
	}
	for _, service := range []string{"ledger", "feed", "notes", "mailer"} {
		for _, probe := range []evidence.Probe{evidence.Starve, evidence.Retry, evidence.Cancel, evidence.Stop} {
			if service != "mailer" || probe == evidence.Retry || probe == evidence.Stop {
				cases = append(cases, planted{service, "sound", probe, healthy, "", nil})
			}
		}
	}
	sideBySide(t, cases, s.diagnose)
}

// catchesNarrowWindows has the cases that the other subtests would crowd out.
func (s testServices) catchesNarrowWindows(t *testing.T) {
	sideBySide(t, []planted{
		{"ledger", "gate-timer", evidence.Starve, diagnosis.BlockingOnExecutor, "main.(*api).statement", withExtra("crowd")},
		{"ledger", "gate-cpu", evidence.Starve, diagnosis.CPUOnExecutor, "main.(*api).statement", withExtra("shedding")},
		{"ledger", "sound-lock-timeout", evidence.Retry, healthy, "", nil},
		{"ledger", "sound-lock-timeout", evidence.Stop, healthy, "", nil},
	}, s.diagnose)
}

func withoutPprof(t *target.Target) { t.Pprof = "" }

func withExtra(background string) func(*target.Target) {
	return func(t *target.Target) { t.Env["EXTRA"] = background }
}

func withoutWrite(t *target.Target) { t.Write = nil }
