package facts

import "github.com/diaglab/diaglab/evidence"

// UnderWay is how long a request may take to reach its handler.
const UnderWay evidence.Millis = 20

// Stop is what the stop probe shows.
type Stop struct {
	Signal, Release, Kill, Exit *evidence.Observation
	// Waiting shows job one at the lock; WaitingLater is the last sample before the release.
	Waiting, WaitingLater          *evidence.Observation
	JobOne, JobTwo, Slow, Stream   *evidence.Observation
	RowsOne, RowsTwo               *evidence.Observation
	FilesBefore, FilesAfter        *evidence.Observation
	LastHealth, LastStacks, Living *evidence.Observation
	// Late is the second stop of a service that served on after the signal.
	// Its job one or slow request began shortly before the port closed.
	Late *Stop

	// control is the same work with no signal.
	control evidence.Observations
}

func readStop(b *evidence.Bundle) (*Stop, *Doubt) {
	all := b.Observations
	work, signal, stopped := all.In(evidence.StepWork), all.In(evidence.StepSignal).Round(0), all.In(evidence.StepStopped).Round(0)
	s := newStop(work, signal, stopped, all)
	s.JobTwo, s.RowsTwo = signal.Requests(evidence.RoleWrite).First(), stopped.Of(evidence.KindRows).Key(2).First()
	s.RowsOne, s.Stream = stopped.Of(evidence.KindRows).Key(1).First(), work.Requests(evidence.RoleStream).First()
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

	signal = all.In(evidence.StepSignal).Round(2)
	late := newStop(signal, signal, all.In(evidence.StepStopped).Round(2), all)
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
	return &Stop{
		Signal: signal.Events(evidence.Terminated).First(), Release: signal.Events(evidence.Released).First(),
		Kill: stopped.Events(evidence.Killed).First(), Exit: stopped.Of(evidence.KindExit).First(),
		Waiting: waiting.If(waiting != nil && waiting.Sessions.Waiting() > 0), WaitingLater: signal.Of(evidence.KindSessions).Last(),
		JobOne: work.Requests(evidence.RoleWrite).First(), RowsOne: stopped.Of(evidence.KindRows).First(), Slow: work.Requests(evidence.RoleSlow).First(),
		LastStacks: stopped.Of(evidence.KindStacks).First(), control: all.In(evidence.StepControl),
	}
}

// Killed holds even where the started process ended by itself and only a descendant had to be killed.
func (s *Stop) Killed() bool { return s.Kill != nil || s.Living != nil || s.Exit.Exit.Killed() }

// FilesLeft reports whether a file that should go on exit is still there.
func (s *Stop) FilesLeft() bool { return s.FilesAfter != nil && len(s.FilesAfter.Files.Names) > 0 }

// CutShort reports whether a request that was under way at the signal got no
// reply, or an error that it does not get without the signal.
func (s *Stop) CutShort(request *evidence.Observation) bool {
	if request == nil || request.End < s.Signal.At || request.Succeeded() {
		return false
	}
	control := s.control.Requests(request.HTTP.Role).First()
	return request.HTTP.Outcome != evidence.Replied || request.HTTP.Status >= 500 && (control == nil || control.HTTP.Status != request.HTTP.Status)
}

// Abandoned reports whether the service left while job one still waited. The
// row may be there even so: a backend outlives the process that sent it a statement.
func (s *Stop) Abandoned() bool {
	return s.Waiting != nil && s.Release != nil && s.JobOne.HTTP.Accepted() && s.Exit.At < s.Release.At &&
		s.WaitingLater != nil && s.WaitingLater.Sessions.Waiting() > 0
}

// StreamOutlived reports whether the stream was still open at SIGKILL.
func (s *Stop) StreamOutlived() bool {
	return s.Stream != nil && s.Stream.HTTP.Accepted() && s.Kill != nil && s.Stream.End >= s.Kill.At
}

// Stored reports whether a count of rows is there, and more than none.
func Stored(rows *evidence.Observation) bool { return rows != nil && rows.Rows.Count > 0 }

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
