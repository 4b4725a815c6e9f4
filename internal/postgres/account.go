package postgres

import (
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// An account is the user that a private cluster runs as: diaglab's own unless that is root,
// which PostgreSQL refuses.
type account struct {
	credential *syscall.Credential // nil for diaglab's own user
}

func clusterAccount() account {
	if os.Geteuid() != 0 {
		return account{}
	}
	credential := &syscall.Credential{Uid: 65534, Gid: 65534}
	if nobody, err := user.Lookup("nobody"); err == nil {
		uid, _ := strconv.Atoi(nobody.Uid) // signed: it is -2 on macOS
		gid, _ := strconv.Atoi(nobody.Gid)
		credential.Uid, credential.Gid = uint32(uid), uint32(gid)
	}
	return account{credential}
}

// reaches reports whether the account may pass through, or run, everything down to path.
func (a account) reaches(path string) bool {
	if a.credential == nil {
		return true
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return false
	}
	target, err := filepath.EvalSymlinks(path)
	return err == nil && openToAll(path) && openToAll(target)
}

func openToAll(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o001 != 0 && (path == "/" || openToAll(filepath.Dir(path)))
}

func (a account) own(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Lchown(path, int(a.credential.Uid), int(a.credential.Gid))
}

func (a account) ownAll(root string) error {
	return filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return a.own(path)
	})
}

func (a account) mkdir(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	return a.own(path)
}

func (a account) writeFile(path, text string) error {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return err
	}
	return a.own(path)
}
