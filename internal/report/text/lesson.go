package text

import (
	"fmt"
	"strings"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
)

// Catalogue lists the faults by family, and then the causes that have no fault.
func (p *Printer) Catalogue() {
	for _, family := range faults.Families {
		p.Line("%s %s", p.In(Strong, family.Letter+": "+family.Symptom), p.In(Faint, "(probe "+string(family.Probe)+")"))
		for _, f := range family.Faults {
			p.Wrap(fmt.Sprintf("  %-3s %-33s ", f.Profile, f.Cause), Faint, rules.For(f.Cause).Doc)
		}
		p.Line("")
	}
	p.Line("%s %s", p.In(Strong, "Further causes that check can find, or that dumps suggest"), p.In(Faint, "(the lab has no twins for them)"))
	for _, rule := range rules.All {
		if _, err := faults.Find(string(rule.Cause)); err != nil {
			p.Wrap(fmt.Sprintf("      %-33s ", rule.Cause), Faint, rule.Doc)
		}
	}
	p.Line("")
}

// Lesson writes what there is to learn from a fault.
func (p *Printer) Lesson(l faults.Lesson) {
	p.Line("%s", p.In(Strong, l.Profile+": "+string(l.Cause)))
	section := func(title, prose string) {
		p.Heading(title)
		p.Wrap("  ", Plain, prose)
	}
	section("The symptom", "\""+l.Symptom+"\"")
	section("What decides it", l.Decides)
	p.Heading("What to look at")
	p.Wrap("  ", Faint, fmt.Sprintf("diaglab serve --profile %s --variant buggy prints the variables, and how to provoke the symptom.", l.Profile))
	p.Commands(l.Look)
	section("The tempting wrong conclusion", l.Tempting)
	section("The bug", l.Bug)
	p.listing(Bad, l.Buggy)
	section("The repair", l.Repair)
	p.listing(Good, l.Fixed)
	section("What the repair does not promise", l.Limits)
	if len(l.Reports) > 0 {
		p.Heading("The same fault in public projects")
		for _, report := range l.Reports {
			p.Line("  %s  %s", report.Name, p.In(Faint, report.URL))
		}
	}
	p.Line("")
}

// Commands writes shell lines, each under a comment, ready to paste.
func (p *Printer) Commands(commands []fault.Command) {
	for _, c := range commands {
		p.Line("  %s\n  %s", p.In(Faint, "# "+c.Shows), p.In(Code, c.Line))
	}
}

func (p *Printer) listing(style Style, l fault.Listing) {
	p.Line("\n  %s", p.In(Faint, fmt.Sprintf("%s:%d", l.File, l.Line)))
	for line := range strings.SplitSeq(l.Code, "\n") {
		p.Line("  %s %s", p.In(style, "│"), strings.ReplaceAll(line, "\t", "    "))
	}
}
