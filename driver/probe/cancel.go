package probe

import (
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

// cancel hangs up on a stream again and again, and sees what the service still holds.
//
// Only a full Settle proves that something is not given back, so that is waited
// out where the verdict hangs on it: at the first refusal, at the first disconnect
// that goes unnoticed, and at the end if usage has not stopped growing.
var cancel = Probe{
	Name: evidence.Cancel, Needs: "stream", Applies: func(t *target.Target) bool { return t.Stream != nil },
	Steps: []Step{
		atRest,
		{Name: evidence.StepRound, Caption: "Open a stream, read from it, hang up"},
		{Name: evidence.StepMore, Caption: "Hang up on many more streams", FollowUp: true},
		compareStacks, locateWork,
	},
	Replay: replayCancel,
}

const (
	streamBytes = 8 << 10
	// streamGlance is the time spent reading once a round has shown that waiting brings nothing new.
	streamGlance = 20 * time.Millisecond
	// streamEnding lets a short reply finish, so that it is not taken for a live stream.
	streamEnding = 3 * time.Millisecond
	// refusedWait is the wait for a reply once a refusal has outlasted Settle.
	refusedWait = 100 * time.Millisecond
	// A refusal is lasting once this many rounds have met it.
	refusedRounds = 2
	// A batch that follows growth may take this many times Settle.
	batchSettles = 10
	// Before growth is judged, usage must not have fallen for this share of Settle, since some services give back late.
	lateShare = 0.15
)

type canceller struct {
	*meter
	stream *target.Stream
	// served counts the streams, spoke those that gave a byte, and hungUp the rounds that left a live one.
	served, spoke, hungUp int
	// streak counts the latest streams in a row that gave a byte.
	streak int
	// refused is set if the last round was, and Settle has been waited out since.
	refused bool
	// drips is set for a stream that is steady, but too slow to give streamBytes.
	drips bool
	// silentAt, if not negative, is the number of bytes after which the stream has been seen to go quiet.
	silentAt int64
	// first is the usage after one stream.
	first usage
}

func replayCancel(h *harness.Harness) {
	c := &canceller{meter: newMeter(h, h.Target.Stream.Settle), stream: h.Target.Stream, silentAt: -1}
	refusals := 0
	for round := 1; round <= c.stream.Rounds && h.Err() == nil; round++ {
		h.Step(evidence.StepRound, round)
		now := c.round()
		if refusals++; !c.refused {
			refusals = 0
		}
		switch round {
		case 1:
			c.first = now
		case c.stream.Rounds:
			if !now.within(c.first) && !c.refused {
				now = c.settledLate(c.first, false)
			}
			h.Keep(c.in.Sockets())
		}
		c.keep(now)
	}
	more := 0
	next := func() { more++; h.Step(evidence.StepMore, more) }
	// The first batch is for a leak that comes with only some disconnects, or from a
	// pool that was full from the start. The others go on for as long as anything grows.
	for i := 0; i < len(c.stream.Batches) && c.hungUp > 0 && !c.refused && !c.proved(c.last); i++ {
		next()
		if !c.batch(i) {
			break
		}
	}
	for ; c.refused && refusals < refusedRounds && c.served > 0; refusals++ {
		next()
		c.keep(c.round())
	}
	if c.hungUp > 0 && c.in.HasLastStacks() {
		c.lastStacks(c.refused || !c.last.within(c.first))
	}
}

// lastStacks is for a service that gives stacks only as it ends. If something else has grown, it also shows the stream's handler.
func (c *canceller) lastStacks(grew bool) {
	load := c.stream.Rounds
	for _, size := range c.stream.Batches {
		load += size
	}
	compare := &comparison{meter: c.meter, served: c.served, refused: c.refused, fillsPools: load, settle: c.stream.Settle}
	compare.send = func(count int, bound time.Duration) int {
		c.refused = false
		return c.hangUpOn(count, bound)
	}
	if c.refused {
		stream := c.hold()
		defer stream.Await(0)
	}
	if compare.run() && grew {
		c.Step(evidence.StepStart, 0)
		c.in = c.Start()
		c.Step(evidence.StepLocate, 0)
		stream := c.hold()
		c.Keep(c.in.LastStacks())
		stream.Await(0)
	}
}

// hold asks for a stream that is not kept, and gives it time to get as far as it will.
func (c *canceller) hold() *harness.Pending {
	stream := c.in.Send(harness.Request{Role: evidence.RoleStream, Request: c.stream.Request, ReadOnly: streamBytes, Unkept: true})
	c.Until(2*refusedWait, func() bool { return stream.Bytes() > 0 || stream.Ended() })
	c.Pause(streamGlance, stream.Done())
	return stream
}

// proved reports whether as many handlers are left as there are rounds, which no pool explains.
func (c *canceller) proved(u usage) bool {
	return !c.refused && u.handlers.Without(c.rest.handlers).Count() >= c.stream.Rounds
}

// round is one disconnect, after which the service is given time to settle.
func (c *canceller) round() usage {
	stream := c.open(false)
	if c.refused {
		c.Keep(stream.Await(0))
		return c.settled(c.last, roundQuiet, always)
	}
	c.read(stream)
	if c.Pause(streamEnding, stream.Done()); c.served == 1 {
		keepStacks(c.Harness, c.in, arrivalBound)
	}
	opened := newSockets(c.last.descriptors, c.in.Descriptors())
	if len(opened) == 0 {
		// The service has closed its end already, so there is nobody to hang up on.
		stream.ReadOn()
		stream.Await(patience)
	}
	if c.Keep(c.hangUp(stream)); stream.Await(0).HTTP.Outcome == evidence.HungUp {
		c.hungUp++
	}
	return c.settled(c.last, roundQuiet, func(u usage) bool {
		held := newSockets(c.last.descriptors, u.descriptors)
		return c.deaf || len(opened) == 0 || slices.ContainsFunc(opened, func(name string) bool { return !slices.Contains(held, name) })
	})
}

// batch hangs up on one stream after another, and reports whether usage grew.
func (c *canceller) batch(i int) (grew bool) {
	size, bound := c.stream.Batches[i], batchSettles*c.stream.Settle
	if sessions := c.rest.sessions; i == 0 && sessions != nil && sessions.Sessions != nil {
		size = max(size, 2*len(sessions.Sessions.List))
	}
	if i == 0 {
		bound = c.stream.Settle / 2
	}
	c.hangUpOn(size, bound)
	now := c.settledLate(c.last, i == len(c.stream.Batches)-1)
	grew = !now.within(c.last)
	c.keep(now)
	return grew
}

// hangUpOn leaves up to that many streams within the bound, and records and returns how many.
func (c *canceller) hangUpOn(size int, bound time.Duration) int {
	var last *evidence.Observation
	served, began := c.served, time.Now()
	for c.served-served < size && time.Since(began) < bound && c.Err() == nil {
		stream := c.open(true)
		if c.refused {
			break
		}
		c.Until(streamGlance, func() bool { return stream.Bytes() > 0 || c.spoke == 0 })
		last = c.hangUp(stream)
	}
	c.Record(0, evidence.Event{Action: evidence.Disconnected, Count: c.served - served})
	c.Keep(last)
	return c.served - served
}

func (c *canceller) hangUp(stream *harness.Pending) *evidence.Observation {
	if c.streak++; stream.Bytes() > 0 {
		c.spoke++
	} else {
		c.streak = 0
	}
	return stream.HangUp()
}

// open asks for the stream, and sets refused. After a first refusal it asks
// again until Settle has passed. The caller keeps the exchange.
func (c *canceller) open(extra bool) *harness.Pending {
	request := harness.Request{Role: evidence.RoleStream, Request: c.stream.Request, ReadOnly: streamBytes, Unkept: true, FollowUp: extra}
	wait, deadline := max(c.stream.Settle, time.Second), time.Now().Add(c.stream.Settle)
	if c.served == 0 {
		wait = patience
	}
	if c.refused {
		wait = refusedWait
	}
	// Headers alone are no service where every stream so far has gone on to give something, or all since a slow start.
	speaks := c.spoke >= 2 && c.spoke == c.served || c.streak >= 4
	for pause := firstRecheck; ; pause *= 2 {
		left, stream := time.Until(deadline), c.in.Send(request)
		answered := c.Until(wait, func() bool { return stream.Status() != 0 && (!speaks || stream.Bytes() > 0) || stream.Ended() })
		if answered && (accepted(stream) || stream.Status() == 101) {
			c.served, c.refused = c.served+1, false
			return stream
		}
		if !answered {
			c.Keep(c.in.Stacks())
		} else {
			c.Pause(refusedWait, stream.Done())
		}
		if stream.Await(0); !answered || c.refused || c.served == 0 || left <= 0 || c.Err() != nil {
			c.refused = true
			return stream
		}
		c.Pause(min(pause, time.Until(deadline)), nil)
	}
}

// read waits for streamBytes, or for as much as the stream is going to give.
func (c *canceller) read(stream *harness.Pending) {
	enough := func() bool { return stream.Bytes() >= streamBytes || stream.Ended() }
	if c.drips {
		c.Until(streamGlance, enough)
		return
	}
	if c.served == 1 && c.DB != nil {
		// The first stream may have a connection to open, which says nothing of how it flows.
		c.Until(c.stream.Reading, func() bool { return stream.Bytes() > 0 || stream.Ended() })
	}
	read, readAt := int64(0), time.Now()
	c.drips = !c.Until(c.stream.Reading, func() bool {
		if n := stream.Bytes(); n > read {
			read, readAt = n, time.Now()
		}
		if time.Since(readAt) > c.stream.Reading*2/5 {
			c.silentAt = read
		}
		return enough() || read == c.silentAt && time.Since(readAt) > streamGlance
	})
}

// settledLate is settled for a sample by which growth is judged. One that ends the probe takes all of Settle.
func (c *canceller) settledLate(level usage, final bool) usage {
	now := c.settled(level, time.Duration(lateShare*float64(c.stream.Settle)), always)
	// New tasks in the place of old ones may be work that is slow to end, and so may those that the level counts.
	replaced := now.within(level) && now.tasks.Without(level.tasks).Count() > 1
	if !c.refused && (final || replaced || c.proved(now)) {
		return c.outlastHeartbeats(c.first, c.await(func(u usage) bool { return u.within(c.first) }))
	}
	return now
}
