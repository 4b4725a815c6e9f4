package probe

import (
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/rig"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/change"
)

const (
	streamBytes = 8 << 10
	// A stream that is this slow to give streamBytes, or this long silent, is left early.
	streamReading = time.Second
	streamSilence = 100 * time.Millisecond
	// streamEnding lets a short reply finish, so that it is not taken for a live stream.
	streamEnding = 3 * time.Millisecond
	// quietPerRound times the number of rounds is how long holdings must stay
	// the same after the service has noticed a disconnect.
	quietPerRound = 3 * time.Millisecond
	maxQuiet      = 100 * time.Millisecond
	// refusedWait is the wait for headers once a refusal has outlasted Settle.
	refusedWait = 100 * time.Millisecond
)

// cancel hangs up on a stream again and again, and sees what the service still holds.
//
// Only a full Settle proves that something is not given back, so that is waited
// out where the verdict hangs on it: at the first refusal, at the first disconnect
// that goes unnoticed, and after the last round if holdings are still growing.
func cancel(r *rig.Rig) {
	c := &canceller{Rig: r, in: r.Start(), headerWait: patience}
	r.Step(evidence.StepRest, 0)
	c.keep(c.look())
	for round := 1; round <= r.Target.Stream.Rounds && r.Err() == nil; round++ {
		r.Step(evidence.StepRound, round)
		now := c.round()
		if round == r.Target.Stream.Rounds {
			if !c.refused && (!now.within(c.last(1)) || !c.last(1).within(c.last(2))) {
				now = c.await(func(h holdings) bool { return h.within(c.history[1]) })
			}
			r.Keep(c.in.Sockets())
		}
		c.keep(now)
	}
}

type canceller struct {
	*rig.Rig
	in *rig.Instance
	// history starts with the holdings at rest.
	history    []holdings
	headerWait time.Duration
	// refused: the last round was, and Settle has been waited out since.
	// deaf: a disconnect went unnoticed for all of Settle.
	// tardy: the service gives back, but later than it notices.
	refused, deaf, tardy bool
}

func (c *canceller) round() holdings {
	settle := c.Target.Stream.Settle
	before := c.last(1)
	stream := c.in.Send(rig.Request{Role: evidence.RoleStream, Request: c.Target.Stream.Request, ReadOnly: streamBytes})
	if !c.Until(c.headerWait, func() bool { return stream.Status() != 0 || stream.Ended() }) {
		c.Keep(c.in.Stacks())
		stream.Await(0)
		c.refused, c.headerWait = true, refusedWait
		return c.settled(before, func(holdings) bool { return true })
	}
	if stream.Status()/100 != 2 {
		stream.Await(refusedWait)
		if !c.refused && len(c.history) > 1 {
			c.Pause(settle, nil)
		}
		c.refused = true
		return c.settled(before, func(holdings) bool { return true })
	}
	c.tardy, c.refused, c.headerWait = c.tardy || c.refused, false, max(settle, time.Second)

	awaitStreamData(c.Rig, stream)
	c.Pause(streamEnding, stream.Done())
	opened := newSockets(before.descriptors, c.in.Descriptors())
	if len(opened) == 0 {
		// The service has closed its end already, so there is nobody to hang up on.
		stream.ReadOn()
		stream.Await(patience)
	}
	stream.HangUp()
	return c.settled(before, func(h holdings) bool {
		held := newSockets(before.descriptors, h.descriptors)
		return c.deaf || len(opened) == 0 || slices.ContainsFunc(opened, func(name string) bool { return !slices.Contains(held, name) })
	})
}

func awaitStreamData(r *rig.Rig, stream *rig.Pending) {
	read, readAt := int64(0), time.Now()
	r.Until(streamReading, func() bool {
		if n := stream.Bytes(); n > read {
			read, readAt = n, time.Now()
		}
		return read >= streamBytes || stream.Ended() || !r.Target.FixedSequence && time.Since(readAt) > streamSilence
	})
}

// settled waits until holdings are back where they were, or until the service
// has noticed the disconnect and they have stopped changing.
func (c *canceller) settled(before holdings, noticed func(holdings) bool) holdings {
	quiet := min(time.Duration(c.Target.Stream.Rounds)*quietPerRound, maxQuiet)
	var previous holdings
	changedAt := time.Now()
	now := c.await(func(h holdings) bool {
		if h.counts != previous.counts || !noticed(h) || h.moving && !c.deaf {
			changedAt = time.Now()
		}
		previous = h
		return h.within(before) || !c.tardy && time.Since(changedAt) >= quiet
	})
	c.deaf = c.deaf || !noticed(now)
	return now
}

// await looks until done holds or Settle has passed, and returns the last look.
func (c *canceller) await(done func(holdings) bool) holdings {
	var h holdings
	if c.Until(c.Target.Stream.Settle, func() bool { h = c.look(); return done(h) }); h.descriptors == nil {
		return c.look()
	}
	return h
}

func (c *canceller) keep(h holdings) {
	c.history = append(c.history, h)
	c.Keep(h.stacks, h.descriptors, h.files, h.sessions, c.in.Counters())
}

func (c *canceller) last(back int) holdings { return c.history[max(0, len(c.history)-back)] }

// holdings is one look at everything that can leak.
type holdings struct {
	stacks, descriptors, files, sessions *evidence.Observation
	// counts are of goroutines, descriptors, files and open transactions.
	counts [4]int
	// moving is set while a goroutine that was not there at rest is running.
	moving bool
}

func (c *canceller) look() holdings {
	h := holdings{stacks: c.in.Stacks(), descriptors: c.in.Descriptors(), files: c.in.TemporaryFiles(), sessions: c.DB.Sessions()}
	if h.stacks != nil && h.stacks.Stacks != nil {
		live := change.All(h.stacks.Stacks.Dump)
		h.counts[0] = len(live)
		if len(c.history) > 0 && c.history[0].stacks.Stacks != nil {
			h.moving = len(live.Without(change.All(c.history[0].stacks.Stacks.Dump)).Doing(stacks.Computing)) > 0
		}
	}
	if h.descriptors.Descriptors != nil {
		h.counts[1] = len(h.descriptors.Descriptors.List)
	}
	if h.files.Files != nil {
		h.counts[2] = len(h.files.Files.Names)
	}
	if h.sessions != nil && h.sessions.Sessions != nil {
		h.counts[3] = len(h.sessions.Sessions.List) - h.sessions.Sessions.InState("idle")
	}
	return h
}

func (h holdings) within(limit holdings) bool {
	for i, n := range h.counts {
		if n > limit.counts[i] {
			return false
		}
	}
	return true
}

// newSockets names the sockets in one look at the descriptors that an earlier one lacks.
func newSockets(before, now *evidence.Observation) []string {
	if before.Descriptors == nil || now.Descriptors == nil {
		return nil
	}
	var names []string
	for _, d := range now.Descriptors.List {
		if d.Kind == evidence.SocketDescriptor && !slices.Contains(before.Descriptors.List, d) {
			names = append(names, d.Name)
		}
	}
	return names
}
