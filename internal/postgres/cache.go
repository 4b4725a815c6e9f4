package postgres

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/diaglab/diaglab/internal/scratch"
)

// cacheDir returns a folder that only this user can use: in the user's cache, else in the temporary
// folder, else lastResort.
func cacheDir(lastResort string) string {
	if base, err := os.UserCacheDir(); err == nil {
		_ = os.Mkdir(base, 0o700) // not MkdirAll: a missing home is not ours to make
		if dir := filepath.Join(base, "diaglab"); makePrivate(dir) {
			return dir
		}
	}
	if dir := filepath.Join(os.TempDir(), fmt.Sprintf("diaglab-cache-%d", os.Geteuid())); makePrivate(dir) {
		return dir
	}
	return lastResort
}

func makePrivate(dir string) bool {
	_ = os.Mkdir(dir, 0o700)
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && scratch.Owned(info) && info.Mode()&0o022 == 0 && unix.Access(dir, unix.W_OK) == nil
}
