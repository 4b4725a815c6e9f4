package facts

import (
	"slices"
	"strconv"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// A finding cites one observation for each fact, though several may show it,
// and some that only set the scene. This file says which those are.

type seen = evidence.Observations

// Witnesses lists the other observations that show the same fact as one that was cited.
// For a dump, a line other than 0 names the group of tasks that it was cited for.
func (f *Facts) Witnesses(cited *evidence.Observation, line int) evidence.Observations {
	all, same := f.Observations, seen{}
	switch {
	case cited.Log != nil:
		// An instance that refused to start never came to log its settings.
		same = all.Of(evidence.KindLog).Where(func(o *evidence.Observation) bool {
			return (len(o.Log.Secrets) > 0) == (len(cited.Log.Secrets) > 0) && len(all.On(o.Instance).Events(evidence.Started)) > 0
		})
	case f.Starve != nil:
		same = f.Starve.witnesses(all, cited, line)
	case f.Retry != nil:
		same = f.Retry.witnesses(all, cited)
	case f.Usage != nil:
		same = f.Usage.witnesses(cited)
	case f.Stop != nil:
		same = f.Stop.witnesses(all, cited)
	case f.Rollout != nil:
		same = f.Rollout.witnesses(all, cited)
	case f.Config != nil:
		same = f.Config.witnesses(all, cited)
	case f.Search != nil && cited.Trial != nil:
		same = f.Search.Where(func(o *Outcome) bool {
			return o.Struck && o.Fault == cited.Trial.Fault && atCall(o.Trial) == atCall(cited.Trial)
		})
	}
	return all.Where(func(o *evidence.Observation) bool { return o != cited && slices.Contains(same, o) })
}

// Baselines lists what shows the service at rest, after a single plain write, or in a run with no fault.
func (f *Facts) Baselines() evidence.Observations {
	return f.Observations.Where(func(o *evidence.Observation) bool {
		return o.Step == evidence.StepRest || o.Step == evidence.StepOnce || o.Step == evidence.StepBaseline || o.Trial != nil && o.Trial.IsReference()
	})
}

// Circumstances lists what a finding may cite, but a proof can do without: what the driver
// did, what shows that this took effect, runs to compare with, and what only bears out another fact.
func (f *Facts) Circumstances() evidence.Observations {
	var more seen
	switch {
	case f.Starve != nil:
		more = seen{f.Starve.CPU().Samples.First()}
	case f.Retry != nil:
		r := f.Retry
		more = slices.Concat(r.Held.Requests, r.Repeat.Requests, r.Once.Requests, seen{r.Once.Rows, r.Race.Waiting})
		if r.Changed.Acknowledged() != nil && r.Changed.Rows != nil && !r.ChangeStored() && len(r.Repeat.Effects) < 2 && !r.Duplicated(r.Race) {
			more = append(more, r.BeforeChange())
		}
	case f.Usage != nil:
		more = seen{f.Usage.Files.Last.If(f.Usage.OpenFiles.Grows && !f.Usage.ClosedFiles.Grows)}
	case f.Stop != nil:
		more = seen{f.Stop.Waiting, f.Stop.LastStacks}
	case f.Config != nil:
		more = seen{f.Config[0].Shown.First().If(f.Config[0].InForce != f.Config[0].Want)}
	}
	return f.Observations.Where(func(o *evidence.Observation) bool {
		return slices.Contains(more, o) || o.Step == evidence.StepRest || o.Settings != nil || o.Plan != nil ||
			o.Event != nil && o.Event.Action != evidence.Killed || o.Trial != nil && o.Trial.IsReference()
	})
}

// atCall tells a trial that struck a call from one that struck a statement.
func atCall(t *evidence.Trial) bool {
	at := t.StruckPoint()
	return at != nil && at.Call
}

// among gives the first of the sets that has the cited observation.
func among(cited *evidence.Observation, sets ...seen) seen {
	if i := slices.IndexFunc(sets, func(set seen) bool { return slices.Contains(set, cited) }); i >= 0 {
		return sets[i]
	}
	return nil
}

// witnesses looks in every window that went as the typical one did.
func (s *Starve) witnesses(all seen, cited *evidence.Observation, line int) seen {
	var during, health seen
	for _, w := range slices.Concat(windowsByLoad(all)...) {
		if !w.tooShort() && w.Starved() == s.Starved() {
			during, health = append(during, w.All...), append(health, w.Health)
		}
	}
	after := all.In(evidence.StepAfter)
	switch {
	case cited.Stacks != nil:
		return among(cited, during, after).Of(evidence.KindStacks).Where(showsTasksOf(all.In(evidence.StepRest).Of(evidence.KindStacks).Last(), cited, line))
	case cited.Sessions != nil:
		return slices.Concat(during, after).Of(evidence.KindSessions).Where(func(o *evidence.Observation) bool {
			return o.Sessions.InTransaction() == cited.Sessions.InTransaction()
		})
	case cited.CPU != nil:
		return during.Of(evidence.KindCPU).Where(func(o *evidence.Observation) bool { return o.Step != cited.Step || o.Round != cited.Round })
	}
	if !s.Health.Succeeded() && cited == s.Health {
		return append(health, after.Failed()...)
	}
	slow := during.Requests(evidence.RoleSlow)
	// Slow requests that never end, like health that never comes back, show that nothing frees them.
	return among(cited, health, slow.Succeeded(), after.Succeeded(), slices.Concat(after.Failed(), slow.Failed()))
}

// showsTasksOf accepts a dump in which tasks stand where the cited ones do, or where all do that are busy in the cited dump.
func showsTasksOf(rest, cited *evidence.Observation, line int) func(*evidence.Observation) bool {
	wanted := tasksOf(cited).Where(func(g *stacks.Group) bool { return g.Line == line })
	if len(wanted) == 0 && rest != nil {
		wanted = stacks.Busy(rest.Stacks.Dump, cited.Stacks.Dump)
	}
	return func(o *evidence.Observation) bool {
		return !slices.ContainsFunc(wanted, func(g *stacks.Group) bool {
			return !slices.ContainsFunc(tasksOf(o).Doing(g.Activity), func(other *stacks.Group) bool {
				return g.Activity == stacks.Computing && other.CreatedBy.Func == g.CreatedBy.Func ||
					slices.EqualFunc(g.Frames, other.Frames, func(a, b *stacks.Frame) bool { return a.Func == b.Func })
			})
		})
	}
}

func (r *Retry) witnesses(all seen, cited *evidence.Observation) seen {
	var doubled, storedOnce, sentAgain, sentOnce seen
	// counts has a key's last count and the later ones that agree with it.
	counts := func(a Attempts) seen {
		return all.Of(evidence.KindRows).Where(func(o *evidence.Observation) bool {
			return a.Rows != nil && o.Rows.Key == a.Rows.Rows.Key && o.At >= a.Rows.At && r.Duplicated(Attempts{Rows: o}) == r.Duplicated(a)
		})
	}
	for _, a := range []Attempts{r.Held, r.Finished, r.Repeat, r.Race} {
		switch {
		case r.Duplicated(a):
			doubled = append(doubled, counts(a)...)
		case len(a.Effects) > 1:
			sentAgain, storedOnce = append(sentAgain, a.Effects...), slices.Concat(storedOnce, counts(a), among(a.Rows, counts(r.Held)))
		default:
			sentOnce = append(sentOnce, a.Effects...)
		}
	}
	switch {
	case cited == r.Repeat.Rows:
		// The retry that follows the hold is a plain repeat too.
		agrees := r.Held.Rows != nil && r.Finished.Rows != nil && r.Finished.Rows != r.Held.Rows &&
			(r.Finished.Rows.Rows.Count > r.Held.Rows.Rows.Count) == r.Duplicated(r.Repeat)
		return slices.Concat(counts(r.Repeat), among(cited, storedOnce), seen{r.Finished.Rows.If(agrees)})
	case cited == r.Finished.Rows && !r.Duplicated(r.Held):
		return counts(r.Held)
	case r.Duplicated(r.Repeat):
		doubled = append(doubled, r.Repeat.Acknowledged())
	}
	return among(cited, doubled, sentAgain, sentOnce, counts(r.Race))
}

// witnesses takes the same sample from any round by which the service had kept something of each resource that grows.
func (u *Usage) witnesses(cited *evidence.Observation) (same seen) {
	// One round can show that something is kept, but not that nothing ever is.
	sound := !slices.ContainsFunc(u.Resources, func(r *Resource) bool { return r.Grows })
	for i, round := range u.Rounds {
		tooEarly := func(r *Resource) bool { return r.Grows && r.Last.Kind() == cited.Kind() && r.Kept[i] == 0 }
		switch {
		case i == 0, i == 1 && sound:
		case cited.HTTP != nil:
			// The first streams are served even when nothing is given back.
			if served := round.Request.HTTP.Served(); served == cited.HTTP.Served() && (!served || 2*i > u.Served) {
				same = append(same, round.Request)
			}
		case slices.ContainsFunc(u.Resources, tooEarly):
		case cited.Stacks != nil && i <= u.Served:
			same = append(same, round.Stacks) // An earlier dump of the round may show the stream while that was open.
		case cited.Descriptors != nil && u.Sockets.Grows:
			same = append(same, round.All.Of(evidence.KindDescriptors, evidence.KindSockets)...)
		default:
			same = append(same, round.All.Of(cited.Kind())...)
		}
	}
	return same
}

func (s *Stop) witnesses(all seen, cited *evidence.Observation) seen {
	own := all.On(s.Signal.Instance)
	since := own.In(evidence.StepSignal, evidence.StepStopped)
	switch {
	case cited.Rows != nil:
		lostToo := cited == s.RowsOne && !Stored(cited) && s.CutShort(s.Slow)
		return append(all.Key(cited.Rows.Key).Of(evidence.KindRows).Where(func(o *evidence.Observation) bool { return Stored(o) == Stored(cited) }), s.Slow.If(lostToo))
	case cited == s.Exit && s.Exit.Exit.Killed():
		return append(own.Events(evidence.Killed), s.Living)
	case cited == s.Living:
		return own.In(evidence.StepWork).Of(evidence.KindProcesses)
	case cited == s.Stream:
		return seen{s.LastStacks.If(s.StreamOutlived())}
	case cited == s.LastHealth && cited.Succeeded():
		return append(since.Succeeded(), s.RowsTwo.If(Stored(s.RowsTwo)))
	case cited == s.LastHealth:
		return append(since.Failed(), s.LastStacks.If(len(tasksOf(s.LastStacks).Doing(stacks.Draining)) > 0))
	}
	return nil
}

func (r *Rollout) witnesses(all seen, cited *evidence.Observation) seen {
	health, traffic := r.Outage.Requests(evidence.RoleHealth), r.Outage.Requests(evidence.RoleTraffic)
	unheard := all.In(evidence.StepRetire).On(r.Retired.Instance).Requests(evidence.RoleReady, evidence.RoleTraffic).Where(func(o *evidence.Observation) bool {
		return o.HTTP.Outcome == evidence.Refused
	})
	return among(cited, r.Arriving.Failed(), r.Arriving.Succeeded(), slices.Concat(r.TurnedAway(), unheard), r.Leaving.Succeeded(),
		health.Failed(), health.Succeeded(), traffic.Succeeded())
}

// witnesses of a limit that is too low are all the sizes that were refused and should have been served.
func (c Config) witnesses(all seen, cited *evidence.Observation) seen {
	for _, l := range c {
		want, _ := strconv.Atoi(l.Want)
		refused := all.On(l.Given.Instance).Requests(evidence.RoleLimit).Failed().Where(func(o *evidence.Observation) bool { return o.HTTP.Size <= want })
		if slices.Contains(refused, cited) {
			return refused
		}
	}
	return nil
}
