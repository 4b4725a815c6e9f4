// Package text renders results for a terminal.
package text

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"
)

const (
	defaultWidth = 110
	minWidth     = 60
)

// Style is how a piece of text stands out on a terminal.
type Style int

// The styles. Colour never carries meaning that the words do not.
const (
	Plain Style = iota
	Strong
	Faint
	Good
	Bad
	Warn
	Code
)

// Printer writes wrapped lines, in colour only on a terminal. It keeps the first error.
type Printer struct {
	w      io.Writer
	width  int
	styles map[Style]lipgloss.Style
	err    error
	// probes counts those of a check that it has written, and doubts has what they raised.
	probes int
	doubts doubts
}

// IsTerminal reports whether w is a terminal that can redraw a line.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// New makes a printer for w, honouring NO_COLOR.
func New(w io.Writer) *Printer {
	p := &Printer{w: w, width: defaultWidth, doubts: doubts{}}
	if !IsTerminal(w) {
		return p
	}
	if width, _, err := term.GetSize(int(w.(*os.File).Fd())); err == nil && width > 0 {
		p.width = min(max(width, minWidth), defaultWidth)
	}
	if os.Getenv("NO_COLOR") == "" {
		plain := lipgloss.NewStyle()
		p.styles = map[Style]lipgloss.Style{
			Strong: plain.Bold(true), Faint: plain.Faint(true), Code: plain.Foreground(lipgloss.Cyan),
			Good: plain.Foreground(lipgloss.Green), Bad: plain.Foreground(lipgloss.Red).Bold(true), Warn: plain.Foreground(lipgloss.Yellow),
		}
	}
	return p
}

// Err is the first error in writing.
func (p *Printer) Err() error { return p.err }

// Clean keeps text from a service or a file from acting on the terminal.
func Clean(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// In cleans a piece of one line and styles it.
func (p *Printer) In(style Style, s string) string {
	if styled, ok := p.styles[style]; ok && s != "" {
		return styled.Render(Clean(s))
	}
	return Clean(s)
}

// Line writes one line as it is: its arguments must have come through In.
func (p *Printer) Line(format string, args ...any) {
	if p.err == nil {
		_, p.err = fmt.Fprintln(p.w, strings.TrimRight(fmt.Sprintf(format, args...), " "))
	}
}

// Heading starts a section.
func (p *Printer) Heading(title string) { p.Line("\n%s", p.In(Strong, title)) }

// Wrap writes prose after a lead, and indents what does not fit to the lead's width.
func (p *Printer) Wrap(lead string, style Style, prose string) {
	indent := lipgloss.Width(lead)
	line := ""
	flush := func() {
		p.Line("%s%s", lead, p.In(style, line))
		lead, line = strings.Repeat(" ", indent), ""
	}
	for word := range strings.FieldsSeq(prose) {
		if line != "" && indent+lipgloss.Width(line)+1+lipgloss.Width(word) > p.width {
			flush()
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	flush()
}

// Table writes rows of styled cells in aligned columns.
func (p *Printer) Table(indent string, rows [][]string) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if i < len(row)-1 {
				widths[i] = max(widths[i], lipgloss.Width(cell))
			}
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", max(0, widths[i]-lipgloss.Width(cell))+2))
		}
		p.Line("%s%s", indent, line.String())
	}
}

// Command quotes and joins the words of a command line.
func Command(words ...string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, Quote(word))
	}
	return strings.Join(quoted, " ")
}

// Quote makes a word safe to paste into a shell.
func Quote(word string) string {
	if word != "" && !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:,@", r)
	}) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
