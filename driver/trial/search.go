package trial

import (
	"fmt"
	"hash/crc32"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/evidence"
)

const (
	// maxWaves bounds the rounds of fresh copies, each of which may bring up further suspects.
	maxWaves = 4
	// freshAtOnce is more than the cores, since a fresh copy mostly waits.
	freshAtOnce = 6
)

// A search is one run of either probe. A batch of its trials shares the runs that they are compared with.
type search struct {
	*knowledge
	first     *replica
	instances int
	// starting has a place for each copy that may be starting at once.
	starting     chan struct{}
	copies, done atomic.Int32
	total        int
}

type batch []evidence.Script

// Sweep injects every fault at every point of each request.
func Sweep(h *harness.Harness) { begin(h, 1).run((*search).faults) }

// Race forces the orders of every pair of requests. Unlike a sweep it seldom restarts the service, which would lose a bet.
func Race(h *harness.Harness) {
	s := begin(h, h.Target.Instances)
	if h.Target.Settle >= leastBet {
		s.first.watch(nil) // What it did to start is no surprise.
		s.first.bet = &bet{known: map[*request]map[string]bool{}}
	}
	s.run((*search).orders)
}

func (s *search) faults() (batches []batch) {
	for _, q := range s.fit() {
		batches = append(batches, s.faultsOf(q))
	}
	// This comes last, since it may leave dead connections in a pool.
	if i := slices.IndexFunc(s.fit(), func(q *request) bool { return slices.ContainsFunc(q.points, func(p point) bool { return !p.Call }) }); i >= 0 {
		batches = append(batches, batch{{Request: s.fit()[i].Name, Fault: evidence.Restart}})
	}
	for i, b := range batches {
		batches[i] = slices.DeleteFunc(b, func(script evidence.Script) bool {
			return !s.inShard(int(crc32.ChecksumIEEE([]byte(script.ID())) >> 1))
		})
	}
	return batches
}

func (s *search) orders() (batches []batch) {
	pairs := s.first.pairs(s.fit())
	if len(pairs) > maxPairs {
		// A request most often races with itself, so those pairs are the last to be left out.
		slices.SortStableFunc(pairs, func(a, b pair) int { return len(a.orders()) - len(b.orders()) })
	}
	for i, p := range pairs {
		if i >= maxPairs {
			p.requests[0].pairsLeftOut++
		} else if s.inShard(i) {
			batches = append(batches, s.first.scripts(p))
		}
	}
	return batches
}

func begin(h *harness.Harness, instances int) *search {
	s := &search{knowledge: newKnowledge(h.Target), instances: instances, starting: make(chan struct{}, runtime.NumCPU())}
	s.first = newReplica(h, s.knowledge, int(s.copies.Add(1)), instances)
	return s
}

func (s *search) inShard(n int) bool {
	options := s.target.Search
	return options.Shards == 0 || n%options.Shards == options.Shard-1
}

func (s *search) run(trials func(*search) []batch) {
	for r := s.first; !s.searchInPlace(trials); {
		r.reset(s.requests...)
		r.bet, s.knowledge = nil, newKnowledge(s.target)
		s.forgetsSignIn.Store(r.forgetsSignIn.Load())
		r.take(s.knowledge)
		s.done.Store(0)
	}
	s.first.End()
	if only := s.target.Search.Only; only != nil {
		s.confirmAll([][]evidence.Script{{*only}})
	}
	for range maxWaves {
		suspects := s.suspects()
		if len(suspects) == 0 || s.first.Err() != nil {
			return
		}
		s.confirmAll(suspects)
	}
}

// searchInPlace reports false if a bet was lost, in which case it has kept nothing.
func (s *search) searchInPlace(trials func(*search) []batch) bool {
	r, only := s.first, s.target.Search.Only
	if r.learn(); !r.stands(only != nil || s.jobs(1) > 1) {
		return false
	}
	batches := slices.DeleteFunc(trials(s), func(b batch) bool { return len(b) == 0 })
	if only != nil {
		r.Fail(s.find(*only, batches))
		s.keepPlans(batch{*only})
		return true
	}
	scripts := slices.Concat(batches...)
	s.keepPlans(scripts)
	s.total = len(scripts)

	queue := make(chan batch, len(batches))
	for _, b := range batches {
		queue <- b
	}
	close(queue)
	work := func(r *replica) {
		for b := range queue {
			r.runBatch(b, s.advance)
		}
	}
	var others sync.WaitGroup
	for range min(s.jobs(1), len(batches)) - 1 {
		others.Go(func() { s.withCopy(work) })
	}
	work(r)
	others.Wait()
	return r.stands(true)
}

func (s *search) confirmAll(suspects [][]evidence.Script) {
	var copies errgroup.Group
	copies.SetLimit(s.jobs(freshAtOnce))
	s.total += len(suspects)
	for _, alike := range suspects {
		copies.Go(func() error { s.confirm(alike); return nil })
	}
	_ = copies.Wait() // An error stops the harness instead.
}

// find checks that a trial that was asked for by its id is one of the probe's.
func (s *search) find(script evidence.Script, batches []batch) error {
	id := script.ID()
	script.Times = 0
	for _, name := range []string{script.Request, script.Other} {
		if q := s.named(name); q != nil && !q.fit() {
			return fmt.Errorf("there is no trial %s: %s", id, (&evidence.Observation{Plan: s.plan(q)}).Describe())
		}
	}
	if !slices.Contains(slices.Concat(batches...), script) {
		return fmt.Errorf("there is no trial %s; the report of a whole run lists the trials, and their numbers change with the statements", id)
	}
	return nil
}

// jobs is how many copies may run at once. A setup may write a copy's settings to a file that all of them read.
func (s *search) jobs(usually int) int {
	switch t := s.target; {
	case t.Instances == 1:
		return 1
	case t.Search.Jobs > 0:
		return t.Search.Jobs
	case len(t.Setup) > 0:
		return 1
	}
	return usually
}

// withCopy lends a new copy of the service.
func (s *search) withCopy(use func(*replica)) {
	s.starting <- struct{}{}
	h := s.first.Copy()
	defer s.first.Discard(h)
	r := newReplica(h, s.knowledge, int(s.copies.Add(1)), s.instances)
	if <-s.starting; h.Err() == nil {
		use(r)
	}
}

func (s *search) advance() {
	if done, progress := s.done.Add(1), s.target.Search.Progress; progress != nil {
		progress(int(done), s.total)
	}
}

func (s *search) suspects() [][]evidence.Script { return s.target.Search.Suspects(s.first.Kept()) }

// confirm runs the first of some alike suspects on a fresh copy. If it is sound there, the search
// was too hasty, and the copy gives the others the time that they need, until one stays suspect.
func (s *search) confirm(alike []evidence.Script) {
	defer s.advance()
	isSuspect := func(script evidence.Script) bool { return slices.Contains(slices.Concat(s.suspects()...), script) }
	s.withCopy(func(r *replica) {
		r.patient = true
		r.try(alike[0], nil)
		r.references(alike[0])
		for _, script := range alike[1:] {
			if !isSuspect(script) {
				return
			}
			if r.try(script, r.references(script)); isSuspect(script) {
				return
			}
		}
	})
}
