package harness

import (
	"net"
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/proc"
)

const (
	leastWarmBound = 500 * time.Millisecond
	// forkGap outlasts the pause that gunicorn makes between starting two workers.
	forkGap = 120 * time.Millisecond
	// acceptLag is the time that a worker is given to accept a connection.
	acceptLag = 2 * time.Millisecond
)

// Workers is the number of processes that Warm found to serve requests, and at least 1.
func (in *Instance) Workers() int { return max(in.workers, 1) }

// Warm has every worker of a healthy instance answer health once, so that a
// worker that is still loading is not taken for a starved one. Nothing is kept.
func (in *Instance) Warm() {
	h := in.harness
	if h.Err() != nil || len(proc.Descendants(in.PID())) < 2 {
		return
	}
	deadline := time.Now().Add(max(leastWarmBound, time.Since(in.began)))
	workers, forked := in.listeningWorkers()
	if len(workers) == 1 && !forked {
		// The one listener may hand its connections to its children, as a Node cluster does.
		if family := proc.Descendants(workers[0]); len(family) > 1 {
			in.workers = len(in.askWorkers(family[1:], 2*len(family), deadline))
		}
		return
	}
	var warm []int
	grew := time.Now()
	h.Until(time.Until(deadline), func() bool {
		if workers, _ = in.listeningWorkers(); len(workers) > in.workers {
			in.workers, grew = len(workers), time.Now()
		}
		cold := slices.DeleteFunc(workers, func(pid int) bool { return slices.Contains(warm, pid) })
		if len(cold) > 0 {
			warm = append(warm, in.askWorkers(cold, 2*in.workers, deadline)...)
		}
		return len(cold) == 0 && time.Since(grew) > forkGap
	})
}

// listeningWorkers lists the processes that hold the listening socket and have no descendant
// that does. It also reports whether a parent holds it too, which may yet start more.
func (in *Instance) listeningWorkers() (workers []int, forked bool) {
	holders := slices.DeleteFunc(in.tree(), func(pid int) bool {
		listens, _ := observe.Tree{pid}.ListensOn(in.harness.ctx, portOf(in.Address())) // it may have just ended
		return !listens
	})
	for _, pid := range holders {
		if !slices.ContainsFunc(proc.Descendants(pid), func(other int) bool { return other != pid && slices.Contains(holders, other) }) {
			workers = append(workers, pid)
		}
	}
	return workers, len(workers) < len(holders)
}

// askWorkers opens connections, sees which of the processes accept them, and only
// then asks for health on each. It returns the processes that answered.
func (in *Instance) askWorkers(pids []int, connections int, deadline time.Time) (answered []int) {
	h := in.harness
	conns := map[int]*net.TCPConn{}
	for range connections {
		if conn, err := observe.Dial(h.ctx, in.Address()); err == nil {
			conns[portOf(conn.LocalAddr().String())] = conn
		}
	}
	h.Pause(acceptLag, nil)
	acceptedBy := map[int]int{}
	for _, pid := range pids {
		sockets, _ := observe.Tree{pid}.Sockets(h.ctx, nil) // a process that has ended has none
		for _, s := range sockets.List {
			acceptedBy[s.RemotePort] = pid
		}
	}
	asked := map[int]*Pending{}
	for port, conn := range conns {
		asked[port] = in.Send(Request{Role: evidence.RoleHealth, Request: h.Target.Health, Unkept: true, conn: conn})
	}
	for port, request := range asked {
		if pid := acceptedBy[port]; request.Await(time.Until(deadline)).HTTP.OK() && pid != 0 && !slices.Contains(answered, pid) {
			answered = append(answered, pid)
		}
	}
	return answered
}
