package exercise

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Format is the format of the key, progress and answer files that this release
// writes, and the newest that it reads.
const Format = 2

const maxFileBytes = 64 << 20

// readFile reads a versioned JSON file. what names it in errors: "a key".
func readFile[T any](path, what string) (*T, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(decoded(file), maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is not %s: it is over %d MiB", path, what, maxFileBytes>>20)
	}
	// A newer format may be laid out differently, so its version is read first.
	var version struct{ Format int }
	value := new(T)
	switch err = json.Unmarshal(text, &version); {
	case err != nil:
	case version.Format > Format:
		return nil, fmt.Errorf("%s has format %d, and this diaglab reads up to %d: use a newer release", path, version.Format, Format)
	case version.Format < 1:
		err = errors.New("it has no format version")
	default:
		err = json.Unmarshal(text, value)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not %s: %w", path, what, err)
	}
	return value, nil
}

// decoded follows the byte order mark that an editor may have added.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// writeFile writes an owner-only JSON file whole or not at all. place gives it its name.
func writeFile[T any](path string, value T, place func(from, to string) error) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	temporary, err := temporaryBeside(path)
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(append(text, '\n'))
	if err = errors.Join(err, temporary.Sync(), temporary.Close()); err != nil {
		return cannotWrite(path, err)
	}
	return place(temporary.Name(), path)
}

func temporaryBeside(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, cannotWrite(path, err)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".diaglab-*")
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	return file, nil
}

func cannotWrite(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
