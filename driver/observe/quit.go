package observe

import (
	"context"
	"debug/buildinfo"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/diaglab/diaglab/internal/lazy"
)

// QuitBanner is the line with which Go's runtime begins its answer to SIGQUIT.
const QuitBanner = "SIGQUIT: quit\n"

// GoServer finds the Go process that listens on the port. It finds none if another
// process listens too, since the Go one may then be a proxy, whose stacks say nothing of the service.
func (t Tree) GoServer(ctx context.Context, port int) (pid int, found bool) {
	if !slices.ContainsFunc(t, func(pid int) bool { return isGo(ctx, pid) }) {
		return 0, false
	}
	if len(t) == 1 {
		return t[0], true
	}
	servers := slices.DeleteFunc(slices.Clone(t), func(pid int) bool {
		all, _ := Tree{pid}.connections(ctx) // a process that has ended has none
		return len(listeners(all)) == 0
	})
	if len(servers) != 1 || !isGo(ctx, servers[0]) {
		return 0, false
	}
	listens, _ := servers.ListensOn(ctx, port)
	return servers[0], listens
}

// isGo goes by the build information, which stripping leaves in place.
func isGo(ctx context.Context, pid int) bool {
	program, err := (&process.Process{Pid: int32(pid)}).ExeWithContext(ctx)
	if err == nil {
		_, err = buildinfo.ReadFile(program)
	}
	return err == nil
}

var (
	quitHeader = lazy.Regexp(`^(goroutine \d+ )(?:gp=\S+ m=\S+ (?:mp=\S+ )?)?(\[.+:\n)`)
	quitFrame  = lazy.Regexp(`(?m)^(\S+\([0-9a-fx, {}?._]*\)|created by \S+(?: in goroutine \d+)?)\n(\t.+:\d+(?: \+0x[0-9a-f]+)?)(?: fp=.*)?$`)
	quitEnd    = lazy.Regexp(`(?m)^(rip|eip|pc) +0x[0-9a-f]+\n`)
	// runtimeCall matches what pprof leaves out of a stack.
	runtimeCall = lazy.Regexp(`^(created by )?runtime\.(\(\*)?[a-z_]`)
)

// QuitDump takes the dump out of a Go process's output after SIGQUIT, and reports whether it was all there.
// It keeps only the goroutines and frames that pprof shows, so no line that the service logged meanwhile gets through.
func QuitDump(output, dir string) (dump []byte, whole bool) {
	_, output, _ = strings.Cut(output, QuitBanner)
	end := quitEnd().FindStringSubmatchIndex(output)
	if end == nil {
		return nil, false
	}
	text := []byte(QuitBanner)
	for block := range strings.SplitSeq(output[:end[0]], "\ngoroutine ") {
		text = append(text, quitGoroutine("goroutine "+block)...)
	}
	// The register's line tells a reader that the dump is whole.
	return append(shortenDump(text, dir), "\n"+output[end[2]:end[3]]+" 0x0\n"...), true
}

// quitGoroutine is empty for a goroutine of the runtime's own.
func quitGoroutine(block string) string {
	header := quitHeader().FindStringSubmatch(block)
	if header == nil || header[1] == "goroutine 0 " {
		return ""
	}
	block, _, _ = strings.Cut(block, "[originating from goroutine ")
	var frames strings.Builder
	for _, frame := range quitFrame().FindAllStringSubmatch(block, -1) {
		if !runtimeCall().MatchString(frame[1]) {
			frames.WriteString(frame[1] + "\n" + frame[2] + "\n")
		}
	}
	if frames.Len() == 0 {
		return ""
	}
	const elsewhere = "\tgoroutine running on other thread; stack unavailable\n"
	if strings.Contains(block, elsewhere) {
		header[2] += elsewhere
	}
	return "\n" + header[1] + header[2] + frames.String()
}
