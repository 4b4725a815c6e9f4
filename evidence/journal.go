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
	Dump   string `json:"dump,omitempty"`
	Output string `json:"output,omitempty"`
}

// NewJournal starts a journal at path, which must not exist yet.
func NewJournal(path string, index Index, access Access) (*Journal, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, access.FileMode())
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
	if o.Log != nil {
		entry.Output = string(o.Log.Text)
	}
	_ = j.encoder.Encode(entry)
}

// Close ends the journal and leaves its file.
func (j *Journal) Close() { j.file.Close() }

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
	b.Complete, b.Interruption = false, "diaglab was killed, could not save the bundle, or is still running"
	for {
		entry := journalEntry{Observation: new(Observation)}
		err := decoder.Decode(&entry)
		if err == nil && entry.Stacks != nil {
			entry.Stacks, err = NewStacks([]byte(entry.Dump))
		}
		if entry.Log != nil {
			entry.Log.Text = []byte(entry.Output)
		}
		if err != nil || entry.Kind() == "" {
			b.migrate()
			b.Number()
			return &b, nil
		}
		b.Observations = append(b.Observations, entry.Observation)
	}
}
