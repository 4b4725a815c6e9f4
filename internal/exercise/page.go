package exercise

import (
	"embed"
	"sync"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/report"
)

//go:embed assets
var assets embed.FS

var templates = sync.OnceValue(func() *report.Templates { return report.NewTemplates(assets) })

// casePage is a case to solve. Practice is nil for a page that is handed out,
// which saves an answer file and has no hints, since those come from the key.
type casePage struct {
	Case
	BundleView *report.BundleView
	Practice   *practice
}

type practice struct {
	Standing
	Help
}

func (p casePage) Format() int { return Format }

func (p casePage) render() ([]byte, error) { return templates().Render("case", p) }

// debriefPage is what follows an answer.
type debriefPage struct {
	Standing
	Grade
	Solution   Solution
	Prediction string
	// Lessons has one for each of the case's faults.
	Lessons []debriefLesson
	// HardFamily is the case's family, if its hard cases are on offer.
	HardFamily string
	// Twins has the case first. It stands alone if its twin could not be run, and NoTwin says why.
	Twins  *report.View
	NoTwin error
}

type debriefLesson struct {
	faults.Lesson
	Repaired bool
}

func (p debriefPage) render() ([]byte, error) { return templates().Render("debrief", p) }

// failurePage says what went wrong, and leads back.
type failurePage struct {
	Title string
	Err   error
}

func (p failurePage) render() ([]byte, error) { return templates().Render("failure", p) }
