package evidence

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// The files that every bundle has.
const (
	IndexFile        = "index.json"
	ObservationsFile = "observations.jsonl"
	SumsFile         = "SHA256SUMS"
)

// Access says who may read a saved bundle.
type Access fs.FileMode

// Shared follows the umask; Private is for its owner alone.
const (
	Shared  Access = 0o777
	Private Access = 0o700
)

// DirMode is the mode for new folders.
func (a Access) DirMode() fs.FileMode { return fs.FileMode(a) }

// FileMode is the mode for new files.
func (a Access) FileMode() fs.FileMode { return fs.FileMode(a) &^ 0o111 }

// Files gives the bundle's files by name, SumsFile included.
func (b *Bundle) Files() (map[string][]byte, error) {
	index, err := json.MarshalIndent(b.Index, "", "  ")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{IndexFile: append(index, '\n')}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, o := range b.Observations {
		if err := encoder.Encode(o); err != nil {
			return nil, err
		}
		switch {
		case o.Stacks != nil:
			files[o.Stacks.File] = o.Stacks.Text
		case o.Log != nil:
			files[o.Log.File] = o.Log.Text
		}
	}
	files[ObservationsFile] = lines.Bytes()
	files[SumsFile] = Sums(files)
	return files, nil
}

// Sums lists the files' checksums as sha256sum does.
func Sums(files map[string][]byte) []byte {
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(files[name]), name)
	}
	return sums
}

// Save writes the bundle to dir, which must not exist yet. It leaves no part of a bundle, since that could not be loaded.
func (b *Bundle) Save(dir string, access Access) error {
	files, err := b.Files()
	if err != nil {
		return err
	}
	if err := os.Mkdir(dir, access.DirMode()); err != nil {
		return err
	}
	if err = writeFiles(dir, files, access); err != nil {
		os.RemoveAll(dir)
	}
	return err
}

func writeFiles(dir string, files map[string][]byte, access Access) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), access.DirMode()); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, access.FileMode()); err != nil {
			return err
		}
	}
	return nil
}
