package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/repair"
)

// A6 and E wait the longest, and G has the most trials. The code changes before each submit, as a learner's does.
func BenchmarkSubmit(b *testing.B) {
	for _, profile := range []string{"A6", "B3", "E", "G"} {
		b.Run(profile, func(b *testing.B) {
			dir := b.TempDir()
			entry, _ := faults.Find(profile)
			files, err := repair.Files(faults.Scenario{Entry: entry, Variant: fault.Fixed})
			if err == nil {
				err = repair.Write(dir, files)
			}
			if err != nil {
				b.Fatal(err)
			}
			edits := 0
			measure(b, func() *exec.Cmd {
				edits++
				if err := os.WriteFile(filepath.Join(dir, "edit.go"), fmt.Appendln(nil, "package main; var edits =", edits), 0o600); err != nil {
					b.Fatal(err)
				}
				return command(b, dir, "exercise", "submit", ".")
			})
		})
	}
}
