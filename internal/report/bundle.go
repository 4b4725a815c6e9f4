package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/report/story"
	"github.com/diaglab/diaglab/internal/report/timeline"
)

// A page stays small whatever the bundle holds. What is cited is shown past these limits too.
const (
	maxEntries     = 600
	maxDetailLines = 4000
	maxLineLength  = 400
	// A trial is listed further on than the rest, since a grid leads to it. Past unfoldedTrials they are folded.
	maxTrialEntries = 3000
	unfoldedTrials  = 60
)

// BundleView is a bundle laid out for reading: its timeline and its observations.
type BundleView struct {
	Bundle *evidence.Bundle
	// Prefix keeps the anchors of two bundles on one page apart.
	Prefix string
	// HasTrials is set for a sweep or a race. Its trials do not follow from one another, so it has no Chart.
	HasTrials bool
	Chart     *timeline.Chart
	Steps     []*Step
	// Topics are those of the entries, for filtering.
	Topics []string
	// KeyDump is the dump that tells the most.
	KeyDump *Entry
	// Omitted counts the observations that are left to the bundle's files.
	Omitted int
	// Citable gives each observation a box to tick.
	Citable bool

	// anchors holds the ids, and the lines within them, that links lead to.
	anchors  map[string]bool
	inRounds map[evidence.Step]bool
	// listed holds the ids that have an entry.
	listed     map[string]bool
	references map[reference]string
}

// Step is the observations of one step, or of one round.
type Step struct {
	Caption string
	Entries []*Entry
	// Folded counts the entries that are shown only on request.
	Folded int
}

// Entry is one observation with as much of its raw form as the page has room for.
type Entry struct {
	ID, Anchor, When, Topic, Says, Aside string
	Cited, Folded                        bool
	Lines                                []Line
	Groups                               []Group
	// Drawing is a trial's points, and Beside the runs with no fault that its state compares with.
	Drawing *story.Drawing
	Beside  []Link
	// Note says what Lines or Groups leave out.
	Note string
}

// Blind lays a bundle out for a learner to cite from. It has seen no diagnosis.
func Blind(b *evidence.Bundle) *BundleView {
	v := newBundleView(b, "", nil, nil)
	v.Citable = true
	return v
}

func newBundleView(b *evidence.Bundle, prefix string, proof []diagnosis.Citation, alsoLinked []string) *BundleView {
	v := &BundleView{
		Bundle: b, Prefix: prefix, HasTrials: story.HasTrials(b.Observations),
		anchors: map[string]bool{}, listed: map[string]bool{}, inRounds: story.InRounds(b.Observations), references: referencesIn(b.Observations),
	}
	cited := map[string]bool{}
	for _, c := range proof {
		cited[c.ID], v.anchors[v.Prefix+c.ID], v.anchors[v.Link(c)] = true, true, true
	}
	for _, id := range alsoLinked {
		v.anchors[v.Prefix+id] = true
	}
	if !v.HasTrials {
		v.Chart = timeline.New(b, cited)
	}
	v.list(cited)
	return v
}

// list makes the entries.
func (v *BundleView) list(cited map[string]bool) {
	b, drawn := v.Bundle, v.drawn()
	many := slices.ContainsFunc(b.Observations, func(o *evidence.Observation) bool { return o.Instance > 1 })
	key, room := keyDump(b.Observations, cited), maxDetailLines
	first, repeats := map[series]*evidence.Observation{}, repeatsIn(b.Observations)
	for i, o := range b.Observations {
		linked := v.anchors[v.Prefix+o.ID] || o == key
		if i >= maxEntries && !linked && !drawn[o.ID] && o.Step != evidence.StepEnd && (o.Trial == nil || i >= maxTrialEntries) {
			v.Omitted++
			continue
		}
		entry := v.entry(o, many)
		entry.Cited, entry.Folded = cited[o.ID], repeats[o] && !linked
		s := series{o.Kind(), o.Instance}
		if room > 0 || linked {
			room -= v.detail(entry, o, first[s])
		} else {
			entry.Note = "This page has no room for more. See " + fileOf(o) + " in the bundle."
		}
		first[s] = cmp.Or(first[s], o)
		if o == key {
			v.KeyDump = entry
		}
		v.file(entry, o)
	}
	for _, step := range v.Steps {
		for _, entry := range step.Entries {
			entry.Beside = slices.DeleteFunc(entry.Beside, func(l Link) bool { return !v.listed[l.ID] })
		}
	}
}

// repeatsIn finds the steady traffic, follow-ups and calls that say nothing new: all but
// the first and the last of those in a step that came out alike. So it does with the steps of a long search.
func repeatsIn(all evidence.Observations) map[*evidence.Observation]bool {
	alike, long := map[string]evidence.Observations{}, len(all.Of(evidence.KindTrial)) > unfoldedTrials
	for _, o := range all {
		var outcome string
		instance := o.Instance
		switch {
		case long && o.Plan == nil && o.Gap == nil:
			instance = 0
		case o.HTTP != nil && (o.HTTP.Role == evidence.RoleTraffic || o.HTTP.FollowUp && o.HTTP.Role != evidence.RoleStream):
			outcome = o.HTTP.Request() + o.HTTP.Answer()
		case o.Call != nil && !o.Call.Effect:
			outcome = o.Describe()
		default:
			continue
		}
		key := fmt.Sprint(o.Step, o.Round, instance, outcome)
		alike[key] = append(alike[key], o)
	}
	repeats := map[*evidence.Observation]bool{}
	for _, run := range alike {
		for i := 1; i < len(run)-1; i++ {
			repeats[run[i]] = true
		}
	}
	return repeats
}

// series is the samples of one thing, of which the later are compared with the first.
type series struct {
	kind     evidence.Kind
	instance int
}

func (v *BundleView) drawn() map[string]bool {
	ids := map[string]bool{}
	if v.Chart != nil {
		for _, lane := range v.Chart.Lanes {
			for _, m := range lane.Marks {
				ids[m.ID] = true
			}
		}
	}
	return ids
}

// keyDump is the last dump that is cited or, failing that, the last of the busiest step.
func keyDump(all evidence.Observations, cited map[string]bool) *evidence.Observation {
	dumps := all.Of(evidence.KindStacks)
	return cmp.Or(dumps.Where(func(o *evidence.Observation) bool { return cited[o.ID] }).Last(), dumps.In(evidence.StepSlow).Last(), dumps.Last())
}

// Link is the anchor that a citation leads to: a line of a dump or a log, or else the observation.
func (v *BundleView) Link(c diagnosis.Citation) string {
	if c.File == evidence.ObservationsFile || c.Line == 0 {
		return v.Prefix + c.ID
	}
	return lineAnchor(v.Prefix+c.ID, c.Line)
}

func lineAnchor(entry string, line int) string { return fmt.Sprintf("%s-L%d", entry, line) }

var topics = map[evidence.Kind]string{
	evidence.KindHTTP: "request", evidence.KindEvent: "driver", evidence.KindSettings: "driver", evidence.KindExit: "processes",
}

func (v *BundleView) entry(o *evidence.Observation, manyInstances bool) *Entry {
	entry := &Entry{
		ID: o.ID, Anchor: v.Prefix + o.ID, When: story.When(o), Says: clip(o.Describe()),
		Topic: cmp.Or(topics[o.Kind()], string(o.Kind())),
	}
	switch {
	case o.HTTP != nil:
		entry.Aside = string(o.HTTP.Role)
	case o.Rows != nil && o.Rows.Digest != "":
		entry.Aside = "content " + clip(o.Rows.Digest)
	}
	if manyInstances && o.Instance > 0 && o.Event == nil && o.Exit == nil && o.Log == nil {
		entry.Says = fmt.Sprintf("instance %d: %s", o.Instance, entry.Says)
	}
	return entry
}

// file puts an entry under its step. A request that outlasts its step stays with it.
func (v *BundleView) file(entry *Entry, o *evidence.Observation) {
	caption := probe.Caption(o.Step)
	if o.Round > 0 && v.inRounds[o.Step] {
		caption += fmt.Sprintf(" (round %d)", o.Round)
	}
	i := slices.IndexFunc(v.Steps, func(s *Step) bool { return s.Caption == caption })
	if i < 0 {
		i, v.Steps = len(v.Steps), append(v.Steps, &Step{Caption: caption})
	}
	v.Steps[i].Entries, v.listed[o.ID] = append(v.Steps[i].Entries, entry), true
	if entry.Folded {
		v.Steps[i].Folded++
	}
	if !slices.Contains(v.Topics, entry.Topic) {
		v.Topics = append(v.Topics, entry.Topic)
	}
}

func fileOf(o *evidence.Observation) string {
	switch {
	case o.Stacks != nil:
		return o.Stacks.File
	case o.Log != nil:
		return o.Log.File
	}
	return fmt.Sprintf("%s, line %d,", evidence.ObservationsFile, o.Line)
}

func clip(s string) string {
	if len(s) <= maxLineLength {
		return s
	}
	return s[:maxLineLength] + "…"
}
