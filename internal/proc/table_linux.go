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
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if err != nil || len(fields) <= statStarted {
		return entry{}, false
	}
	// The first thread can be a zombie while others still hold the process's files and ports.
	threads, _ := strconv.Atoi(fields[statThreads])
	if state := fields[statState]; (state == "Z" || state == "X") && threads <= 1 {
		return entry{}, false
	}
	e := entry{pid: pid}
	e.parent, _ = strconv.Atoi(fields[statParent])
	e.started, _ = strconv.ParseInt(fields[statStarted], 10, 64)
	return e, true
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
