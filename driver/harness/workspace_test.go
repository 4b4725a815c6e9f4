package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/driver/target"
)

func TestASecretInTheMiddleOfALongLogCounts(t *testing.T) {
	w := workspace{redactor: newRedactor(&target.Target{Vars: []target.Var{{Name: "TOKEN", Value: "hunter2-hunter2"}}})}
	path, filler := filepath.Join(t.TempDir(), "output"), strings.Repeat(strings.Repeat(".", 1023)+"\n", maxLogBytes>>10)
	if err := os.WriteFile(path, []byte(filler+"saw hunter2-hunter2\n"+filler), 0o600); err != nil {
		t.Fatal(err)
	}
	log := w.log(path)
	if lines := strings.SplitAfter(string(log.Text), "\n"); len(log.Secrets) != 1 || lines[log.Secrets[0].Line-1] != middleLeftOut {
		t.Errorf("the secrets are %v", log.Secrets)
	}
}
