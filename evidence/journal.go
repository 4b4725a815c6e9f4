package evidence

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
)

// A Journal has each observation on disk as soon as it is made, so that even
// kill -9 of the driver loses none. A saved bundle takes its place.
type Journal struct {
	file    *os.File
	encoder *json.Encoder
}

// A journal is its Index, and then one of these on each line.
type journalEntry struct {
	*Observation
	Dump string `json:"dump,omitempty"`
}

// NewJournal starts a journal at path.
func NewJournal(path string, index Index) (*Journal, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	j := &Journal{file, json.NewEncoder(file)}
	_ = j.encoder.Encode(index) // as in Append
	return j, nil
}

// Append adds an observation. A full disk is left for the saving of the bundle to report.
func (j *Journal) Append(o *Observation) {
	entry := journalEntry{Observation: o}
	if o.Stacks != nil {
		entry.Dump = string(o.Stacks.Text)
	}
	_ = j.encoder.Encode(entry)
}

// Discard removes the journal.
func (j *Journal) Discard() {
	j.file.Close()
	os.Remove(j.file.Name())
}

// LoadJournal reads as much of a journal as is whole, as an incomplete bundle.
func LoadJournal(path string) (*Bundle, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var b Bundle
	decoder := json.NewDecoder(io.LimitReader(file, MaxBundleBytes))
	if err := decoder.Decode(&b.Index); err != nil || b.Format < 1 || b.Format > Format {
		return nil, fmt.Errorf("%s is not a journal of format %d or older", path, Format)
	}
	b.Complete, b.Interruption = false, "diaglab was killed, or is still running"
	for {
		entry := journalEntry{Observation: new(Observation)}
		err := decoder.Decode(&entry)
		if err == nil && entry.Stacks != nil {
			entry.Stacks, err = NewStacks([]byte(entry.Dump))
		}
		if err != nil || entry.Kind() == "" {
			b.Number()
			return &b, nil
		}
		b.Observations = append(b.Observations, entry.Observation)
	}
}
