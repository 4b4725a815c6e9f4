package suspects

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// What fits on about one screen. The JSON form has the rest.
const (
	shownSuspects = 3
	shownGroups   = 8
	shownChanges  = 3
	shownNotices  = 5
	width         = 100
)

// WriteText writes about one screen for a terminal. It leaves out the verdict
// and the findings.
func (a Analysis) WriteText(w io.Writer) error {
	var b strings.Builder
	b.WriteString(goroutines(a.Goroutines))
	if a.Compared > 1 {
		fmt.Fprintf(&b, " in the last of %d dumps", a.Compared)
	}
	b.WriteString("\n")
	section(&b, "", a.Notices, shownNotices, func(w io.Writer, _ int, notice string) { wrap(w, "Note: ", notice) })
	if len(a.Suspects) == 0 {
		b.WriteString("\nNo suspects.\n")
	}
	section(&b, "Suspects, likeliest first", a.Suspects, shownSuspects, func(w io.Writer, i int, s Suspect) {
		fmt.Fprintf(w, "  %d. %s in %s\n     %s:%d\n", i+1, s.Cause, printable(short(s.Function)), printable(s.File), s.Line)
		wrap(w, "     ", s.Why)
	})
	section(&b, "Goroutines, likely holders before their waiters", a.Groups, shownGroups, func(w io.Writer, _ int, g Group) {
		wait := ""
		if g.Minutes > 0 {
			wait = fmt.Sprintf(", %d min", g.Minutes)
		}
		fmt.Fprintf(w, "  %d\t%s\t%s%s\t%s\n", g.Count, cmp.Or(g.Role, "-"), g.Activity, wait, g.place())
	})
	a.writeChanges(&b)
	fmt.Fprintf(&b, "\nSet aside: %d idle, %d of the runtime, listeners and idle connections.\n", a.SetAside.Idle, a.SetAside.Housekeeping)
	if a.Next != "" {
		wrap(&b, "Next: ", a.Next)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (a Analysis) writeChanges(b *strings.Builder) {
	var grew, stayed []Group
	for _, g := range a.Groups {
		if len(g.Grew) > 0 {
			grew = append(grew, g)
		}
		if g.Unmoved > 0 {
			stayed = append(stayed, g)
		}
	}
	section(b, "Grew", grew, shownChanges, func(w io.Writer, _ int, g Group) {
		fmt.Fprintf(w, "  %s\t%s\n", series(g.Grew), g.place())
	})
	section(b, "Never moved since the dump before", stayed, shownChanges, func(w io.Writer, _ int, g Group) {
		fmt.Fprintf(w, "  %d of %d\t%s\n", g.Unmoved, g.Count, g.place())
	})
}

// section writes the first few items under a title, with tabs aligned.
func section[T any](b *strings.Builder, title string, items []T, shown int, write func(io.Writer, int, T)) {
	if len(items) > 0 && title != "" {
		fmt.Fprintf(b, "\n%s\n", title)
	}
	table := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for i, item := range items[:min(len(items), shown)] {
		write(table, i, item)
	}
	_ = table.Flush() // a Builder cannot fail
	if len(items) > shown {
		fmt.Fprintf(b, "  and %d more, which --json lists\n", len(items)-shown)
	}
}

func (g Group) place() string {
	file := g.File[strings.LastIndexAny(g.File, `/\`)+1:]
	return fmt.Sprintf("%s\t%s:%d", printable(short(g.Func)), printable(file), g.Line)
}

func wrap(w io.Writer, label, text string) {
	line := label
	for i, word := range strings.Fields(printable(text)) {
		if i > 0 && len(line)+len(word) > width {
			fmt.Fprintln(w, strings.TrimRight(line, " "))
			line = strings.Repeat(" ", len(label))
		}
		line += word + " "
	}
	fmt.Fprintln(w, strings.TrimRight(line, " "))
}

// printable replaces what a terminal would act on, and bounds the length.
func printable(text string) string {
	const longest = 600
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// short drops the folders of a function's import path.
func short(function string) string { return function[strings.LastIndexByte(function, '/')+1:] }

func goroutines(n int) string { return plural(n, "goroutine") }

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func series(counts []int) string {
	words := make([]string, len(counts))
	for i, n := range counts {
		words[i] = strconv.Itoa(n)
	}
	return strings.Join(words, " -> ")
}

// lasting says how long the groups have waited, in words that follow a verb.
func lasting(members []*member) string {
	if longest := minutes(members); longest > 0 {
		return fmt.Sprintf(" (for up to %s)", plural(longest, "minute"))
	}
	if n := unmoved(members); n > 0 {
		return fmt.Sprintf(" (%d unmoved since the dump before)", n)
	}
	return ""
}
