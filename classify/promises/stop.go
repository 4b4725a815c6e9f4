package promises

import (
	"strings"

	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
)

// The symptoms of a stop.
const (
	WorkLost   Symptom = "work from before the signal is lost"
	WorkKilled Symptom = "SIGKILL cuts work short"
	JobTwoLost Symptom = "work from after the signal is lost"
	Killed     Symptom = "it has to be killed"
	FilesLeft  Symptom = "files remain"
)

func workIsFinished(t *Test) {
	s := t.Stop
	lost := lostWork(t, s, "Job one", s.Signal.Event.SignalName())
	if s.JobTwoLost() {
		t.broken(JobTwoLost, AcceptedWorkLost, "Job two was accepted with %s after the stop began, and never ran.", s.JobTwo.HTTP.Answer()).From(s.JobTwo, s.RowsTwo)
	} else if lost == nil && s.Late != nil {
		if lost = lostWork(t, s.Late, "A job", "the end of that time"); lost != nil {
			lost.Summary = "It serves on for a time after the signal, but does not drain. " + lost.Summary
			lost.From(s.Late.Signal)
		}
	}
	missing, control := s.Ineffective()
	if control != nil {
		job := t.Observations.Key(missing.Event.Key)
		t.broken(WorkLost, AcceptedWorkLost, "A job was accepted and stored, but its effect never came, even after a restart.").
			From(job.Requests(evidence.RoleWrite).First(), job.Of(evidence.KindRows).Last(), missing, control).Timed(true)
	}
	switch {
	case missing != nil && control == nil:
		t.Doubt = facts.Doubtful(checkEffect, "The effect never reached the stub dependency, even with no stop.")
	case t.Has(evidence.HasSlow) && s.Slow == nil:
		t.Doubt = facts.Lacking("the slow request")
	case t.Has(evidence.HasWrite) && s.Waiting == nil:
		t.Doubt = facts.NeverHeld(s.JobOne)
	case s.JobOne == nil && s.Slow != nil && s.Slow.End < s.Signal.At:
		t.Doubt = facts.Doubtful("Declare a slow request that takes 200 ms or more.", "The slow request was over before the signal (%s).", s.Slow.Describe()).Retried()
	case s.JobOne != nil && !s.JobOne.HTTP.Accepted() && !facts.Stored(s.RowsOne) && s.JobOne.End < s.Signal.At && (s.Slow == nil || s.Slow.End < s.Signal.At):
		t.Doubt = facts.Doubtful("Declare a slow request, or let a write wait longer for a lock.", "The write had failed before the signal (%s).", s.JobOne.Describe()).Retried()
	case s.JobOne != nil || s.Slow != nil:
		t.kept("It finished the work that was under way.").From(s.RowsOne, s.Slow.If(s.Slow != nil && s.Slow.End > s.Signal.At))
	case s.FilesBefore == nil && (s.Stream == nil || !s.Stream.HTTP.Accepted() || s.Stream.End < s.Signal.At):
		t.Doubt = facts.Doubtful("Declare a slow request or a write.", "No work was under way at the signal: the service answers an upload without waiting for its body.")
	}
}

// lostWork finds work that was accepted before a moment, and not finished.
func lostWork(t *Test, s *facts.Stop, job, moment string) (b *Breach) {
	lost := func(format string, args ...any) *Breach {
		b = t.broken(WorkLost, AcceptedWorkLost, format, args...)
		return b
	}
	jobCut := s.Waiting != nil && s.CutShort(s.JobOne)
	switch {
	case s.JobOne != nil && s.JobOne.HTTP.Accepted() && !facts.Stored(s.RowsOne):
		lost("%s was accepted with %s before %s, and has no row.", job, s.JobOne.HTTP.Answer(), moment).From(s.JobOne, s.Waiting, s.RowsOne).
			Hence(s.AfterRestart(s.JobOne) != nil, "A restart did not bring it back.")
	case jobCut && s.CutByKill(s.JobOne) || s.CutByKill(s.Slow):
		t.broken(WorkKilled, AcceptedWorkLost, "SIGKILL cut a request short.").From(s.JobOne.If(jobCut), s.Slow.If(s.CutShort(s.Slow)))
	case s.Abandoned() && !s.Killed():
		lost("The service exited while %s still waited. Only an orphaned backend stored its row.", strings.ToLower(job)).From(s.JobOne, s.Exit, s.WaitingLater)
	case jobCut:
		lost("%s was under way at %s, and was cut short (%s).", job, moment, s.JobOne.HTTP.Answer()).From(s.Waiting, s.JobOne, s.RowsOne)
	case s.CutShort(s.Slow):
		what := map[evidence.Role]string{evidence.RoleSlow: "A request", evidence.RoleUpload: "A half-sent upload"}[s.Slow.HTTP.Role]
		lost("%s was under way at %s, and was cut short (%s).", what, moment, s.Slow.HTTP.Answer()).From(s.Slow, s.Exit)
	}
	return b
}

func stopsInTime(t *Test) {
	if s := t.Stop.Overdue(); s != nil {
		t.broken(Killed, DrainNeverEnds, "It was still there after its grace period of %s, and had to be killed.", s.Signal.Event.Span).From(s.Exit).Timed(!s.StreamOutlived())
	}
	s := t.Stop
	t.kept("It %s after %s.", s.Exit.Exit, s.Exit.At-s.Signal.At).From(s.Exit)
}

func stopsCleanly(t *Test) {
	switch s := t.Stop; {
	case !t.Has(evidence.HasRemovedOnExit):
	case s.FilesLeft():
		left := strings.Join(s.FilesAfter.Files.Names, ", ")
		t.broken(FilesLeft, CleanupSkipped, "It %s and left %s behind.", s.Exit.Exit, left).From(s.FilesAfter, s.Exit).Subject = left
	case s.FilesBefore == nil || s.FilesAfter == nil:
		t.Doubt = facts.Lacking("the files before and after the stop")
	case len(s.FilesBefore.Files.Names) == 0:
		t.Doubt = facts.Doubtful("Check removed_on_exit. It matches in the service's TMPDIR and folder; remove any match left from an earlier run.",
			"The running service had made no file that removed_on_exit matches.")
	default:
		t.kept("Its files are gone.").From(s.FilesAfter)
	}
}
