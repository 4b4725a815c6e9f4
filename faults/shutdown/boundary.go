package shutdown

import (
	"time"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/service"
)

// Once the stop has begun the worker refuses the job, into a future that
// nobody reads. The caller is told 202, and the count is never given back.
func submitAndCount(s *jobService, worker *service.Executor, job func() error) (service.Future, error) {
	s.pending.Add(1)
	return worker.Submit(func() error { defer s.pending.Done(); return job() }), nil
}

// One lock decides between stopping and submitting, and a refused job gives its place back.
func submitUnlessStopping(s *jobService, worker *service.Executor, job func() error) (service.Future, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping {
		return nil, service.ErrStopping
	}
	s.pending.Add(1)
	result, err := worker.Offer(func() error { defer s.pending.Done(); return job() })
	if err != nil {
		s.pending.Done()
	}
	return result, err
}

// submitting is a twin whose drain has a deadline longer than the grace period, as many have.
func submitting(submit func(*jobService, *service.Executor, func() error) (service.Future, error)) fault.Twin {
	return twin(submit, func(s *jobService) { s.submit, s.deadline = submit, s.Grace()+30*time.Second })
}

var lateJob = &fault.Fault{
	Profile: "D3",
	Cause:   rules.AcceptedAfterStop,
	Killed:  true,
	Buggy:   submitting(submitAndCount),
	Fixed:   submitting(submitUnlessStopping),
	Expect: append([]fault.Expectation{
		fault.Differs(jobTwo, "accepted", "turned away"),
		fault.Both(rowsTwo, "0"),
		fault.Differs(measure.Goroutines("the drain still waits for jobs", stopped, "sync.(*WaitGroup).Wait", "awaitJobs"), "1", ""),
		fault.Differs(measure.Goroutines("workers left to run one", stopped, "jobWorker"), "0", ""),
	}, finishesWork...),
	Lesson: fault.Lesson{
		Bug:      "A job that arrives after the stop has begun is counted and acknowledged, but never run. The drain waits for that count.",
		Decides:  "Job two got 202 after SIGTERM and has no row. In the last stacks the drain waits and nothing is at work. Then SIGKILL.",
		Look:     []fault.Command{fault.Stacks, fault.Rows("orders")},
		Tempting: "\"The grace period is too short.\" No period is long enough for work that is not running.",
		Limits:   "Clients get 503 or a refused connection during the stop, and must retry on another instance.",
	},
}
