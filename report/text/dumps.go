package text

import (
	"github.com/diaglab/diaglab/classify/suspects"
)

// Analysis writes the suspects in some dumps, and then what they prove.
func (p *Printer) Analysis(a suspects.Analysis) {
	if p.err == nil {
		p.err = a.WriteText(p.w)
	}
	d := a.Diagnosis
	d.Next = "" // it ends the text above
	p.Diagnosis(d, nil)
}
