package exercise

import (
	"embed"
	"sync"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/report"
)

//go:embed assets
var assets embed.FS

var kit = sync.OnceValue(func() *report.Kit { return report.NewKit(assets) })

// casePage is a case to solve. Practice is nil for a page that is handed out,
// which saves an answer file and has no hints, since those come from the key.
type casePage struct {
	Case
	Exhibit  *report.Exhibit
	Practice *practice
}

type practice struct {
	Standing
	Help
}

func (p casePage) Format() int { return Format }

func (p casePage) render() ([]byte, error) { return kit().Render("case", p) }

// debriefPage is what follows an answer.
type debriefPage struct {
	Standing
	Grade
	Solution   Solution
	Prediction string
	Lesson     faults.Lesson
	// Twins has the case first. It stands alone if its twin could not be run, and NoTwin says why.
	Twins  *report.View
	NoTwin error
}

func (p debriefPage) render() ([]byte, error) { return kit().Render("debrief", p) }
