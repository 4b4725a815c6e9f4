package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/diaglab/diaglab/internal/proc/proctest"
)

// victimsDir keeps the garbage collector from closing the lock.
var victimsDir *Dir

func TestMain(m *testing.M) {
	proctest.Main(m, func(string) (_ string, err error) {
		if victimsDir, err = New(); err != nil {
			return "", err
		}
		return victimsDir.Path, os.WriteFile(filepath.Join(victimsDir.Path, "file"), nil, 0o600)
	})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestCloseRemovesEverythingButLinkTargets(t *testing.T) {
	outside := t.TempDir()
	kept := filepath.Join(outside, "kept")
	d, err := NewIn(t.TempDir())
	check(t, err)
	readOnly := filepath.Join(d.Path, "read-only")
	check(t,
		os.WriteFile(kept, nil, 0o600),
		os.Mkdir(readOnly, 0o700),
		os.Symlink(outside, filepath.Join(readOnly, "link")),
		os.Chmod(readOnly, 0o500),
		d.Close(),
		d.Close(),
	)
	if exists(d.Path) || !exists(kept) {
		t.Errorf("folder exists = %v, link target exists = %v", exists(d.Path), exists(kept))
	}
}

func TestNextRunSweepsOnlyTheKilled(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	killed, live := proctest.StartVictim(t, ""), proctest.StartVictim(t, "")
	killed.Kill()
	if !exists(killed.Report) {
		t.Fatal("the folder was swept while its owner lived")
	}
	d, err := New()
	check(t, err)
	defer d.Close()
	if exists(killed.Report) || !exists(filepath.Join(live.Report, "file")) {
		t.Errorf("killed run's folder exists = %v, live run's = %v", exists(killed.Report), exists(live.Report))
	}
}

func TestSweepSparesWhatIsNotOurs(t *testing.T) {
	parent, outside := t.TempDir(), t.TempDir()
	in := func(name string) string { return filepath.Join(parent, name) }
	spared := []string{in("diaglab-runs"), in(prefix + "notes"), in(prefix + "AAAAAlowerAA"), filepath.Join(outside, "inner")}
	for _, dir := range spared {
		check(t, os.Mkdir(dir, 0o700))
	}
	link, file, foreign := in(prefix+"LINKAAAAAAAA"), in(prefix+"FILEAAAAAAAA"), in(prefix+"FOREIGNAAAAA")
	check(t, os.Symlink(outside, link), os.WriteFile(file, nil, 0o600))
	spared = append(spared, link, file)
	if os.Geteuid() == 0 {
		check(t, os.Mkdir(foreign, 0o700), os.Chown(foreign, 1, 1))
		spared = append(spared, foreign)
	}
	sweep(parent)
	for _, path := range spared {
		if !exists(path) {
			t.Errorf("%s was swept", path)
		}
	}
}

func TestSweepsNeverTakeAFolderThatWasHandedOut(t *testing.T) {
	parent := t.TempDir()
	var stop atomic.Bool
	var sweeper sync.WaitGroup
	sweeper.Go(func() {
		for !stop.Load() {
			sweep(parent)
		}
	})
	defer sweeper.Wait()
	defer stop.Store(true)
	for range 1000 {
		d, err := NewIn(parent)
		check(t, err)
		check(t, os.WriteFile(filepath.Join(d.Path, "file"), nil, 0o600), d.Close())
	}
}
