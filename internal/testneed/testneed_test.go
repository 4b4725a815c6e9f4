package testneed

import (
	"fmt"
	"strings"
	"testing"
)

// ending records how a test would have ended.
type ending struct {
	testing.TB
	said string
}

func (e *ending) Skipf(format string, args ...any)  { e.said = "skip: " + fmt.Sprintf(format, args...) }
func (e *ending) Fatalf(format string, args ...any) { e.said = "fail: " + fmt.Sprintf(format, args...) }

func TestAMissingProgramSkipsExceptInCI(t *testing.T) {
	for ci, want := range map[string]string{"": "skip", "true": "fail"} {
		t.Setenv("CI", ci)
		e := &ending{TB: t}
		Program(e, "no-such-program")
		if !strings.HasPrefix(e.said, want+": this test needs no-such-program") {
			t.Errorf("with CI=%q: %q, want it to %s", ci, e.said, want)
		}
	}
}

func TestTheFirstInstalledProgramIsChosen(t *testing.T) {
	e := &ending{TB: t}
	if path := Program(e, "no-such-program", "sh", "ls"); !strings.HasSuffix(path, "/sh") || e.said != "" {
		t.Errorf("path %q, ending %q", path, e.said)
	}
}
