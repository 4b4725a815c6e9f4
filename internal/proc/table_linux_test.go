package proc

import "testing"

func TestChildrenAreFoundWithoutTheKernelsList(t *testing.T) {
	output := outputFile(t)
	p := mustStart(t, shell("sleep 60 & echo $!; sleep 60 & echo $!; wait", output))
	want := printedPIDs(t, output, 2)
	if got := childrenInTable()(p.PID()); !sameSet(got, want) {
		t.Errorf("children = %v, want %v", got, want)
	}
}
