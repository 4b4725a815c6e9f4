// Package faults is the catalogue: families of faults that look alike from outside.
package faults

import (
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/faults/blocking"
	"github.com/diaglab/diaglab/faults/config"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/lease"
	"github.com/diaglab/diaglab/faults/midway"
	"github.com/diaglab/diaglab/faults/overlap"
	"github.com/diaglab/diaglab/faults/retry"
	"github.com/diaglab/diaglab/faults/rollout"
	"github.com/diaglab/diaglab/faults/shutdown"
)

// Families lists the families in order.
var Families = []*fault.Family{
	blocking.Family, retry.Family, lease.Family, shutdown.Family, rollout.Family, config.Family, midway.Family, overlap.Family,
}

// Entry is a fault with its family.
type Entry struct {
	Family *fault.Family
	*fault.Fault
}

// All lists every fault in order.
func All() []Entry {
	var all []Entry
	for _, family := range Families {
		for _, f := range family.Faults {
			all = append(all, Entry{family, f})
		}
	}
	return all
}

// Find looks a fault up by its profile or its cause, in any letter case.
func Find(name string) (Entry, error) {
	name, all := strings.TrimSpace(name), All()
	i := slices.IndexFunc(all, func(e Entry) bool {
		return strings.EqualFold(e.Profile, name) || strings.EqualFold(string(e.Cause), name)
	})
	if i < 0 {
		return Entry{}, fmt.Errorf("unknown profile %q: choose from %s (diaglab list describes them)", name, profileRanges())
	}
	return all[i], nil
}

// Select finds the named faults, each once. No names select all.
func Select(names []string) ([]Entry, error) {
	if len(names) == 0 {
		return All(), nil
	}
	var selected []Entry
	for _, name := range names {
		e, err := Find(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(selected, e) {
			selected = append(selected, e)
		}
	}
	return selected, nil
}

func profileRanges() string {
	var ranges []string
	for _, family := range Families {
		ranges = append(ranges, family.Faults[0].Profile+" to "+family.Faults[len(family.Faults)-1].Profile)
	}
	return strings.Join(ranges, ", ")
}

// ParseVariant reads a variant's name, in any letter case.
func ParseVariant(name string) (fault.Variant, error) {
	variant := fault.Variant(strings.ToLower(strings.TrimSpace(name)))
	if variant != fault.Buggy && variant != fault.Fixed {
		return "", fmt.Errorf("unknown variant %q: choose buggy or fixed", name)
	}
	return variant, nil
}
