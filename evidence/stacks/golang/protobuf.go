package golang

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// IsProtobuf looks for the ValueType message with which profiles begin:
// fields 1 and 2, each a small number.
func IsProtobuf(head []byte) bool {
	for i := range max(0, len(head)-3) {
		if head[i] == 0x04 && head[i+1] == 0x08 && head[i+3] == 0x10 {
			return true
		}
	}
	return false
}

var errNoLeaks = fmt.Errorf("%w: the goroutineleak profile lists no leaked goroutine; for the others, fetch /debug/pprof/goroutine?debug=2", scan.ErrNoDump)

// maxProfileFrames bounds what a small profile can expand to by naming one
// long location many times.
const maxProfileFrames = 4 << 20

// ReadProtobuf reads a goroutine profile in pprof's own form, decompressed.
func ReadProtobuf(r io.Reader) ([]*stacks.Dump, error) {
	data, err := io.ReadAll(r)
	if errors.Is(err, scan.ErrTooLarge) {
		return nil, err
	}
	var p *profile.Profile
	if err == nil {
		p, err = profile.ParseData(data)
	}
	if err != nil {
		return nil, fmt.Errorf("the protobuf profile is cut off or damaged, and its names come last, so none of it can be read: %w", err)
	}
	kind := profileKind(p)
	leaks := kind == "goroutineleak"
	if kind != "goroutine" && kind != "goroutines" && !leaks {
		return nil, wrongProfile(kind)
	}
	if leaks && len(p.Sample) == 0 {
		return nil, errNoLeaks
	}
	table := scan.NewFrameTable(stacks.Go, completeFrame)
	b := table.NewBuilder(&stacks.Dump{OnlyLeaked: leaks, Truncated: leaks})
	frames := 0
	for _, sample := range p.Sample {
		if sample.Value[0] <= 0 || sample.Value[0] > maxCount {
			return nil, fmt.Errorf("the profile counts %d goroutines on one stack: give whole profiles, not their difference", sample.Value[0])
		}
		var numbers []uint32
		for _, location := range sample.Location {
			if frames += len(location.Line); frames > maxProfileFrames {
				return nil, fmt.Errorf("%w: the protobuf profile has over %d frames", scan.ErrTooLarge, maxProfileFrames)
			}
			for _, line := range location.Line {
				numbers = append(numbers, table.Number([]byte(line.Function.Name), []byte(line.Function.Filename), int(line.Line)))
			}
		}
		addCounted(b, profileState(table.Frames(numbers)), numbers, int(sample.Value[0]), 0)
	}
	if len(b.Dump.Tasks) == 0 {
		return nil, fmt.Errorf("%w: the profile is empty", scan.ErrNoDump)
	}
	dumps := []*stacks.Dump{b.Dump}
	describe(dumps)
	return dumps, nil
}

// profileState can call a goroutine runnable, since this form hides no frame.
func profileState(frames []*stacks.Frame) string {
	state := stateOf(frames)
	if state == "" && len(frames) > 0 && frames[0].Func != "runtime.gopark" {
		return "runnable"
	}
	return state
}

func profileKind(p *profile.Profile) string {
	measures := func(name string) bool {
		return slices.ContainsFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == name })
	}
	switch {
	case measures("cpu"):
		return "CPU"
	case measures("inuse_space"):
		return "heap"
	case measures("contentions"):
		return "block or mutex"
	case len(p.SampleType) == 0:
		return "nameless"
	}
	return p.SampleType[0].Type
}

func wrongProfile(kind string) error {
	return fmt.Errorf("%w: this is a %+.40q profile; fetch /debug/pprof/goroutine?debug=2", scan.ErrNoDump, kind)
}
