package exercise

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// Key is the solutions of one batch. Once written, it never changes.
type Key struct {
	Format int    `json:"format"`
	Batch  string `json:"batch"`
	// Seed is a string in the file, since many JSON readers round large numbers.
	Seed  uint64     `json:"seed,string"`
	Cases []Solution `json:"cases"`
}

// LoadKey reads a key file.
func LoadKey(path string) (*Key, error) {
	key, err := readFile[Key](path, "a key")
	if err != nil {
		return nil, err
	}
	damaged := func(s Solution) bool {
		return slices.ContainsFunc(s.Causes(), func(c string) bool { return !slices.Contains(s.Choices, c) }) ||
			slices.ContainsFunc(slices.Concat(s.Rivals, s.Unrelated), func(r Rival) bool { return len(r.Evidence) == 0 })
	}
	if len(key.Cases) == 0 || slices.ContainsFunc(key.Cases, damaged) {
		return nil, fmt.Errorf("%s is not a key: its solutions are missing or damaged", path)
	}
	return key, nil
}

// CheckKeyPath fails, before any case is run, if Save would.
func CheckKeyPath(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return keyExists(path)
	}
	probe, err := temporaryBeside(path)
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// Save writes the key to a path where nothing is yet.
func (k *Key) Save(path string) error {
	return writeFile(path, k, func(from, to string) error {
		// A link appears whole, and never replaces a file.
		if os.Link(from, to) == nil {
			return nil
		}
		// The name is taken, or the file system has no links, as on many USB drives.
		placeholder, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			return keyExists(to)
		}
		if err != nil {
			return cannotWrite(to, err)
		}
		return errors.Join(placeholder.Close(), os.Rename(from, to))
	})
}

func keyExists(path string) error {
	return fmt.Errorf("%s exists, and a key is never overwritten: name another file with --key", path)
}

// Solution finds a case by its id, in any letter case.
func (k *Key) Solution(id string) (Solution, error) {
	i := slices.IndexFunc(k.Cases, func(s Solution) bool { return strings.EqualFold(s.ID, id) })
	if i < 0 {
		return Solution{}, fmt.Errorf("the key has no case %q: it has %s to %s", id, k.Cases[0].ID, k.Cases[len(k.Cases)-1].ID)
	}
	return k.Cases[i], nil
}
