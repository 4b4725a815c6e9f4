package proc

import "slices"

// An entry is a live process. The start time tells it from a later one with the same pid.
type entry struct {
	pid, parent int
	started     int64
}

// Tree lists the live processes: the started one first, then its descendants. Orphans count, and so does
// a descendant that left the process group, if a call saw it while it still had its parent.
func (p *Process) Tree() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.released {
		return nil
	}
	var roots []int
	for _, was := range p.known {
		if is, ok := inspect(was.pid); ok && is.started == was.started {
			roots = append(roots, was.pid)
		}
	}
	watcher := p.watcher.group()
	groups := append([]int{watcher}, roots...)
	roots = append(roots, members(groups)...)
	p.remember(walk(slices.DeleteFunc(roots, func(pid int) bool { return pid == watcher })))
	return pidsOf(p.known)
}

func (p *Process) remember(tree []entry) {
	if !slices.Equal(tree, p.known) {
		p.known = tree
		p.watcher.watch(pidsOf(tree))
	}
}

// Descendants lists pid, if it is alive, and then its live descendants. It only reads.
func Descendants(pid int) []int { return pidsOf(walk([]int{pid})) }

func walk(queue []int) []entry {
	var found []entry
	seen := map[int]bool{}
	children := childFinder()
	for ; len(queue) > 0; queue = queue[1:] {
		pid := queue[0]
		if seen[pid] {
			continue
		}
		seen[pid] = true
		if e, ok := inspect(pid); ok {
			found = append(found, e)
			queue = append(queue, children(pid)...)
		}
	}
	return found
}

// childrenIn finds children in one reading of the whole process table.
func childrenIn(table []entry) func(pid int) []int {
	byParent := map[int][]int{}
	for _, e := range table {
		byParent[e.parent] = append(byParent[e.parent], e.pid)
	}
	return func(pid int) []int { return byParent[pid] }
}

func pidsOf(entries []entry) []int {
	var pids []int
	for _, e := range entries {
		pids = append(pids, e.pid)
	}
	return pids
}

// Status describes one process. Threads is 0 on macOS.
type Status struct {
	PID, Parent int
	Name        string
	Threads     int
	Zombie      bool
}

// Statuses describes the processes of a tree, and their children that have ended and are not yet reaped.
func Statuses(tree []int) []Status {
	return slices.DeleteFunc(statusesAround(tree), func(s Status) bool {
		if s.Zombie {
			return !slices.Contains(tree, s.Parent)
		}
		return !slices.Contains(tree, s.PID)
	})
}
