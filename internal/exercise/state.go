package exercise

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// State is the user's folder of keys and progress.
type State string

// UserState is $XDG_STATE_HOME/diaglab, or ~/.local/state/diaglab.
func UserState() (State, error) {
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return State(filepath.Join(base, "diaglab")), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no folder for keys and progress (%w): set XDG_STATE_HOME", err)
	}
	return State(filepath.Join(home, ".local", "state", "diaglab")), nil
}

// KeyPath is where a batch's key goes when the user names no file.
func (s State) KeyPath(batch string) string { return filepath.Join(string(s), "keys", batch+".json") }

// Key finds the key of a batch, given its id or that of one of its cases.
func (s State) Key(id string) (*Key, error) {
	batch, _, _ := strings.Cut(strings.ToLower(id), "-")
	if len(batch) != idLength || strings.Trim(batch, idLetters) != "" {
		return nil, fmt.Errorf("%q is not a case's id, which looks like %s", id, caseID(idLetters[:idLength], 0))
	}
	key, err := LoadKey(s.KeyPath(batch))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no key for %s: if it was made with --key, name the same file", s, id)
	}
	return key, err
}

// Progress is what a learner has done.
type Progress struct {
	Format int `json:"format"`
	// Hints counts those taken in each case.
	Hints    map[string]int `json:"hints"`
	Attempts []Attempt      `json:"attempts"`
	// Repairs lists the profiles whose repair passed.
	Repairs []string `json:"repairs,omitempty"`
	Dealt   []Dealt  `json:"dealt,omitempty"`
	// Port is where play last listened.
	Port uint16 `json:"port,omitempty"`
}

// Attempt is the first answer to a case.
type Attempt struct {
	Case    string    `json:"case"`
	Profile string    `json:"profile"`
	Variant string    `json:"variant"`
	Hard    bool      `json:"hard,omitempty"`
	Right   bool      `json:"right"`
	Score   int       `json:"score"`
	At      time.Time `json:"at"`
}

func (p *Progress) hintsTaken(id string) int { return min(max(p.Hints[id], 0), len(hintCosts)) }

func (p *Progress) answered(id string) bool {
	return slices.ContainsFunc(p.Attempts, func(a Attempt) bool { return a.Case == id })
}

func (s State) progressPath() string { return filepath.Join(string(s), "progress.json") }

// Progress reads the learner's progress, which is empty at first.
func (s State) Progress() (*Progress, error) {
	p, err := readFile[Progress](s.progressPath(), "a progress file")
	if errors.Is(err, fs.ErrNotExist) {
		p, err = &Progress{}, nil
	}
	if err != nil {
		return nil, err
	}
	if p.Format = Format; p.Hints == nil {
		p.Hints = map[string]int{}
	}
	return p, nil
}

// Check fails if the folder cannot be written.
func (s State) Check() error {
	lock, err := s.lock()
	if err != nil {
		return err
	}
	return errors.Join(lock.Close(), s.unwritable(CheckKeyPath(s.KeyPath("probe"))))
}

func (s State) unwritable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\nkeys and progress are kept in %s: set XDG_STATE_HOME to a folder that you can write", err, s)
}

// lock keeps other processes out until the file is closed.
func (s State) lock() (*os.File, error) {
	path := filepath.Join(string(s), "lock")
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, s.unwritable(cannotWrite(string(s), err))
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, s.unwritable(cannotWrite(path, err))
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(file.Fd()), unix.LOCK_EX)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", path, err), file.Close())
	}
	return file, nil
}

func (s State) update(change func(*Progress) error) error {
	lock, err := s.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	p, err := s.Progress()
	if err == nil {
		err = change(p)
	}
	if err != nil {
		return err
	}
	return s.unwritable(writeFile(s.progressPath(), p, os.Rename))
}

// Hint pays for a case's next hint, if one is left, and returns all that were paid for.
func (s State) Hint(solution Solution) (Help, error) { return s.hintUpTo(solution, len(hintCosts)) }

// hintUpTo pays for the next hint only if that is of no later stage than this.
func (s State) hintUpTo(solution Solution, stage int) (help Help, err error) {
	err = s.update(func(p *Progress) error {
		taken := p.hintsTaken(solution.ID)
		if taken < stage {
			taken++
		}
		help = solution.help(taken)
		p.Hints[solution.ID] = len(help.Hints)
		return nil
	})
	return help, err
}

// Answer grades an answer, less the hints taken. Only the first answer to a
// case counts towards progress, since its grade gives the solution away.
func (s State) Answer(solution Solution, a Answer) (g Grade, first bool, err error) {
	err = s.update(func(p *Progress) (err error) {
		if g, err = solution.Grade(a, p.hintsTaken(solution.ID)); err != nil {
			return err
		}
		if first = !p.answered(solution.ID); first {
			p.Attempts = append(p.Attempts, Attempt{solution.ID, solution.Profile, solution.Variant, solution.Hard, g.Right, g.Score, time.Now().UTC().Truncate(time.Second)})
		}
		return nil
	})
	return g, first, err
}

// Repaired records that a profile's repair passed.
func (s State) Repaired(profile string) error {
	return s.update(func(p *Progress) error {
		if !slices.Contains(p.Repairs, profile) {
			p.Repairs = append(p.Repairs, profile)
		}
		return nil
	})
}
