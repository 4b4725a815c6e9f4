package probe

import (
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/evidence"
)

const (
	streamBytes = 8 << 10
	// A stream that is this slow to give streamBytes, or this long silent, is left early.
	streamReading = 500 * time.Millisecond
	streamSilence = 100 * time.Millisecond
	// streamGlance stands in for either once a round has shown that waiting brings nothing new.
	streamGlance = 20 * time.Millisecond
	// streamEnding lets a short reply finish, so that it is not taken for a live stream.
	streamEnding = 3 * time.Millisecond
	// quietPerRound times the number of rounds is how long holdings must stay
	// the same after the service has noticed a disconnect.
	quietPerRound = 3 * time.Millisecond
	maxQuiet      = 100 * time.Millisecond
	// firstQuiet is that for the first round, which learns how late the service gives back.
	firstQuiet = 300 * time.Millisecond
	// refusedWait is the wait for headers once a refusal has outlasted Settle.
	refusedWait = 100 * time.Millisecond
)

// cancel hangs up on a stream again and again, and sees what the service still holds.
//
// Only a full Settle proves that something is not given back, so that is waited
// out where the verdict hangs on it: at the first refusal, at the first disconnect
// that goes unnoticed, and after the last round for what the last two rounds took.
func cancel(h *harness.Harness) {
	c := &canceller{Harness: h, in: h.Start(), headerWait: patience, silentAt: -1}
	h.Step(evidence.StepRest, 0)
	c.keep(c.look())
	for round := 1; round <= h.Target.Stream.Rounds && h.Err() == nil; round++ {
		h.Step(evidence.StepRound, round)
		now := c.round()
		if round == h.Target.Stream.Rounds {
			if last := now; !c.refused && last.keepsAny(c.last(2), last) {
				now = c.await(func(h holdings) bool { return !h.keepsAny(c.last(2), last) })
			}
			h.Keep(c.in.Sockets())
		}
		c.keep(now)
	}
}

type canceller struct {
	*harness.Harness
	in *harness.Instance
	// history starts with the holdings at rest.
	history    []holdings
	headerWait time.Duration
	// refused: the last round was, and Settle has been waited out since.
	// deaf: a disconnect went unnoticed for all of Settle.
	refused, deaf bool
	// lag is the longest that the service has taken from noticing to giving back.
	lag time.Duration
	// drips: the stream is steady, but too slow to give streamBytes.
	// silentAt: it has been seen to go quiet after that many bytes, if not negative.
	drips    bool
	silentAt int64
}

func (c *canceller) round() holdings {
	settle := c.Target.Stream.Settle
	before := c.last(1)
	stream := c.open()
	if stream.Status() == 0 && !stream.Ended() {
		c.Keep(c.in.Stacks())
		stream.Await(0)
		c.refused, c.headerWait = true, refusedWait
		return c.settled(before, func(holdings) bool { return true })
	}
	if stream.Status()/100 != 2 {
		c.refused = true
		return c.settled(before, func(holdings) bool { return true })
	}
	if c.refused {
		c.lag = settle
	}
	c.refused, c.headerWait = false, max(settle, time.Second)

	c.read(stream)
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

// open asks for the stream. After a first refusal the service gets Settle to
// recover: it is asked again meanwhile or, in a fixed sequence, in the next round.
func (c *canceller) open() *harness.Pending {
	deadline := time.Now().Add(c.Target.Stream.Settle)
	for pause := firstRecheck; ; pause *= 2 {
		left := time.Until(deadline)
		stream := c.in.Send(harness.Request{Role: evidence.RoleStream, Request: c.Target.Stream.Request, ReadOnly: streamBytes})
		if !c.Until(c.headerWait, func() bool { return stream.Status() != 0 || stream.Ended() }) || stream.Status()/100 == 2 {
			return stream
		}
		stream.Await(refusedWait)
		if c.refused || len(c.history) == 1 || left <= 0 {
			return stream
		}
		if c.Target.FixedSequence {
			c.Pause(c.Target.Stream.Settle, nil)
			return stream
		}
		c.Pause(min(pause, time.Until(deadline)), nil)
	}
}

// read waits for streamBytes, or for as much as the stream is going to give.
func (c *canceller) read(stream *harness.Pending) {
	enough := func() bool { return stream.Bytes() >= streamBytes || stream.Ended() }
	switch {
	case c.Target.FixedSequence:
		c.Until(time.Second, enough)
	case c.drips:
		c.Until(streamGlance, enough)
	default:
		read, readAt := int64(0), time.Now()
		c.drips = !c.Until(streamReading, func() bool {
			if n := stream.Bytes(); n > read {
				read, readAt = n, time.Now()
			}
			if time.Since(readAt) > streamSilence {
				c.silentAt = read
			}
			return enough() || read == c.silentAt && time.Since(readAt) > streamGlance
		})
	}
}

// settled waits until holdings are back where they were, or until the service
// has noticed the disconnect and they have stopped falling.
func (c *canceller) settled(before holdings, noticed func(holdings) bool) holdings {
	s := settling{quiet: min(time.Duration(c.Target.Stream.Rounds)*quietPerRound, maxQuiet), lag: c.lag, least: c.lag * 3 / 2}
	switch {
	case c.refused:
		s.least = 0
	case len(c.history) == 1 && !c.Target.FixedSequence:
		s.least = firstQuiet
	}
	now := c.await(func(h holdings) bool {
		over := noticed(h) && s.over(h, h.moving && !c.deaf)
		return over || h.within(before)
	})
	c.lag, c.deaf = s.lag, c.deaf || !noticed(now)
	return now
}

// settling follows the holdings from the moment that a disconnect is noticed.
type settling struct {
	// They must not have fallen for quiet, and least must have passed in all.
	quiet, least time.Duration
	// lag is the canceller's, brought up to date.
	lag               time.Duration
	lowest            holdings
	noticedAt, fellAt time.Time
}

// over takes in one more look. A service that is still moving has not finished.
func (s *settling) over(h holdings, moving bool) bool {
	now := time.Now()
	switch {
	case s.noticedAt.IsZero():
		s.lowest, s.noticedAt, s.fellAt = h, now, now
	case s.lowest.lower(h):
		late := min(now.Sub(s.noticedAt), firstQuiet)
		if late > max(s.lag*3/4, maxQuiet) {
			s.least = 0 // this is the late clean-up that it was waiting for
		}
		s.fellAt, s.lag = now, max(s.lag, late)
	case moving:
		s.fellAt = now
	}
	return now.Sub(s.fellAt) >= s.quiet && now.Sub(s.noticedAt) >= s.least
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
