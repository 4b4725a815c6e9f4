package exercise

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report"
)

// Dealt is a case that play has put before the learner. It is open until it has an Attempt.
type Dealt struct {
	Case   string `json:"case"`
	Family string `json:"family"`
	Hard   bool   `json:"hard,omitempty"`
}

func (p *Progress) dealt(id string) bool {
	return slices.ContainsFunc(p.Dealt, func(d Dealt) bool { return d.Case == id })
}

func (p *Progress) open() []Dealt {
	return slices.DeleteFunc(slices.Clone(p.Dealt), func(d Dealt) bool { return p.answered(d.Case) })
}

// played is a case of play as it is stored, so that it outlasts the server.
type played struct {
	Format   int      `json:"format"`
	Briefing Briefing `json:"briefing"`
	Pick     Pick     `json:"pick"`
	Solution Solution `json:"solution"`
	// Grade is nil until the case is answered.
	Grade      *Grade `json:"grade,omitempty"`
	Prediction string `json:"prediction,omitempty"`
}

// The contents of a played case's folder.
const (
	playedFile = "case.json"
	ownRun     = "own"
	twinRun    = "twin"
)

func (s State) playedPath(id, name string) string { return filepath.Join(string(s), "cases", id, name) }

var errNoSuchCase = errors.New("your progress has no such case: it may have been started afresh, or be kept in another folder")

// played reads a case that was dealt. No other id reaches the file system.
func (s State) played(id string) (*played, error) {
	p, err := s.Progress()
	if err != nil {
		return nil, err
	}
	if !p.dealt(id) {
		return nil, errNoSuchCase
	}
	return readFile[played](s.playedPath(id, playedFile), "a case")
}

func (s State) savePlayed(c *played) error {
	return s.unwritable(writeFile(s.playedPath(c.Solution.ID, playedFile), c, os.Rename))
}

// deal stores a new case. The progress names it last, so it never names half a case.
func (s State) deal(p Pick, own report.Subject) (*played, error) {
	id := caseID(newBatchID(), 0)
	c := &played{Format: Format, Briefing: p.Brief(), Pick: p, Solution: solve(id, p, own)}
	if err := errors.Join(s.saveRun(id, ownRun, own), s.savePlayed(c)); err != nil {
		return nil, err
	}
	return c, s.update(func(progress *Progress) error {
		progress.Dealt = append(progress.Dealt, Dealt{Case: id, Family: p.Family.Letter, Hard: p.Hard()})
		return nil
	})
}

// resume reads an open case. One that is damaged is given up, or it would bar the way to every other.
func (s State) resume(id string) (*played, error) {
	c, err := s.played(id)
	if err == nil {
		_, err = s.run(id, ownRun)
	}
	if err == nil {
		return c, nil
	}
	return nil, errors.Join(errors.New("your open case cannot be read, so it is set aside at no cost"), err, s.update(func(p *Progress) error {
		p.Dealt = slices.DeleteFunc(p.Dealt, func(d Dealt) bool { return d.Case == id })
		return nil
	}))
}

// saveRun writes run.json last, and run reads no folder without it.
func (s State) saveRun(id, name string, subject report.Subject) error {
	run := *subject.Run
	run.Dir = s.playedPath(id, name)
	err := errors.Join(os.RemoveAll(run.Dir), os.MkdirAll(run.Dir, evidence.Private.DirMode()))
	if err == nil {
		err = subject.Bundle.Save(filepath.Join(run.Dir, record.EvidenceDir), evidence.Private)
	}
	if err == nil {
		err = run.Save(evidence.Private)
	}
	return s.unwritable(err)
}

func (s State) run(id, name string) (subject report.Subject, err error) {
	dir := s.playedPath(id, name)
	if _, err = os.Stat(filepath.Join(dir, record.RunFile)); err == nil {
		subject.Run, subject.Bundle, err = record.Load(dir)
	}
	return subject, err
}
