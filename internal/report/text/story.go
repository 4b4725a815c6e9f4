package text

import (
	"fmt"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/report/story"
)

// Story tells what happened, a step at a time and in order.
func (p *Printer) Story(b *evidence.Bundle) {
	told := story.Of(b)
	p.Line("")
	for _, step := range told.Steps {
		p.Line("%s", p.In(Strong, step.Caption))
		for _, l := range step.Lines {
			p.Wrap(p.In(Faint, fmt.Sprintf("%9s  %-4s ", l.When, l.ID)), Plain, l.Says)
		}
	}
	if told.Omitted > 0 {
		p.Line("  and %s more", evidence.Plural(told.Omitted, "line"))
	}
}
