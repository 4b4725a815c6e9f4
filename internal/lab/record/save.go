package record

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/diaglab/diaglab/evidence"
)

// Save writes RunFile into the run's folder.
func (r *Run) Save(access evidence.Access) error {
	saved := *r
	saved.Dir = ""
	text, err := json.MarshalIndent(saved, "", "  ")
	if err != nil {
		return err
	}
	return r.WriteFile(RunFile, append(text, '\n'), access)
}

// WriteFile writes a new file into the run's folder, whole or not at all.
func (r *Run) WriteFile(name string, content []byte, access evidence.Access) error {
	path := filepath.Join(r.Dir, name)
	err := os.WriteFile(path, content, access.FileMode())
	if err != nil {
		os.Remove(path)
	}
	return err
}

// SaveEvidence puts the bundle in the journal's place. If the folder cannot take it, as on a full disk,
// the run moves to the temporary folder, or else keeps its journal. That is an error all the same.
// Afterwards Dir can be loaded, or is empty.
func (r *Run) SaveEvidence(bundle *evidence.Bundle, access evidence.Access) error {
	journal := filepath.Join(r.Dir, JournalFile)
	err := bundle.Save(filepath.Join(r.Dir, EvidenceDir), access)
	if err == nil {
		os.Remove(journal)
		return nil
	}
	if elsewhere := saveElsewhere(bundle, access); elsewhere != "" || !keepJournal(journal, bundle, access) {
		os.Remove(journal)
		os.Remove(r.Dir) // unless it has the evidence of an earlier attempt
		r.Dir = elsewhere
	}
	return fmt.Errorf("cannot save the evidence: %w", err)
}

// saveElsewhere returns the new folder, or nothing if that failed too.
func saveElsewhere(bundle *evidence.Bundle, access evidence.Access) string {
	dir, err := os.MkdirTemp("", "diaglab-run-")
	if err != nil {
		return ""
	}
	if bundle.Save(filepath.Join(dir, EvidenceDir), access) != nil {
		os.Remove(dir)
		return ""
	}
	return dir
}

// keepJournal reports whether the journal has anything to read. A run that has none gets as much of one as fits.
func keepJournal(path string, bundle *evidence.Bundle, access evidence.Access) bool {
	if journal, err := evidence.NewJournal(path, bundle.Index, access); err == nil {
		for _, o := range bundle.Observations {
			journal.Append(o)
		}
		journal.Close()
	}
	kept, err := evidence.LoadJournal(path)
	return err == nil && len(kept.Observations) > 0
}
