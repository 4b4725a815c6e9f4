package capture

import (
	"fmt"
	"os"
	"syscall"
)

// whyUnseen explains a pid that has no live entry under procDir. The kernel
// gives any process's group to anyone, even where it hides the entry.
func whyUnseen(pid int, procDir string) error {
	_, gone := syscall.Getpgid(pid)
	_, closed := os.ReadFile(fmt.Sprintf("%s/%d/stat", procDir, pid))
	if pid > 0 && gone == nil && closed != nil {
		return fmt.Errorf("process %d exists, but /proc hides it from this user (the mount option hidepid); run as the process's user, or as root", pid)
	}
	return fmt.Errorf("there is no process %d", pid)
}
