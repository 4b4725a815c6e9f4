package story

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
)

// pointsPerLane keeps a finding on one screen.
const pointsPerLane = 10

// Finding has a drawing if a trial proves it. Its summary and citations then leave out what that shows.
type Finding struct {
	diagnosis.Finding
	Drawing *Drawing
}

// Findings prepares those of a diagnosis. Each summary takes in its consequences.
func Findings(d diagnosis.Diagnosis) (all []Finding) {
	for _, found := range d.Findings {
		f := Finding{Finding: found}
		f.Summary = strings.Join(append([]string{f.Summary}, f.Consequences...), " ")
		if i := slices.IndexFunc(d.Trials, func(t diagnosis.Trial) bool { return t.ID == f.Trial && t.Run != nil }); i >= 0 {
			run := d.Trials[i].Run
			f.Drawing, f.Summary = Draw(run, pointsPerLane), strings.TrimPrefix(f.Summary, run.Sentence()+" ")
			f.Evidence = slices.Clone(f.Evidence)
			for j, c := range f.Evidence {
				if name, _, _ := strings.Cut(c.Says, ": "); strings.Contains(name, "/") {
					f.Evidence[j].Says = name
				}
			}
		}
		all = append(all, f)
	}
	return all
}

// OnlyTrial draws the trial of a run that made no other, unless a finding does so.
func OnlyTrial(d diagnosis.Diagnosis) *Drawing {
	if len(d.Trials) != 1 || d.Trials[0].Run == nil || slices.ContainsFunc(d.Findings, func(f diagnosis.Finding) bool { return f.Trial != "" }) {
		return nil
	}
	return Draw(d.Trials[0].Run, pointsPerLane)
}

// Also counts the other trials that showed the finding, if any did.
func (f Finding) Also() string {
	if f.Others == 0 {
		return ""
	}
	return evidence.Plural(f.Others, "other trial") + " went wrong in this way."
}

var plainInYAML = regexp.MustCompile(`^[A-Za-z_][\w./ -]*\w$`)

// IgnoreLine is the line for diaglab.yaml under which the finding would be none, or empty.
func (f Finding) IgnoreLine() string {
	if len(f.Ignore) == 0 {
		return ""
	}
	entries := slices.Clone(f.Ignore)
	for i, entry := range entries {
		if !plainInYAML.MatchString(entry) || strings.EqualFold(entry, "null") {
			entries[i] = strconv.Quote(entry)
		}
	}
	return "ignore: [" + strings.Join(entries, ", ") + "]"
}
