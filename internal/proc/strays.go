package proc

import (
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/process"
)

// KillStrays ends the descendants that no Process can see, because they left its
// group and lost their parent between two looks, as a daemon does. It knows them by
// a variable that they inherited, whose value has a random mark in it. On macOS it finds none.
func KillStrays(variable, mark string) {
	pids, _ := process.Pids()
	for _, pid := range pids {
		p := &process.Process{Pid: pid}
		env, _ := p.Environ()
		if slices.ContainsFunc(env, func(entry string) bool {
			return strings.HasPrefix(entry, variable+"=") && strings.Contains(entry, mark)
		}) {
			_ = p.Kill() // it may have just ended
		}
	}
}
