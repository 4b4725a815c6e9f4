package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/evidence"
)

// An outputFile is named by a flag. It never replaces a file that is not an earlier output of its kind.
type outputFile struct {
	flag, path string
	kind       string
	isKind     func(content []byte) bool
}

// maxOutputHead is enough of an earlier output to know it by.
const maxOutputHead = 1 << 20

// check refuses a path before any work is done. An empty file, a pipe or a terminal has nothing to lose.
func (f outputFile) check() error {
	if err := outsideBundles(f.flag, filepath.Dir(f.path)); err != nil {
		return err
	}
	info, err := os.Stat(f.path)
	if err != nil || info.Mode()&(fs.ModeCharDevice|fs.ModeNamedPipe) != 0 || info.Mode().IsRegular() && info.Size() == 0 {
		return nil // writing will say what else is wrong
	}
	file, err := os.Open(f.path)
	if err != nil {
		return fmt.Errorf("%s: %w", f.flag, err)
	}
	defer file.Close()
	if head, _ := io.ReadAll(io.LimitReader(file, maxOutputHead)); !f.isKind(head) {
		return fmt.Errorf("%s: %s is not %s that diaglab wrote, and was left as it is; name another file", f.flag, f.path, f.kind)
	}
	return nil
}

// write also takes from an earlier output the permissions that mode lacks.
func (f outputFile) write(content []byte, mode fs.FileMode) error {
	if err := f.check(); err != nil {
		return err
	}
	err := os.MkdirAll(filepath.Dir(f.path), 0o777)
	if info, statErr := os.Stat(f.path); statErr == nil && info.Mode().IsRegular() && info.Mode()&0o666&^mode != 0 {
		err = os.Chmod(f.path, info.Mode()&mode)
	}
	if err == nil {
		err = os.WriteFile(f.path, content, mode)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.flag, err)
	}
	return nil
}

// outsideBundles refuses a folder in a bundle, which any added file makes unreadable.
func outsideBundles(flag, dir string) error {
	dir, err := filepath.Abs(dir)
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		_, noSums := os.Stat(filepath.Join(dir, evidence.SumsFile))
		_, noObservations := os.Stat(filepath.Join(dir, evidence.ObservationsFile))
		if noSums == nil && noObservations == nil {
			return fmt.Errorf("%s: %s is a bundle, and nothing may be added to it; name a place outside it", flag, dir)
		}
	}
	return err
}

// checkOutFlag keeps every command's --out out of bundles.
func checkOutFlag(cmd *cobra.Command, _ []string) error {
	if out := cmd.Flags().Lookup("out"); out != nil {
		return outsideBundles("--out", out.Value.String())
	}
	return nil
}
