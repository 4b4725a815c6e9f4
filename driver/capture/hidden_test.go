package capture

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestAHiddenProcessIsToldFromAMissingOne(t *testing.T) {
	ended := exec.Command("true")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	// An empty folder is what hidepid makes of /proc for the processes of other users.
	for pid, want := range map[int]string{os.Getpid(): "hidepid", ended.Process.Pid: "there is no process", 0: "there is no process"} {
		if err := whyUnseen(pid, t.TempDir()); !strings.Contains(err.Error(), want) {
			t.Errorf("process %d: %q lacks %q", pid, err, want)
		}
	}
}
