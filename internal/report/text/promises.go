package text

import (
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
)

// promises gives each a line that says what was seen, or why nothing was.
func (p *Printer) promises(all []diagnosis.Promise) {
	for _, group := range []struct {
		status diagnosis.Status
		label  string
	}{{diagnosis.Kept, "Kept"}, {diagnosis.Untested, "Untested"}} {
		for _, promise := range all {
			if promise.Status == group.status {
				p.labelled(group.label, Plain, promise.Name+": "+promise.Summary)
				group.label = ""
			}
		}
	}
}

// byStatus only names the promises, as in "broken: once; kept: keeps-secrets".
func byStatus(all []diagnosis.Promise) string {
	var parts []string
	for _, status := range []diagnosis.Status{diagnosis.Broken, diagnosis.Kept, diagnosis.Untested} {
		var names []string
		for _, promise := range all {
			if promise.Status == status {
				names = append(names, promise.Name)
			}
		}
		if len(names) > 0 {
			parts = append(parts, string(status)+": "+strings.Join(names, ", "))
		}
	}
	return strings.Join(parts, "; ")
}
