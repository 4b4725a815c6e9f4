package lease

import (
	"context"
	"strconv"
	"time"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// It ends with its receiver, or so it seems: a send has no error to return.
func produceBlindly(_ context.Context, lines chan<- string) {
	for n := 0; ; n++ {
		lines <- strconv.Itoa(n)
	}
}

// The send itself gives way when the context ends.
func produceUntilCancelled(ctx context.Context, lines chan<- string) {
	for n := 0; ; n++ {
		select {
		case lines <- strconv.Itoa(n):
		case <-ctx.Done():
			return
		}
	}
}

// producing is a twin whose handler paces what the function produces.
func producing(produce func(context.Context, chan<- string)) fault.Twin {
	return twin(produce, func(f *feed) { f.pump, f.produce = pumpProduced, produce })
}

func pumpProduced(f *feed, s *stream) error {
	lines := make(chan string)
	go f.produce(s.ctx, lines)
	for {
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case <-time.After(tick):
		}
		select {
		case line := <-lines:
			if err := s.send(line); err != nil {
				return err
			}
		default:
		}
	}
}

var blockedProducer = &fault.Fault{
	Profile: "C3",
	Cause:   rules.ProducerLeftBlocked,
	Buggy:   producing(produceBlindly),
	Fixed:   producing(produceUntilCancelled),
	Expect: []fault.Expectation{
		fault.Differs(measure.Goroutines("producers in chan send at the end", lastRound, "chan send", ".produce"), "6", "0"),
		noHandlerLeft, fault.Both(socketsStay, "no"), alwaysServed,
	},
	Lesson: fault.Lesson{
		Bug:      "The handler returns when the client leaves. Its producer is left in a send that nobody will receive.",
		Decides:  "One more goroutine in chan send for each disconnect, with no handler beneath it, while descriptors stay flat.",
		Look:     []fault.Command{fault.States, {Shows: "which group grows", Line: `go tool pprof -top "$PPROF/goroutine"`}},
		Tempting: "\"The garbage collector will take it.\" A blocked goroutine is never collected. Checking the context between sends does not help either, and a buffer only moves the block a few sends later.",
		Limits:   "The handler does not wait for the producer to end. If the producer uses something that the handler frees, it must.",
		Reports:  []string{"moby/moby#37391", "etcd-io/etcd#18704"},
	},
}
