package report

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/diaglab/diaglab/evidence"
)

const (
	maxListed = 60
	// Of a long log, the page has the start and the end.
	logHead, logTail = 60, 140
)

// Line is one line of an observation's raw form.
type Line struct {
	Text string
	// Anchor is set on a cited line.
	Anchor string
	// New marks what the first sample of this kind did not have.
	New bool
}

// detail fills in what the entry opens to, and returns about how many lines that is.
func (v *BundleView) detail(entry *Entry, o, first *evidence.Observation) int {
	switch {
	case o.Stacks != nil:
		return v.groups(entry, o, first)
	case o.Trial != nil:
		return v.trial(entry, o.Trial)
	case o.Plan != nil:
		entry.Lines = planLines(o.Plan)
	case o.Log != nil:
		v.logLines(entry, o.Log)
	case o.HTTP != nil:
		entry.Lines = exchangeLines(o.HTTP)
	case o.Descriptors != nil:
		list(entry, o, first, func(o *evidence.Observation) []evidence.Descriptor { return o.Descriptors.List },
			func(d evidence.Descriptor) string { return fmt.Sprintf("%4d  %-6s  %s", d.FD, d.Kind, d.Name) })
	case o.Files != nil:
		list(entry, o, first, func(o *evidence.Observation) []string { return o.Files.Names }, func(name string) string { return name })
	case o.Sessions != nil:
		list(entry, o, nil, func(o *evidence.Observation) []evidence.Session { return o.Sessions.List }, sessionLine)
	case o.Sockets != nil:
		list(entry, o, nil, func(o *evidence.Observation) []evidence.Socket { return o.Sockets.List }, func(s evidence.Socket) string {
			return fmt.Sprintf("%-11s  port %5d to %5d  %s", s.State, s.LocalPort, s.RemotePort, s.Peer)
		})
	case o.Processes != nil:
		list(entry, o, nil, func(o *evidence.Observation) []evidence.Process { return o.Processes.List },
			func(p evidence.Process) string { return fmt.Sprintf("pid %d  %s", p.PID, p.Name) })
	}
	return len(entry.Lines)
}

func exchangeLines(x *evidence.Exchange) []Line {
	var lines []Line
	if x.Sent != "" {
		lines = append(lines, Line{Text: "sent   " + clip(strings.ReplaceAll(x.Sent, "${KEY}", fmt.Sprint("key-", x.Key)))})
	}
	if x.Body != "" {
		lines = append(lines, Line{Text: "reply  " + clip(x.Body)})
	}
	return lines
}

func sessionLine(s evidence.Session) string {
	state := cmp.Or(s.State, "hidden") + " for " + s.Age.String()
	if s.Wait != "" {
		state += ", waits on " + s.WaitType + "/" + s.Wait
	}
	return fmt.Sprintf("pid %d  %s\n    %s", s.PID, state, s.Query)
}

// list shows a sample's items. Where there are too many, it drops the old ones first.
func list[T comparable](entry *Entry, o, first *evidence.Observation, items func(*evidence.Observation) []T, format func(T) string) {
	all, old := items(o), map[T]bool{}
	if first != nil {
		for _, item := range items(first) {
			old[item] = true
		}
	}
	added := 0
	for _, item := range all {
		if !old[item] {
			added++
		}
	}
	roomForOld := maxListed - added
	for _, item := range all {
		if old[item] {
			roomForOld--
		}
		if len(entry.Lines) < maxListed && (!old[item] || roomForOld >= 0) {
			entry.Lines = append(entry.Lines, Line{Text: clip(format(item)), New: first != nil && !old[item]})
		}
	}
	if first != nil && added > 0 {
		entry.Note = fmt.Sprintf("+ marks what %s did not have. ", first.ID)
	}
	if more := len(all) - len(entry.Lines); more > 0 {
		entry.Note += fmt.Sprintf("See %s for %d more.", fileOf(o), more)
	}
}

func (v *BundleView) logLines(entry *Entry, log *evidence.Log) {
	cited := map[string]bool{}
	for anchor := range v.anchors {
		if strings.HasPrefix(anchor, entry.Anchor+"-L") {
			cited[anchor] = true
		}
	}
	total, n, skipped := bytes.Count(log.Text, []byte("\n")), 0, 0
	for text := range bytes.Lines(log.Text) {
		n++
		var line Line
		if len(cited) > 0 && cited[lineAnchor(entry.Anchor, n)] {
			line.Anchor = lineAnchor(entry.Anchor, n)
			delete(cited, line.Anchor)
		}
		if line.Anchor == "" && n > logHead && n <= total-logTail {
			skipped++
			continue
		}
		text = bytes.TrimRight(text, "\r\n")
		line.Text = fmt.Sprintf("%4d  %s", n, clip(string(text[:min(len(text), maxLineLength+1)])))
		entry.Lines = append(entry.Lines, line)
	}
	if skipped > 0 {
		entry.Note = fmt.Sprintf("See %s for %s more.", log.File, evidence.Plural(skipped, "line"))
	}
}
