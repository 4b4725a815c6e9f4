package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/record"
)

// What fits on about one screen. The JSON form has the rest.
const (
	shownSuspects = 3
	shownGroups   = 8
	shownChanges  = 3
	shownNotices  = 5
	longestText   = 600
)

// Analysis writes the suspects in some dumps, and then what they prove.
func (p *Printer) Analysis(a diagnosis.Analysis) {
	compared := ""
	if a.Compared > 1 {
		compared = fmt.Sprintf(" in the last of %d dumps", a.Compared)
	}
	p.Line("%s%s", evidence.Plural(a.Goroutines, "goroutine"), compared)
	for _, notice := range a.Notices[:min(len(a.Notices), shownNotices)] {
		p.Wrap("Note: ", Plain, clip(notice))
	}
	p.more(len(a.Notices) - shownNotices)
	p.suspects(a.Suspects)
	p.groups("Goroutines, likely holders before their waiters", a.Groups, shownGroups, func(g diagnosis.Group) []string {
		doing := string(g.Activity)
		if g.Minutes > 0 {
			doing += fmt.Sprintf(", %d min", g.Minutes)
		}
		return []string{fmt.Sprint(g.Count), string(cmp.Or(g.Role, "-")), doing}
	})
	grew := slices.DeleteFunc(slices.Clone(a.Groups), func(g diagnosis.Group) bool { return g.Grew == nil })
	p.groups("Grew", grew, shownChanges, func(g diagnosis.Group) []string { return []string{evidence.Series(g.Grew)} })
	stayed := slices.DeleteFunc(slices.Clone(a.Groups), func(g diagnosis.Group) bool { return g.Unmoved == 0 })
	p.groups("Never moved since the dump before", stayed, shownChanges, func(g diagnosis.Group) []string {
		return []string{fmt.Sprintf("%d of %d", g.Unmoved, g.Count)}
	})
	p.Line("\nSet aside: %d idle, %d of the runtime, listeners and idle connections.", a.SetAside.Idle, a.SetAside.Housekeeping)
	if a.Next != "" {
		p.Wrap("Next: ", Plain, a.Next)
	}
	a.Next = ""
	p.Diagnosis(&record.Run{Diagnosis: a.Diagnosis})
}

func (p *Printer) suspects(all []diagnosis.Suspect) {
	if len(all) == 0 {
		p.Line("\nNo suspects.")
		return
	}
	p.Heading("Suspects, likeliest first")
	for i, s := range all[:min(len(all), shownSuspects)] {
		p.Line("  %d. %s in %s\n     %s:%d", i+1, s.Cause, p.In(Plain, clip(s.Name())), p.In(Plain, clip(s.File)), s.Line)
		p.Wrap("     ", Plain, clip(s.Why))
	}
	p.more(len(all) - shownSuspects)
}

// groups writes a table of the first few, each with its own cells and then its place.
func (p *Printer) groups(title string, all []diagnosis.Group, shown int, cells func(diagnosis.Group) []string) {
	if len(all) == 0 {
		return
	}
	var rows [][]string
	for _, g := range all[:min(len(all), shown)] {
		file := g.File[strings.LastIndexAny(g.File, `/\`)+1:]
		rows = append(rows, append(cells(g), p.In(Plain, clip(g.Name())), fmt.Sprintf("%s:%d", p.In(Plain, clip(file)), g.Line)))
	}
	p.Heading(title)
	p.Table("  ", rows)
	p.more(len(all) - shown)
}

func (p *Printer) more(n int) {
	if n > 0 {
		p.Line("  and %d more, which --json lists", n)
	}
}

func clip(text string) string {
	if len(text) > longestText {
		return text[:longestText] + "..."
	}
	return text
}
