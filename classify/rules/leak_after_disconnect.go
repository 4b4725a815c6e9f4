package rules

import (
	"fmt"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// LeakAfterDisconnect is a broad cause. In dumps it shows as tasks that only ever grow in number.
const LeakAfterDisconnect = promises.LeakAfterDisconnect

var leakAfterDisconnect = &Rule{
	Cause:  LeakAfterDisconnect,
	Doc:    "Something that a stream takes keeps growing, or runs out.",
	Repair: "Give back what the stream took on every way out, the client's disconnect included.",
	Suspect: func(s *facts.Stacks) (suspects []Suspect) {
		if s.Compared() < 2 {
			return nil
		}
		parked := s.Unexplained.Lacking(stacks.Handler|stacks.Produces).Doing(stacks.Receiving, stacks.Unknown, stacks.Joining, stacks.InputOutput, stacks.Sleeping)
		for _, same := range parked.BySite() {
			counts, gain := s.Growth(same...)
			if gain < many || counts[0] == 0 && len(counts) == 2 {
				continue
			}
			if s.Previous != nil && same[0].Activity != stacks.Sleeping && s.Unmoved(same...) < counts[len(counts)-2] {
				continue // The earlier ones have ended, so it is load.
			}
			suspects = append(suspects, Suspect{
				At: same[0].Site(), Role: diagnosis.Leaked, Waiters: same, Weight: broad, Check: checkGrowth,
				Why: fmt.Sprintf("Goroutines %s here grew from dump to dump: %s.", same[0].Activity, evidence.Series(counts)),
			})
		}
		return suspects
	},
}
