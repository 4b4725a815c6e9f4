package faults

import (
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/faults/config"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/lease"
	"github.com/diaglab/diaglab/faults/midway"
	"github.com/diaglab/diaglab/faults/overlap"
	"github.com/diaglab/diaglab/faults/retry"
	"github.com/diaglab/diaglab/faults/rollout"
	"github.com/diaglab/diaglab/faults/shutdown"
)

// pairs has none of family A, where health waits at the first obstacle and never meets a second.
func pairs() []fault.Pair {
	return slices.Concat(retry.Pairs(), lease.Pairs(), shutdown.Pairs(), rollout.Pairs(), config.Pairs(), midway.Pairs(), overlap.Pairs())
}

// Partners lists the faults that a service can have together with this one.
func (e Entry) Partners() (partners []*fault.Fault) {
	for _, p := range pairs() {
		if other := p.Beside(e.Fault); other != nil {
			partners = append(partners, other)
		}
	}
	return partners
}

// With gives the scenario a second fault, by its profile. An empty name gives it none.
func (s Scenario) With(profile string) (Scenario, error) {
	if profile == "" {
		return s, nil
	}
	also, err := Find(profile)
	if err == nil && !slices.Contains(s.Partners(), also.Fault) {
		err = fmt.Errorf("no service has both %s and %s", s.Profile, also.Profile)
	}
	s.Also = also.Fault
	return s, err
}

// Present lists the faults that the scenario's service has.
func (s Scenario) Present() []*fault.Fault {
	switch {
	case s.Variant != fault.Buggy:
		return nil
	case s.Also == nil:
		return []*fault.Fault{s.Fault}
	}
	return []*fault.Fault{s.Fault, s.Also}
}

// running is the twin that the scenario runs. A fixed twin has no fault at all, so it serves for a pair too.
func (s Scenario) running() fault.Twin {
	if len(s.Present()) > 1 {
		for _, p := range pairs() {
			if p.Beside(s.Fault) == s.Also {
				return p.Buggy
			}
		}
	}
	return s.Twin(s.Variant)
}
