package postgres

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/diaglab/diaglab/internal/proc"
	"github.com/diaglab/diaglab/internal/scratch"
)

const initdbLimit = 2 * time.Minute

// buildTemplate runs initdb and stores the result at path. Runs that do so at once each use their own.
func (c *cluster) buildTemplate(ctx context.Context, path, build string) (*template, error) {
	password := newPassword()
	home := filepath.Join(c.dir.Path, "initdb")
	defer os.RemoveAll(home)
	data, err := c.initdb(ctx, home, password)
	if err != nil {
		return nil, err
	}
	staging, err := scratch.NewIn(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer staging.Close()
	staged := filepath.Join(staging.Path, "template")
	if err := pack(staged, data, password, build); err != nil {
		return nil, err
	}
	t, err := openTemplate(staged, build)
	if err == nil {
		_ = os.Rename(staged, path) // without it, only the next run is slower
	}
	return t, err
}

func (c *cluster) initdb(ctx context.Context, home, password string) (data string, err error) {
	data, passwordFile := filepath.Join(home, "data"), filepath.Join(home, "password")
	// The file holds the password itself: PostgreSQL 13 reads only 99 characters, and a verifier has more.
	if err := cmp.Or(c.account.mkdir(home), c.account.writeFile(passwordFile, password)); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, initdbLimit)
	defer cancel()
	command := c.command("initdb", "--pgdata", data, "--username", superuser, "--pwfile", passwordFile,
		"--auth=reject", "--encoding=UTF8", "--locale=C", "--wal-segsize=1", "--no-sync")
	if err := proc.Run(ctx, command); err != nil {
		err = fmt.Errorf("%w: %s", err, proc.Tail(command.Output, 4))
		if c.binaries.downloaded && !c.canRun(ctx) && ctx.Err() == nil {
			err = fmt.Errorf("PostgreSQL is not installed, and the downloaded one, which on Linux needs glibc 2.36 or later, cannot run here (%w): %s", err, installAdvice)
		}
		return "", err
	}
	return data, nil
}

// canRun tells programs that do not load on this machine from ones that failed at their work.
func (c *cluster) canRun(ctx context.Context) bool {
	return proc.Run(ctx, c.command("initdb", "--version")) == nil && proc.Run(ctx, c.command("postgres", "--version")) == nil
}

// databaseDirs returns the folders of a new cluster's databases: that of "postgres", which initdb makes
// last, and those of template1 and template0.
func databaseDirs(data string) (main string, templates []string, err error) {
	entries, err := os.ReadDir(filepath.Join(data, "base"))
	if err != nil {
		return "", nil, err
	}
	var dirs []string
	for _, e := range entries {
		dirs = append(dirs, filepath.Join(data, "base", e.Name()))
	}
	if len(dirs) != 3 {
		return "", nil, fmt.Errorf("initdb made %d databases, not 3", len(dirs))
	}
	slices.SortStableFunc(dirs, func(a, b string) int { return len(a) - len(b) })
	return dirs[2], dirs[:2], nil
}

func pack(to, data, password, build string) error {
	database, _, err := databaseDirs(data)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	p := packer{archive: zip.NewWriter(file)}
	return cmp.Or(
		p.add(passwordEntry, strings.NewReader(password)),
		p.addFolder(clusterPart, data),
		p.addFolder(databasePart, database),
		p.archive.SetComment(seal(build, p.names)),
		p.archive.Close(),
		file.Close(),
	)
}

type packer struct {
	archive  *zip.Writer
	names    []string
	segments int // of the write-ahead log, seen so far
}

func (p *packer) add(name string, content io.Reader) error {
	p.names = append(p.names, name)
	w, err := p.archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
	if err == nil {
		_, err = io.Copy(w, content)
	}
	return err
}

func (p *packer) addFolder(part, dir string) error {
	root, err := os.OpenRoot(dir) // the files are another user's, whose links root must not follow
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case e.IsDir():
			return p.add(part+name+"/", strings.NewReader(""))
		case !p.needs(name):
			return nil
		}
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		return errors.Join(p.add(part+name, file), file.Close())
	})
}

// needs leaves out what a start does without, since every file costs time to write and to remove.
func (p *packer) needs(name string) bool {
	switch {
	case strings.HasPrefix(name, "base/"):
		return false
	case strings.HasSuffix(name, "_fsm"), strings.HasSuffix(name, "_vm"), path.Base(name) == "pg_internal.init":
		return false // hints that the server makes again
	case path.Dir(name) == "pg_wal":
		p.segments++
		return p.segments <= 2 // the last checkpoint may span two; the rest are spares
	}
	return true
}
