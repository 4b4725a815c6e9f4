package proc

import (
	"slices"

	"golang.org/x/sys/unix"
)

const stateZombie = 5 // SZOMB in sys/proc.h

// inspect reports false for a process that is gone or a zombie.
func inspect(pid int) (entry, bool) {
	live := query("kern.proc.pid", pid)
	if len(live) == 0 {
		return entry{}, false
	}
	return live[0], true
}

func allPIDs() []int { return pidsOf(query("kern.proc.all")) }

func members(groups []int) []int {
	var pids []int
	for _, group := range groups {
		pids = slices.Concat(pids, pidsOf(query("kern.proc.pgrp", group)))
	}
	return pids
}

func childFinder() func(pid int) []int { return childrenIn(query("kern.proc.all")) }

func query(name string, args ...int) []entry {
	infos, _ := unix.SysctlKinfoProcSlice(name, args...) // it fails when nothing matches
	var live []entry
	for i := range infos {
		if p := &infos[i].Proc; p.P_stat != stateZombie {
			live = append(live, entry{pid: int(p.P_pid), parent: int(infos[i].Eproc.Ppid), started: p.P_starttime.Nano()})
		}
	}
	return live
}

// statusesAround describes at least the tree and its children.
func statusesAround([]int) []Status {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // a failure leaves the list empty
	statuses := make([]Status, len(infos))
	for i := range infos {
		p := &infos[i].Proc
		statuses[i] = Status{PID: int(p.P_pid), Parent: int(infos[i].Eproc.Ppid), Name: unix.ByteSliceToString(p.P_comm[:]), Zombie: p.P_stat == stateZombie}
	}
	return statuses
}
