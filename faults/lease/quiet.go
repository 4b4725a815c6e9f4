package lease

import (
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// Only a failed send would show that the client has gone.
func waitForEvents(f *feed, s *stream) error {
	for event := range f.events {
		if err := s.send(event); err != nil {
			return err
		}
	}
	return nil
}

// The request's context ends when the client leaves.
func waitForEventsOrClient(f *feed, s *stream) error {
	for {
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case event := <-f.events:
			if err := s.send(event); err != nil {
				return err
			}
		}
	}
}

var unnoticed = &fault.Fault{
	Profile: "C2",
	Cause:   rules.DisconnectNotNoticed,
	Buggy:   pumping(waitForEvents),
	Fixed:   pumping(waitForEventsOrClient),
	Expect: []fault.Expectation{
		fault.Differs(measure.Goroutines("handlers still parked at the end", lastRound, "serveStream"), "2", "0"),
		fault.Differs(socketsStay, "yes", "no"),
		refusedFrom3,
	},
	Lesson: fault.Lesson{
		Bug:      "The handler waits for the next event and ignores its context. On a quiet stream it never writes, so it never learns that the client has left.",
		Decides:  "The handlers are still parked after their clients have gone, and their sockets are still open.",
		Look:     []fault.Command{fault.Stacks, fault.Descriptors},
		Tempting: "\"The release is broken.\" It was never reached. Nor does a lack of CLOSE_WAIT clear the service: a socket that was reset shows only as a descriptor.",
		Limits:   "A client that vanishes without closing sends nothing to notice. That takes heartbeats or TCP keep-alive.",
		Reports:  []string{"kubernetes/kubernetes#64315"},
	},
}
