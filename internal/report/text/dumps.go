package text

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report/story"
)

// What fits on about one screen.
const (
	shownSuspects = 3
	shownGroups   = 5
	shownNotices  = 5
	longestText   = 600
)

// Analysis writes the suspects in some dumps, and then what they prove. It leaves nothing out if the groups have their stacks.
func (p *Printer) Analysis(a diagnosis.Analysis) {
	whole := len(a.Groups) > 0 && a.Groups[0].Stacks != nil
	upTo := func(shown, of int) int {
		if whole {
			return of
		}
		return min(shown, of)
	}
	p.Line("%s", story.Total(a))
	for _, notice := range a.Notices[:upTo(shownNotices, len(a.Notices))] {
		p.Wrap("Note: ", Plain, clip(notice))
	}
	p.more(len(a.Notices) - upTo(shownNotices, len(a.Notices)))
	p.suspects(a.Suspects[:upTo(shownSuspects, len(a.Suspects))])
	p.more(len(a.Suspects) - upTo(shownSuspects, len(a.Suspects)))
	if len(a.Groups) > 0 {
		p.Heading("Groups: holders before their waiters, then by rank")
		p.groups(a, story.Groups(a, upTo(shownGroups, len(a.Groups))))
	}
	if a.Next != "" {
		p.Line("")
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
	for i, s := range all {
		p.Line("  %d. %s in %s\n     %s", i+1, s.Cause, p.In(Plain, clip(s.Name())), p.In(Plain, clip(s.Position())))
		p.Wrap("     ", Plain, clip(s.Why))
	}
}

func (p *Printer) groups(a diagnosis.Analysis, shown []story.Group) {
	width, left := 0, a.Tasks
	for _, g := range shown {
		width, left = max(width, len(fmt.Sprint(g.Count))), left-g.Count
	}
	indent := strings.Repeat(" ", width+4)
	for _, g := range shown {
		place := g.Position()
		place = place[strings.LastIndexAny(place, `/\`)+1:]
		p.Line("  %*d  %s  %s  %s", width, g.Count, p.In(Plain, clip(g.Name())), p.In(Faint, clip(place)), p.In(Strong, strings.Join(g.Tags, ", ")))
		p.Wrap(indent, Plain, clip(g.Says))
		for _, stack := range g.Stacks {
			p.Line("%s%d × %s", indent, stack.Count, p.In(Plain, cmp.Or(stack.State, "no state shown")))
			for _, frame := range stack.Frames {
				p.Line("%s  %s", indent, p.In(Faint, frame.String()))
			}
		}
	}
	if more := len(a.Groups) - len(shown); more > 0 {
		p.Line("  and %s in %s, which --all lists with whole stacks", evidence.Plural(left, a.Runtime.Noun()), evidence.Plural(more, "more group"))
	}
}

func (p *Printer) more(n int) {
	if n > 0 {
		p.Line("  and %d more, which --all lists", n)
	}
}

func clip(text string) string {
	if len(text) > longestText {
		return text[:longestText] + "..."
	}
	return text
}
