package main

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"
)

// result is the part of `diaglab check --json` that this test reads.
type result struct {
	Probes []struct {
		Probe     string
		Dir       string
		Diagnosis struct {
			Verdict  string
			Findings []struct{ Cause, Summary, Repair string }
		}
	}
}

// TestDiaglab fails until the shop is repaired. It needs diaglab on the PATH.
// Add -artifacts to `go test` to keep the evidence.
func TestDiaglab(t *testing.T) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "diaglab", "check", "--json", "--out", t.ArtifactDir())
	cmd.Stderr = &stderr
	// A fault and an inconclusive probe also exit non-zero, but print a result.
	out, exit := cmd.Output()
	var got result
	if err := json.Unmarshal(out, &got); err != nil || len(got.Probes) == 0 {
		t.Fatalf("diaglab could not run: %v\n%s", exit, &stderr)
	}
	if exit == nil {
		return // Healthy, apart from what diaglab.yaml accepts.
	}
	for _, p := range got.Probes {
		t.Logf("%s: %s (evidence in %s)", p.Probe, p.Diagnosis.Verdict, p.Dir)
		for _, f := range p.Diagnosis.Findings {
			t.Logf("  %s: %s\n  Repair: %s", f.Cause, f.Summary, f.Repair)
		}
	}
	t.Errorf("diaglab check: %v\n%s", exit, &stderr)
}
