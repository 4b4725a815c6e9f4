package text

import (
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/diaglab/diaglab/internal/report/story"
)

const (
	margin = "    "
	// roomy is the least width at which every statement has its file and line beside it.
	roomy = 44
)

// drawing writes a trial's points in order, in two lanes for a race, and then what came of it.
func (p *Printer) drawing(d *story.Drawing) {
	if d.Lanes == nil {
		for _, row := range d.Rows {
			for _, line := range p.point(row, p.width-len(margin), 1) {
				p.Line("%s%s", margin, line)
			}
		}
		p.labelled("Result", Plain, d.Result)
		return
	}
	width := (p.width - len(margin) - len(" | ")) / 2
	across := func(left, right string) { p.Line("%s%s %s %s", margin, pad(left, width), p.In(Faint, "│"), right) }
	cell := func(s string) string { return p.In(Strong, fold(s, width, 1)[0]) }
	across(cell(d.Lanes[0]), cell(d.Lanes[1]))
	for _, row := range d.Rows {
		for _, line := range p.point(row, width, 2) {
			if row.Second {
				across("", line)
			} else {
				across(line, "")
			}
		}
	}
	across(cell("→ "+d.Replies[0]), cell("→ "+d.Replies[1]))
	p.labelled("Left", Plain, d.Result)
}

// point gives a row's lines. One with a note is the story, so it gets more of them.
func (p *Printer) point(row story.Row, width, most int) []string {
	if row.Text == "" {
		return p.styled(Faint, fold(row.Note, width, 2))
	}
	if row.Note != "" {
		most += 2
	}
	place := ""
	if row.Where != "" && width >= roomy {
		place = fold(row.Where, width/2, 1)[0]
	}
	lines := fold(row.Text, width, most)
	if last, room := len(lines)-1, width-lipgloss.Width(place)-2; place != "" && lipgloss.Width(lines[last]) > room {
		lines = append(lines[:last], fold(lines[last], room, most-last)...)
	}
	lines = p.styled(Plain, lines)
	lines[len(lines)-1] = pad(lines[len(lines)-1], width-lipgloss.Width(place)) + p.In(Faint, place)
	if row.Note != "" {
		lines = append(lines, p.styled(Warn, fold("▲ "+row.Note, width, 3))...)
	}
	return lines
}

func (p *Printer) styled(style Style, lines []string) []string {
	for i, line := range lines {
		lines[i] = p.In(style, line)
	}
	return lines
}

func pad(s string, width int) string { return s + strings.Repeat(" ", max(0, width-lipgloss.Width(s))) }

// fold breaks text into lines of a width, at a space where it can, and cuts off what the last has no room for.
func fold(s string, width, most int) (lines []string) {
	s = strings.Join(strings.Fields(Clean(s)), " ")
	for lipgloss.Width(s) > width {
		head := lipgloss.NewStyle().MaxWidth(width - 1).Render(s)
		if len(lines) == most-1 {
			return append(lines, head+"…")
		}
		if space := strings.LastIndexByte(head, ' '); space > len(head)/2 {
			head = head[:space]
		}
		lines, s = append(lines, head), strings.TrimSpace(s[len(head):])
	}
	return append(lines, s)
}
