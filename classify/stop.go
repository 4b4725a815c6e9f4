package classify

import (
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/change"
)

// shutdown is what the stop probe shows.
type shutdown struct {
	signal, release, kill, exit *evidence.Observation
	// waiting shows job one at the lock; waitingLater is the last look before the release.
	waiting, waitingLater          *evidence.Observation
	jobOne, jobTwo, slow, stream   *evidence.Observation
	rowsOne, rowsTwo               *evidence.Observation
	filesBefore, filesAfter        *evidence.Observation
	lastHealth, lastStacks, living *evidence.Observation
	control                        evidence.Observations
	// late is the second stop, if there was one.
	late *shutdown
}

func readStop(b *evidence.Bundle) diagnosis.Diagnosis {
	s := newShutdown(b.Observations)
	if s.signal == nil || s.exit == nil || s.lastHealth == nil {
		return lacking("the signal, the exit, and health afterwards")
	}
	if c := signalNotForwarded(s); c != nil {
		return faulty(c)
	}
	if succeeded(s.lastHealth) && s.living == nil {
		return lacking("the processes that were left after the signal")
	}
	if b.Has(evidence.HasWrite) && (s.jobOne == nil || s.jobTwo == nil || s.rowsOne == nil || s.rowsTwo == nil) {
		return lacking("both jobs and their row counts")
	}
	return conclude(allOf(s, acceptedWorkLost, lateStopFails, acceptedAfterStop, drainNeverEnds, cleanupSkipped), s.doubt(b), s.health)
}

func (s *shutdown) health() *claim {
	return sound("It finished what it had accepted and %s after %s.", s.exit.Exit, s.exit.At-s.signal.At).
		from(s.rowsOne, s.slow, s.exit, s.filesAfter).
		not(diagnosis.AcceptedWorkLost, "the work under way at the signal was finished", s.rowsOne, s.slow).
		not(diagnosis.AcceptedAfterStop, "job two was turned away, or else finished", s.jobTwo, s.rowsTwo).
		not(diagnosis.DrainNeverEnds, "it ended by itself within the grace period", s.exit).
		not(diagnosis.CleanupSkipped, "its files are gone", s.filesAfter)
}

func newShutdown(all evidence.Observations) *shutdown {
	work, signal, stopped := all.In(evidence.StepWork), all.In(evidence.StepSignal).Round(0), all.In(evidence.StepStopped).Round(0)
	s := &shutdown{
		signal: signal.Events(evidence.Terminated).First(), release: signal.Events(evidence.Released).First(),
		kill: stopped.Events(evidence.Killed).First(), exit: stopped.Of(evidence.KindExit).First(),
		waitingLater: signal.Of(evidence.KindSessions).Last(),
		jobOne:       work.Requests(evidence.RoleWrite).First(), jobTwo: signal.Requests(evidence.RoleWrite).First(),
		slow: work.Requests(evidence.RoleSlow).First(), stream: work.Requests(evidence.RoleStream).First(),
		rowsOne: stopped.Of(evidence.KindRows).Key(1).First(), rowsTwo: stopped.Of(evidence.KindRows).Key(2).First(),
		filesBefore: work.Of(evidence.KindFiles).First(), filesAfter: stopped.Of(evidence.KindFiles).First(),
		lastHealth: stopped.Requests(evidence.RoleHealth).First(), lastStacks: stopped.Of(evidence.KindStacks).First(),
		living: stopped.Of(evidence.KindProcesses).First(), control: all.In(evidence.StepControl),
	}
	s.waiting, s.late = firstAtLock(work), newLateShutdown(all)
	return s
}

// firstAtLock is the first look at the sessions, if it shows a write waiting.
func firstAtLock(in evidence.Observations) *evidence.Observation {
	look := in.Of(evidence.KindSessions).First()
	return only(look != nil && look.Sessions.Waiting() > 0, look)
}

// killed holds even where the started process ended by itself and only a descendant had to be killed.
func (s *shutdown) killed() bool { return s.kill != nil || s.exit.Exit.Killed() }

func (s *shutdown) filesLeft() bool { return s.filesAfter != nil && len(s.filesAfter.Files.Names) > 0 }

// cutShort reports whether a request that was under way at the signal got no
// reply, or an error that it does not get without the signal.
func (s *shutdown) cutShort(request *evidence.Observation) bool {
	if request == nil || request.End < s.signal.At || succeeded(request) {
		return false
	}
	if request.HTTP.Outcome != evidence.Replied {
		return true
	}
	control := s.control.Requests(request.HTTP.Role).First()
	return request.HTTP.Status >= 500 && (control == nil || control.HTTP.Status != request.HTTP.Status)
}

func unstored(job, rows *evidence.Observation) bool {
	return job != nil && job.HTTP.Accepted() && rows.Rows.Count == 0
}

// abandoned reports whether the service left while job one still waited. The
// row may be there even so: a backend outlives the process that sent it a statement.
func (s *shutdown) abandoned() bool {
	return s.waiting != nil && s.release != nil && s.jobOne.HTTP.Accepted() && !s.killed() && s.exit.At < s.release.At &&
		s.waitingLater != nil && s.waitingLater.Sessions.Waiting() > 0
}

func signalNotForwarded(s *shutdown) *claim {
	if failed(s.lastHealth) || s.living == nil {
		return nil
	}
	// A main process that has the port is the service itself, whatever helpers it has.
	if slices.ContainsFunc(s.living.Processes.List, func(p evidence.Process) bool { return p.Main && p.Listens }) {
		return nil
	}
	return found(diagnosis.SignalNotForwarded, "The signal went to a wrapper. The service, its child, served on as if nothing had happened.").
		from(s.living, s.lastHealth, only(!s.exit.Exit.Killed(), s.exit)).
		not(diagnosis.DrainNeverEnds, "it never began to drain: health still answers", s.lastHealth).
		not(diagnosis.AcceptedAfterStop, "job two was run as usual", only(s.rowsTwo != nil && s.rowsTwo.Rows.Count > 0, s.rowsTwo)).
		hence(true, "It had to be killed.").hence(s.filesLeft(), "Its files remain.")
}

// lost finds work that was accepted before a moment, and not finished.
func (s *shutdown) lost(job, moment string) *claim {
	switch {
	case unstored(s.jobOne, s.rowsOne):
		return found(diagnosis.AcceptedWorkLost, "%s was accepted with %s before %s, and has no row.", job, s.jobOne.HTTP.Answer(), moment).from(s.jobOne, s.waiting, s.rowsOne)
	case s.killed():
		return nil // what SIGKILL cut short is the drain's consequence
	case s.abandoned():
		return found(diagnosis.AcceptedWorkLost, "The service exited while %s still waited. Only an orphaned backend stored its row.", strings.ToLower(job)).from(s.jobOne, s.exit, s.waitingLater)
	case s.waiting != nil && s.cutShort(s.jobOne):
		return found(diagnosis.AcceptedWorkLost, "%s was under way at %s, and was cut short (%s).", job, moment, s.jobOne.HTTP.Answer()).from(s.waiting, s.jobOne, s.rowsOne)
	case s.cutShort(s.slow):
		return found(diagnosis.AcceptedWorkLost, "A request was under way at %s, and was cut short (%s).", moment, s.slow.HTTP.Answer()).from(s.slow, s.exit)
	}
	return nil
}

func acceptedWorkLost(s *shutdown) *claim {
	c := s.lost("Job one", "SIGTERM")
	if c == nil {
		return nil
	}
	return c.not(diagnosis.DrainNeverEnds, "it did not wait: it ended by itself", only(!s.killed(), s.exit)).
		not(diagnosis.AcceptedAfterStop, "the lost work came before the signal", s.jobOne, s.slow).
		hence(s.filesLeft() && s.exit.Exit.Signal != "", "It ran no cleanup, so its files remain.")
}

func acceptedAfterStop(s *shutdown) *claim {
	if !unstored(s.jobTwo, s.rowsTwo) || acceptedWorkLost(s) != nil {
		return nil
	}
	return found(diagnosis.AcceptedAfterStop, "Job two was accepted with %s after the stop began, and never ran.", s.jobTwo.HTTP.Answer()).
		from(s.jobTwo, s.rowsTwo).
		not(diagnosis.AcceptedWorkLost, "the job from before the signal was finished", only(s.rowsOne.Rows.Count > 0, s.rowsOne)).
		not(diagnosis.DrainNeverEnds, "the stream had ended, so the drain waits on no work", only(s.killed() && s.stream != nil && !s.streamOutlived(), s.stream)).
		hence(s.killed(), "The drain waited for it until SIGKILL.").hence(s.killed() && s.filesLeft(), "Its files remain.")
}

func (s *shutdown) streamOutlived() bool {
	return s.stream != nil && s.stream.HTTP.Accepted() && s.kill != nil && s.stream.End >= s.kill.At
}

func drainNeverEnds(s *shutdown) *claim {
	if !s.killed() || acceptedAfterStop(s) != nil {
		return nil
	}
	c := found(diagnosis.DrainNeverEnds, "It was still there after its grace period of %s, and had to be killed.", s.signal.Event.Span).from(s.exit)
	if s.streamOutlived() {
		c.Summary = "The drain waited for a stream that never ends. " + c.Summary
		c.from(s.stream)
	}
	if s.lastStacks != nil {
		live := change.All(s.lastStacks.Stacks.Dump)
		c.showing(s.lastStacks, live.Doing(stacks.Draining)).showing(s.lastStacks, live.Handlers()).at(live.Handlers())
	}
	return c.not(diagnosis.AcceptedAfterStop, "job two was turned away, or else finished", s.jobTwo, s.rowsTwo).
		not(diagnosis.SignalNotForwarded, "the stop did begin: health no longer answers", only(s.lastHealth != nil && failed(s.lastHealth), s.lastHealth)).
		hence(s.cutShort(s.slow) || s.cutShort(s.jobOne), "SIGKILL cut a request short.").hence(s.filesLeft(), "Its files remain.")
}

func cleanupSkipped(s *shutdown) *claim {
	if !s.filesLeft() || s.killed() || s.exit.Exit.Signal != "" && acceptedWorkLost(s) != nil {
		return nil
	}
	return found(diagnosis.CleanupSkipped, "It %s and left %s behind.", s.exit.Exit, strings.Join(s.filesAfter.Files.Names, ", ")).
		from(s.filesAfter, s.exit).
		not(diagnosis.DrainNeverEnds, "it ended by itself, so it could have cleaned up", s.exit).
		not(diagnosis.AcceptedWorkLost, "job one was stored", only(s.rowsOne != nil && s.rowsOne.Rows.Count > 0, s.rowsOne))
}

func (s *shutdown) doubt(b *evidence.Bundle) *diagnosis.Diagnosis {
	switch {
	case b.Has(evidence.HasRemovedOnExit) && (s.filesBefore == nil || s.filesAfter == nil):
		return new(lacking("the files before and after the stop"))
	case b.Has(evidence.HasRemovedOnExit) && len(s.filesBefore.Files.Names) == 0:
		return new(undecided("Check removed_on_exit. It matches in the service's TMPDIR and folder; remove any match left from an earlier run.",
			"The running service had made no file that removed_on_exit matches."))
	case b.Has(evidence.HasSlow) && s.slow == nil:
		return new(lacking("the slow request"))
	case b.Has(evidence.HasWrite) && s.waiting == nil:
		return new(neverHeld(s.jobOne))
	case !b.Has(evidence.HasWrite) && s.slow != nil && s.slow.End < s.signal.At:
		return new(missed("The slow request was over before the signal (%s).", s.slow.Describe()))
	case s.jobOne == nil && s.slow == nil && s.filesBefore == nil && (s.stream == nil || !s.stream.HTTP.Accepted() || s.stream.End < s.signal.At):
		return new(undecided("Declare a write, a slow request or an endless stream.", "No work was under way at the signal."))
	}
	return nil
}
