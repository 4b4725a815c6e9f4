package lease

import (
	"io"
	"net/http"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// The body is closed only on the path that reads it, which a disconnect skips.
func closeAfterUse(f *feed, s *stream) error {
	footer, err := f.Send(f.Life, http.MethodGet, f.Price, "")
	if err != nil {
		return err
	}
	if err := pumpTicks(f, s); err != nil {
		return err
	}
	_, err = io.Copy(s.w, footer.Body)
	footer.Body.Close()
	return err
}

// Closed on every path.
func closeOnEveryPath(f *feed, s *stream) error {
	footer, err := f.Send(f.Life, http.MethodGet, f.Price, "")
	if err != nil {
		return err
	}
	defer footer.Body.Close()
	if err := pumpTicks(f, s); err != nil {
		return err
	}
	_, err = io.Copy(s.w, footer.Body)
	return err
}

var unclosedBody = &fault.Fault{
	Profile: "C6",
	Cause:   rules.HTTPConnectionLeak,
	Buggy:   pumping(closeAfterUse),
	Fixed:   pumping(closeOnEveryPath),
	Expect: []fault.Expectation{
		fault.Differs(measure.Goroutines("read loops holding a body", lastRound, "select", "persistConn).readLoop"), "6", "0"),
		fault.Differs(measure.Goroutines("their write loops", lastRound, "persistConn).writeLoop"), "6", ""),
		fault.Differs(socketsStay, "yes", "no"),
		noHandlerLeft, alwaysServed,
	},
	Lesson: fault.Lesson{
		Bug:      "A dependency's response is neither read nor closed when the client leaves, so its connection can be neither reused nor dropped.",
		Decides:  "A socket, a readLoop and a writeLoop more for each disconnect. A leaked readLoop is in select; a pooled one is in IO wait.",
		Look:     []fault.Command{fault.States, fault.Descriptors},
		Tempting: "\"Those are keep-alive connections.\" A pool stops growing at its size. The stacks show none of our code, but the bug is ours.",
		Limits:   "Closing an unread body may drop the connection instead of reusing it. Pass the request's context as well, so that the call ends with the client.",
		Reports:  []string{"prometheus/prometheus#1070"},
	},
}
