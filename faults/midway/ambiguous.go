package midway

import (
	"errors"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// The second try has a new id, so the database cannot know it for a repeat.
func retryUnderNewID(s *shop, cost int) error {
	err := s.store(s, newID(), cost)
	if errors.Is(err, errInDoubt) {
		err = s.store(s, newID(), cost)
	}
	return err
}

// Both tries have one id. If the first was stored, the second changes nothing.
func retryUnderOneID(s *shop, cost int) error {
	id := newID()
	err := s.store(s, id, cost)
	if errors.Is(err, errInDoubt) {
		err = s.store(s, id, cost)
	}
	return err
}

func receiving(receive func(*shop, int) error) fault.Twin {
	return twin(receive, func(p *parts) { p.receive = receive })
}

var ambiguous = &fault.Fault{
	Profile:  "G3",
	Cause:    rules.AmbiguousCommitRetried,
	Buggy:    receiving(retryUnderNewID),
	Fixed:    receiving(retryUnderOneID),
	Telltale: commitReplyLost,
	Expect: []fault.Expectation{
		fault.Differs(commitReplyLost.Reads("the commit's reply is lost", measure.Outcome),
			"200: deliveries, deliveries, stock", "200: deliveries, stock"),
	},
	Lesson: fault.Lesson{
		Bug:      "The connection breaks during a commit, and the service writes again as if the commit had failed. It had taken effect.",
		Decides:  "One request, sent once, has two commits and leaves two rows.",
		Look:     []fault.Command{fault.Rows("deliveries"), fault.Rows("stock")},
		Tempting: "\"The client must have sent it twice.\" The log has one request. The repeat is the service's own, or its driver's.",
		Limits:   "The id lasts for one request. A client that retries needs a key of its own, as in family B.",
		Reports:  []string{"golang/go#11978", "lib/pq#939"},
	},
}
