package postgres

import (
	"archive/zip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A template is what initdb made, kept as one uncompressed zip file: a rename replaces it atomically,
// an open one is unaffected by that, and every file in it has a checksum. It unpacks in a third of the time
// that a copy of the whole folder takes. It holds
//
//	password    the superuser's, until the first connection changes it
//	cluster/    the data directory, with an empty folder for each database
//	database/   the files of one database, since a new cluster's three are alike
type template struct {
	archive  *zip.ReadCloser
	password string
}

const (
	templateFormat = 1
	passwordEntry  = "password"
	clusterPart    = "cluster/"
	databasePart   = "database/"
)

// seal is the archive's comment. It ties a template to its binaries, and covers the file names, which zip's checksums do not.
func seal(build string, names []string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, templateFormat, build, names)))
}

func openTemplate(path, build string) (*template, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, f := range archive.File {
		names = append(names, f.Name)
	}
	password, err := fs.ReadFile(archive, passwordEntry)
	if err == nil && archive.Comment != seal(build, names) {
		err = errors.New("the template is damaged, or is of other binaries")
	}
	if err != nil {
		archive.Close()
		return nil, err
	}
	return &template{archive: archive, password: string(password)}, nil
}

// unpack writes one part of the template into the existing folder dir, verifying it on the way.
func (t *template) unpack(part, dir string, who account) error {
	files := make(chan *zip.File, len(t.archive.File))
	for _, f := range t.archive.File {
		name, ok := strings.CutPrefix(f.Name, part)
		switch {
		case !ok:
		case !strings.HasSuffix(name, "/"):
			files <- f
		default:
			if err := who.mkdir(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	close(files)
	var workers errgroup.Group
	for range min(runtime.GOMAXPROCS(0), 4) {
		workers.Go(func() error {
			buffer := make([]byte, 128<<10)
			for f := range files {
				if err := unpackFile(f, filepath.Join(dir, f.Name[len(part):]), who, buffer); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}

func unpackFile(f *zip.File, path string, who account, buffer []byte) error {
	from, err := f.Open()
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{to}, from, buffer) // a bare file would bring its own buffer
	return errors.Join(err, to.Close(), who.own(path))
}
