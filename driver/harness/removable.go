package harness

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/diaglab/diaglab/evidence"
)

// RemovableFiles lists the files that the instance should remove when it stops.
func (in *Instance) RemovableFiles() *evidence.Observation {
	h := in.harness
	if len(h.Target.RemovedOnExit) == 0 {
		return nil
	}
	return h.observe(in.Number, "files", func(o *evidence.Observation) error {
		o.Files = &evidence.Files{RemovedOnExit: true, Names: append([]string{}, in.ownFiles()...)}
		return nil
	})
}

// removable matches RemovedOnExit in the instance's TMPDIR and in the target's folder.
func (in *Instance) removable() []string {
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace
	var paths []string
	for _, pattern := range in.harness.Target.RemovedOnExit {
		dirs := []string{in.values["TMPDIR"], in.harness.Target.Dir}
		if inTmp, ok := strings.CutPrefix(pattern, "${TMPDIR}/"); ok {
			pattern, dirs = inTmp, dirs[:1]
		} else if filepath.IsAbs(pattern) {
			dirs = []string{"/"}
		}
		for _, dir := range dirs {
			matches, _ := filepath.Glob(filepath.Join(literal(dir), in.values.expand(pattern)))
			paths = append(paths, matches...)
		}
	}
	return paths
}

// noteStrangers remembers the matches that are there before the start: a yarn.lock, or an earlier instance's lock.
func (in *Instance) noteStrangers() {
	in.strangers = map[string]time.Time{}
	for _, path := range in.removable() {
		in.strangers[path] = modified(path)
	}
}

// ownFiles are the matches that the instance has made, or has taken over by writing them or holding them open.
func (in *Instance) ownFiles() []string {
	var open []evidence.Descriptor
	if len(in.strangers) > 0 {
		if descriptors, err := in.tree().Descriptors(in.harness.ctx, in.values["TMPDIR"]); err == nil {
			open = descriptors.List
		}
	}
	maps.DeleteFunc(in.strangers, func(path string, was time.Time) bool {
		return !modified(path).Equal(was) || slices.ContainsFunc(open, func(d evidence.Descriptor) bool {
			return d.Kind == evidence.FileDescriptor && filepath.Base(d.Name) == filepath.Base(path)
		})
	})
	return slices.DeleteFunc(in.removable(), func(path string) bool {
		_, stranger := in.strangers[path]
		return stranger
	})
}

// modified is zero for a file that is gone.
func modified(path string) time.Time {
	info, err := os.Lstat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// hasLastingFiles reports whether killing the instance would leave files outside its TMPDIR.
func (in *Instance) hasLastingFiles() bool {
	return !in.Exited() && slices.ContainsFunc(in.ownFiles(), func(path string) bool { return !strings.HasPrefix(path, in.values["TMPDIR"]+"/") })
}

// blameStrangers adds a likely cause to the error of an instance that did not come up.
func (in *Instance) blameStrangers(err error) error {
	if err == nil || len(in.strangers) == 0 {
		return err
	}
	names := slices.Sorted(maps.Keys(in.strangers))
	return fmt.Errorf("%w\nremoved_on_exit matches %s, which was there before the start. diaglab deletes none of your files: "+
		"remove it if an earlier instance left it, and have the service keep such files in ${TMPDIR}",
		err, in.harness.redactor.Text(strings.Join(names[:min(len(names), 5)], ", ")))
}
