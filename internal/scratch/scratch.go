// Package scratch makes temporary folders that are removed on Close or, if diaglab is killed, by its next run.
//
// A folder's owner holds a lock on it, which the kernel drops however the owner ends.
// A folder that nobody has locked is therefore stale.
package scratch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

const (
	prefix   = "diaglab-tmp-"
	idLength = 12
	idDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567" // those of rand.Text
	attempts = 100
)

var errTaken = errors.New("another process holds the folder")

// swept holds the parent folders that this process has swept.
var swept sync.Map

// Dir is a temporary folder that only its user can enter.
type Dir struct {
	Path string // absolute

	close func() error
}

// New makes a folder under os.TempDir.
func New() (*Dir, error) { return NewIn(os.TempDir()) }

// NewIn makes a folder under parent. The first call for a parent removes the stale folders there.
func NewIn(parent string) (*Dir, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	if _, done := swept.LoadOrStore(parent, true); !done {
		sweep(parent)
	}
	for range attempts {
		path := filepath.Join(parent, prefix+rand.Text()[:idLength])
		if err = os.Mkdir(path, 0o700); err != nil {
			break
		}
		var lock *os.File
		if lock, err = lockFolder(path); err == nil {
			return &Dir{Path: path, close: sync.OnceValue(func() error { return remove(lock) })}, nil
		}
		// Until it is locked, another run's sweep may take the folder. Then it is that run's to remove.
		if !errors.Is(err, errTaken) && !errors.Is(err, fs.ErrNotExist) {
			os.Remove(path)
			break
		}
	}
	return nil, fmt.Errorf("make a temporary folder: %w", err)
}

// Close removes the folder and all in it. It may be called again.
func (d *Dir) Close() error { return d.close() }

// Owned reports whether the file belongs to the user that diaglab runs as.
func Owned(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// sweep leaves what it cannot remove to a later run.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, e := range entries {
		id, ok := strings.CutPrefix(e.Name(), prefix)
		if !ok || len(id) != idLength || strings.Trim(id, idDigits) != "" {
			continue
		}
		if info, err := e.Info(); err != nil || !Owned(info) {
			continue
		}
		if lock, err := lockFolder(filepath.Join(parent, e.Name())); err == nil {
			_ = remove(lock)
		}
	}
}

// lockFolder locks the folder at path, unless someone holds it or has removed it.
func lockFolder(path string) (*os.File, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = errTaken
	}
	if err == nil {
		_, err = os.Lstat(path) // names are never used twice, so if it is there it is the one we locked
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

func remove(lock *os.File) error {
	defer lock.Close()
	if os.RemoveAll(lock.Name()) == nil {
		return nil
	}
	// A child may have left read-only folders, as a Go module cache does.
	_ = lock.Chmod(0o700)
	if root, err := os.OpenRoot(lock.Name()); err == nil {
		defer root.Close()
		_ = fs.WalkDir(root.FS(), ".", func(name string, e fs.DirEntry, err error) error {
			if err == nil && e.IsDir() {
				_ = root.Chmod(name, 0o700)
			}
			return nil
		})
	}
	return os.RemoveAll(lock.Name())
}
