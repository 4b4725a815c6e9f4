package lab_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

// healthy stands in the tables for a verdict with no cause.
const healthy = diagnosis.Cause(diagnosis.Healthy)

func (s testServices) namesPlantedBugs(t *testing.T) {
	sideBySide(t, []planted{
		{"ledger", "gate-timer", evidence.Starve, rules.BlockingOnExecutor, "main.(*api).statement", nil},
		{"ledger", "gate-cpu", evidence.Starve, rules.CPUOnExecutor, "main.(*api).statement", nil},
		{"ledger", "gate-upstream", evidence.Starve, rules.UpstreamOnExecutor, "main.fetchRates", nil},
		{"ledger", "gate-query", evidence.Starve, rules.UpstreamOnExecutor, "main.(*api).statement", nil},
		{"ledger", "gate-pprof-too", evidence.Starve, rules.HealthStarved, "", nil},
		{"ledger", "gate-timer", evidence.Starve, rules.HealthStarved, "main.(*api).statement", withoutPprof},
		{"ledger", "nested-query", evidence.Starve, rules.NestedPoolAcquire, "main.(*api).reconcile", nil},
		{"ledger", "nested-query-behind-gate", evidence.Starve, rules.NestedPoolAcquire, "main.(*api).reconcile", nil},
		{"ledger", "gate-timer", evidence.Starve, rules.BlockingOnExecutor, "main.(*api).statement", withExtra("shedding")},
		{"feed", "rebuild-under-lock", evidence.Starve, rules.LockHeldAcrossWait, "main.(*server).refresh", nil},
		{"feed", "fetch-under-lock", evidence.Starve, rules.LockHeldAcrossWait, "main.send", func(t *target.Target) { t.Slow.Concurrency, t.Upstream.Delay = 2, time.Second }},
		{"feed", "timer-under-lock", evidence.Starve, rules.LockHeldAcrossWait, "main.(*server).refresh", func(t *target.Target) { t.Slow.Concurrency = 2 }},
		{"feed", "never-unlocks", evidence.Starve, rules.LockDeadlock, "main.(*server).refresh", nil},
		{"feed", "rlock-twice", evidence.Starve, rules.LockDeadlock, "main.(*cache).", nil},
		{"feed", "opposite-orders", evidence.Starve, rules.LockDeadlock, "main.(*cache).", nil},
		{"feed", "nested-acquire", evidence.Starve, rules.NestedPoolAcquire, "(*server).recount", nil},
		{"notes", "one-thread", evidence.Starve, rules.BlockingOnExecutor, "do_GET", nil},

		{"ledger", "no-dedup", evidence.Retry, rules.DuplicateWrite, "", nil},
		{"ledger", "select-then-insert", evidence.Retry, rules.CheckThenInsert, "", nil},
		{"ledger", "select-then-insert", evidence.Retry, rules.CheckThenInsert, "", withExtra("poller")},
		{"ledger", "repeat-always-ok", evidence.Retry, rules.KeyReuseSwallowed, "", nil},
		{"feed", "announce-first", evidence.Retry, rules.EffectBeforeDedup, "", nil},
		{"feed", "announce-every-time", evidence.Retry, rules.EffectBeforeDedup, "", nil},
		{"mailer", "no-dedup", evidence.Retry, rules.DuplicateWrite, "", nil},
		{"notes", "no-dedup", evidence.Retry, rules.DuplicateWrite, "", nil},

		{"ledger", "permit-leak-blocks", evidence.Cancel, rules.LeaseNotReleased, "", nil},
		{"ledger", "permit-leak-blocks", evidence.Cancel, rules.LeakAfterDisconnect, "", withoutStacks},
		{"ledger", "rows-not-closed", evidence.Cancel, rules.ConnectionNotReturned, "", nil},
		{"feed", "seat-leak", evidence.Cancel, rules.LeaseNotReleased, "", nil},
		{"feed", "buffer-left-open", evidence.Cancel, rules.LeaseNotReleased, "", nil},
		{"feed", "buffer-left-on-disk", evidence.Cancel, rules.CleanupFailed, "", nil},
		{"feed", "ignores-context", evidence.Cancel, rules.DisconnectNotNoticed, "main.(*server).relay", nil},
		{"feed", "ignores-write-errors", evidence.Cancel, rules.DisconnectNotNoticed, "main.(*server).relay", nil},
		{"feed", "bare-send", evidence.Cancel, rules.ProducerLeftBlocked, "main.produce", nil},
		{"feed", "no-rollback", evidence.Cancel, rules.ConnectionNotReturned, "", nil},
		{"feed", "body-not-closed", evidence.Cancel, rules.HTTPConnectionLeak, "", nil},
		{"notes", "file-left-open", evidence.Cancel, rules.LeaseNotReleased, "", nil},
		{"feed", "body-not-closed", evidence.Cancel, rules.LeakAfterDisconnect, "", withoutStacks},

		{"ledger", "no-signal-handler", evidence.Stop, rules.AcceptedWorkLost, "", nil},
		{"ledger", "shutdown-with-spent-context", evidence.Stop, rules.AcceptedWorkLost, "", nil},
		{"ledger", "sleeps-instead-of-draining", evidence.Stop, rules.AcceptedWorkLost, "", nil},
		{"ledger", "sleeps-instead-of-draining", evidence.Stop, rules.AcceptedWorkLost, "", withoutWrite},
		{"feed", "streams-outlive-shutdown", evidence.Stop, rules.DrainNeverEnds, "main.(*server).relay", nil},
		{"mailer", "exits-with-jobs-queued", evidence.Stop, rules.AcceptedWorkLost, "", nil},
		{"mailer", "cancels-workers", evidence.Stop, rules.AcceptedWorkLost, "", nil},
		// Its sleep of 2 s would fit into the grace period, but for the pause before the signal.
		{"ledger", "sound-sleeps-then-drains", evidence.Stop, rules.DrainNeverEnds, "", func(t *target.Target) {
			t.Grace, t.PreStop, t.Slow, t.Stream = 10*time.Second, 9*time.Second, nil, nil
		}},
		{"mailer", "fatal-before-cleanup", evidence.Stop, rules.CleanupSkipped, "", nil},
		{"mailer", "workers-stop-first", evidence.Stop, rules.AcceptedAfterStop, "", nil},
		{"mailer", "wrapper-keeps-signal", evidence.Stop, rules.SignalNotForwarded, "", nil},
		{"mailer", "wrapper-traps-signal", evidence.Stop, rules.SignalNotForwarded, "", nil},
		{"notes", "no-signal-handler", evidence.Stop, rules.AcceptedWorkLost, "", nil},
		{"notes", "daemon-threads", evidence.Stop, rules.AcceptedWorkLost, "", nil},

		{"mailer", "ready-at-once", evidence.Rollout, rules.ReadyBeforeInitialised, "", nil},
		{"mailer", "no-lame-duck", evidence.Rollout, rules.ListenerClosedEarly, "", nil},
		{"mailer", "liveness-calls-spam-filter", evidence.Rollout, rules.LivenessTiedToUpstream, "", nil},

		{"ledger", "logs-headers", evidence.Cancel, rules.SecretInLog, "", nil},
		{"mailer", "logs-config", evidence.Stop, rules.SecretInLog, "", nil},
		{"notes", "prints-dsn", evidence.Cancel, rules.SecretInLog, "", nil},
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
		{"ledger", "gate-timer", evidence.Starve, rules.BlockingOnExecutor, "main.(*api).statement", withExtra("crowd")},
		{"ledger", "gate-cpu", evidence.Starve, rules.CPUOnExecutor, "main.(*api).statement", withExtra("shedding")},
		{"ledger", "sound-lock-timeout", evidence.Retry, healthy, "", nil},
		{"ledger", "sound-lock-timeout", evidence.Stop, healthy, "", nil},
		{"mixed", "loads-on-first-use", evidence.Starve, healthy, "", func(t *target.Target) { t.Pprof, t.Slow.Concurrency = "", 2 }},
	}, s.diagnose)
}

func withoutPprof(t *target.Target) { t.Pprof = "" }

// withoutStacks leaves SIGQUIT to the service, which these services then end at.
func withoutStacks(t *target.Target) { t.Pprof, t.StopSignal = "", syscall.SIGQUIT }

func withExtra(background string) func(*target.Target) {
	return func(t *target.Target) { t.Env["EXTRA"] = background }
}

func withoutWrite(t *target.Target) { t.Write = nil }
