package classify

import (
	"fmt"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
)

// Capture reads snapshots of a process under no probe, as Dumps does, and says what changed across them.
func Capture(b *evidence.Bundle) diagnosis.Analysis {
	all := b.Observations
	var sources []facts.Source
	for _, o := range all.Of(evidence.KindStacks) {
		sources = append(sources, facts.SourceOf(o))
	}
	a := analyze(sources, all.Of(evidence.KindSessions), "Capture again while the trouble lasts, or run diaglab check.")
	if len(sources) == 0 {
		a.Summary, a.Next = "Without stacks these snapshots prove no cause, and no snapshot shows health.", "Capture again with --pprof for Go, or with py-spy installed for Python, or run diaglab check."
	}
	a.Notices = append(a.Notices, trends(all)...)
	if !b.Complete {
		a.Notices = append(a.Notices, "The capture did not finish: "+b.Interruption)
	}
	return a
}

// trends says what changed across the snapshots. Load alone can explain any of it.
func trends(all evidence.Observations) []string {
	var notes []string
	if samples := all.Of(evidence.KindDescriptors); len(samples) > 1 {
		first, last := samples.First().Descriptors, samples.Last().Descriptors
		for _, kind := range []evidence.DescriptorKind{evidence.FileDescriptor, evidence.SocketDescriptor, evidence.PipeDescriptor} {
			if last.Count(kind) > first.Count(kind) {
				notes = append(notes, fmt.Sprintf("Open %ss grew from %d to %d (%s, %s).", kind, first.Count(kind), last.Count(kind), samples.First().ID, samples.Last().ID))
			}
		}
	}
	if samples := all.Of(evidence.KindCPU); len(samples) > 1 {
		first, last := samples.First(), samples.Last()
		notes = append(notes, fmt.Sprintf("It used %.0f%% of one core (%s, %s).", 100*max(0, last.CPU.Used-first.CPU.Used)/max(1, last.End-first.At), first.ID, last.ID))
	}
	if sample := all.Of(evidence.KindSessions).Last(); sample != nil {
		notes = append(notes, fmt.Sprintf("%s (%s).", sample.Describe(), sample.ID))
		if sample.Sessions.InState("") > 0 {
			notes = append(notes, "This role cannot see the states of other roles' sessions: connect as the service's role, or grant pg_read_all_stats.")
		} else if sample.Sessions.Unattributed {
			notes = append(notes, "None of those sessions could be tied to the process by its port, so they may be another client's.")
		}
	}
	for _, gap := range all.Of(evidence.KindGap) {
		notes = append(notes, fmt.Sprintf("In snapshot %d, %s.", gap.Round, gap.Describe()))
	}
	return notes
}
