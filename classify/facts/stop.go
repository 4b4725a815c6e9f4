package facts

import (
	"cmp"

	"github.com/diaglab/diaglab/evidence"
)

// UnderWay is how long a request may take to reach its handler.
const UnderWay evidence.Millis = 20

// Stop is what the stop probe shows.
type Stop struct {
	Signal, Release, Kill, Exit *evidence.Observation
	// Waiting shows job one at the lock; WaitingLater is the last sample before the release.
	Waiting, WaitingLater *evidence.Observation
	// Slow is the slow request or, for a target with none, the half-sent upload.
	JobOne, JobTwo, Slow, Stream *evidence.Observation
	// RowsOne and RowsTwo are from after the stop or, if the rows came only then, from after a restart.
	RowsOne, RowsTwo *evidence.Observation
	// KeptOpen shows the idle keep-alive connections that were left at SIGKILL.
	KeptOpen                       *evidence.Observation
	FilesBefore, FilesAfter        *evidence.Observation
	LastHealth, LastStacks, Living *evidence.Observation
	// Late is the second stop of a service that served on after the signal.
	// Its job one or slow request began shortly before the port closed.
	Late *Stop

	// control is the same work with no signal.
	control evidence.Observations
	// restart is the step that gave the service the chance to finish its jobs.
	restart evidence.Observations
}

func readStop(b *evidence.Bundle) (*Stop, *Doubt) {
	all := b.Observations
	work, signal, stopped := all.In(evidence.StepWork), all.In(evidence.StepSignal), all.In(evidence.StepStopped)
	s := newStop(work, signal, stopped, all)
	s.JobTwo, s.Stream = signal.Requests(evidence.RoleWrite).First(), work.Requests(evidence.RoleStream).First()
	s.RowsTwo = s.rowsOf(s.JobTwo, stopped)
	s.FilesBefore, s.FilesAfter = work.Of(evidence.KindFiles).First(), stopped.Of(evidence.KindFiles).First()
	s.LastHealth, s.Living = stopped.Requests(evidence.RoleHealth).First(), stopped.Of(evidence.KindProcesses).First()
	switch {
	case s.Signal == nil || s.Exit == nil || s.LastHealth == nil:
		return nil, Lacking("the signal, the exit, and health afterwards")
	case s.LastHealth.Succeeded() && s.Living == nil:
		return nil, Lacking("the processes that were left after the signal")
	case b.Has(evidence.HasWrite) && (s.JobOne == nil || s.JobTwo == nil || s.RowsOne == nil || s.RowsTwo == nil):
		return nil, Lacking("both jobs and their row counts")
	}

	signal = all.In(evidence.StepLateSignal)
	late := newStop(signal, signal, all.In(evidence.StepLateStopped), all)
	if slow := late.Slow; slow != nil && (slow.HTTP.Outcome != evidence.Dropped && slow.HTTP.Status < 500 || slow.Took() < UnderWay) {
		late.Slow = nil // One that was refused, or failed at once, had not been accepted.
	}
	if late.Signal != nil && late.Exit != nil && (late.JobOne == nil || late.RowsOne != nil) {
		s.Late = late
	}
	return s, nil
}

func newStop(work, signal, stopped, all evidence.Observations) *Stop {
	waiting := work.Of(evidence.KindSessions).First()
	s := &Stop{
		Signal: signal.Events(evidence.Terminated).First(), Release: signal.Events(evidence.Released).First(),
		Kill: stopped.Events(evidence.Killed).First(), Exit: stopped.Of(evidence.KindExit).First(),
		Waiting: waiting.If(waiting != nil && waiting.Sessions.Waiting() > 0), WaitingLater: signal.Of(evidence.KindSessions).Last(),
		JobOne: work.Requests(evidence.RoleWrite).First(), Slow: work.Requests(evidence.RoleSlow).First(),
		LastStacks: stopped.Of(evidence.KindStacks).First(), KeptOpen: stopped.Events(evidence.KeptOpen).First(),
		control: all.In(evidence.StepControl), restart: all.In(evidence.StepRestart),
	}
	// An upload that was answered, or given up, before the signal was no work under way.
	if upload := work.Requests(evidence.RoleUpload).Last(); upload != nil && s.Signal != nil && upload.End > s.Signal.At {
		s.Slow = upload
	}
	s.RowsOne = s.rowsOf(s.JobOne, stopped)
	return s
}

func (s *Stop) rowsOf(job *evidence.Observation, stopped evidence.Observations) *evidence.Observation {
	if job == nil {
		return nil
	}
	rows, later := stopped.Of(evidence.KindRows).Key(job.HTTP.Key).First(), s.AfterRestart(job)
	return cmp.Or(later.If(Stored(later) && !Stored(rows)), rows)
}

// AfterRestart is a job's count after a restart, if there was one.
func (s *Stop) AfterRestart(job *evidence.Observation) *evidence.Observation {
	return s.restart.Of(evidence.KindRows).Key(job.HTTP.Key).First()
}

// Ineffective shows that a stored job's effect had not come even after a restart.
// Its second result is the effect of the write that was sent then, with no stop.
func (s *Stop) Ineffective() (missing, control *evidence.Observation) {
	missing = s.restart.Events(evidence.NoEffect).First()
	if missing == nil || len(effects(s.restart).Key(missing.Event.Key)) > 0 {
		return nil, nil
	}
	return missing, effects(s.restart).Where(func(o *evidence.Observation) bool { return o.At > missing.At }).First()
}

// Killed holds even where the started process ended by itself and only a descendant had to be killed.
func (s *Stop) Killed() bool { return s.Kill != nil || s.Living != nil || s.Exit.Exit.Killed() }

// FilesLeft reports whether a file that should go on exit is still there.
func (s *Stop) FilesLeft() bool { return s.FilesAfter != nil && len(s.FilesAfter.Files.Names) > 0 }

// CutShort reports whether a request that was under way at the signal got no
// reply, or an error that it does not get without the signal.
func (s *Stop) CutShort(request *evidence.Observation) bool {
	if request == nil || request.End < s.Signal.At || request.Succeeded() || request.HTTP.Role == evidence.RoleUpload && request.HTTP.Outcome == evidence.Replied {
		return false
	}
	control := s.control.Requests(request.HTTP.Role).First()
	return request.HTTP.Outcome != evidence.Replied || request.HTTP.Status >= 500 && (control == nil || control.HTTP.Status != request.HTTP.Status)
}

// CutByKill reports whether a request was cut short, and had lasted until SIGKILL.
func (s *Stop) CutByKill(request *evidence.Observation) bool {
	return s.Killed() && s.CutShort(request) && (s.Kill == nil || request.End >= s.Kill.At-UnderWay || request.HTTP.Outcome == evidence.GaveUp)
}

// Abandoned reports whether the service left while job one still waited. The
// row may be there even so: a backend outlives the process that sent it a statement.
func (s *Stop) Abandoned() bool {
	return s.Waiting != nil && s.Release != nil && s.JobOne.HTTP.Accepted() && s.Exit.At < s.Release.At && s.RowsOne.Step != evidence.StepRestart &&
		s.WaitingLater != nil && s.WaitingLater.Sessions.Waiting() > 0
}

// StreamOutlived reports whether the stream was still open at SIGKILL.
func (s *Stop) StreamOutlived() bool {
	return s.Stream != nil && s.Stream.HTTP.Accepted() && s.Kill != nil && s.Stream.End >= s.Kill.At
}

// Overdue is the stop that ended in SIGKILL, if either did.
func (s *Stop) Overdue() *Stop {
	for _, each := range []*Stop{s, s.Late} {
		if each != nil && each.Killed() {
			return each
		}
	}
	return nil
}

// JobTwoLost reports whether the job from after the signal was accepted, and has no row.
func (s *Stop) JobTwoLost() bool {
	return s.JobTwo != nil && s.JobTwo.HTTP.Accepted() && !Stored(s.RowsTwo)
}
