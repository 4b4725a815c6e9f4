package proc

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// Places in /proc/PID/stat, counted from the field after the command's name.
const (
	statState   = 0
	statParent  = 1
	statThreads = 17
	statStarted = 19
)

// inspect reports false for a process that is gone or a zombie.
func inspect(pid int) (entry, bool) {
	s, started, ok := readStat(pid)
	return entry{pid: pid, parent: s.Parent, started: started}, ok && !s.Zombie
}

func readStat(pid int) (s Status, started int64, ok bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	nameEnd := bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[nameEnd+1:]))
	if err != nil || len(fields) <= statStarted {
		return s, 0, false
	}
	s = Status{PID: pid, Name: string(stat[bytes.IndexByte(stat, '(')+1 : nameEnd])}
	s.Parent, _ = strconv.Atoi(fields[statParent])
	s.Threads, _ = strconv.Atoi(fields[statThreads])
	// The first thread can be a zombie while others still hold the process's files and ports.
	s.Zombie = (fields[statState] == "Z" || fields[statState] == "X") && s.Threads <= 1
	started, _ = strconv.ParseInt(fields[statStarted], 10, 64)
	return s, started, true
}

// statusesAround describes at least the tree and its children.
func statusesAround(tree []int) []Status {
	pids := slices.Clone(tree)
	if kernelListsChildren() {
		for _, pid := range tree {
			pids = append(pids, listedChildren(pid)...)
		}
	} else {
		pids = allPIDs()
	}
	slices.Sort(pids)
	var statuses []Status
	for _, pid := range slices.Compact(pids) {
		if s, _, ok := readStat(pid); ok {
			statuses = append(statuses, s)
		}
	}
	return statuses
}

func allPIDs() []int { return numberedIn("/proc") }

func members(groups []int) []int {
	return slices.DeleteFunc(allPIDs(), func(pid int) bool {
		group, err := syscall.Getpgid(pid)
		return err != nil || !slices.Contains(groups, group)
	})
}

var kernelListsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

func childFinder() func(pid int) []int {
	if kernelListsChildren() {
		return listedChildren
	}
	return childrenInTable()
}

func childrenInTable() func(pid int) []int {
	var table []entry
	for _, pid := range allPIDs() {
		if e, ok := inspect(pid); ok {
			table = append(table, e)
		}
	}
	return childrenIn(table)
}

func listedChildren(pid int) []int {
	var children []int
	tasks := fmt.Sprintf("/proc/%d/task", pid)
	for _, task := range numberedIn(tasks) {
		list, _ := os.ReadFile(fmt.Sprintf("%s/%d/children", tasks, task)) // a thread may have ended
		children = append(children, numbers(strings.Fields(string(list)))...)
	}
	return children
}

func numberedIn(path string) []int {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return numbers(names)
}

func numbers(words []string) []int {
	var list []int
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			list = append(list, n)
		}
	}
	return list
}
