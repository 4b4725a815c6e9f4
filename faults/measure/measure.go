// Package measure reads named values off a bundle, for expectations to compare.
// Unlike the classifier, it may know the lab's own names.
package measure

import (
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
)

// Unseen is the value of a measure whose observation is missing.
const Unseen = "not observed"

// Measure is one named reading.
type Measure struct {
	Name string
	// Take gives the value to compare, and perhaps the figure behind it.
	Take func(evidence.Observations) (value, detail string)
}

// Where selects the observations that a measure reads.
type Where func(evidence.Observations) evidence.Observations

// In selects some steps.
func In(steps ...evidence.Step) Where {
	return func(all evidence.Observations) evidence.Observations { return all.In(steps...) }
}

// InRound selects one round of a step.
func InRound(step evidence.Step, round int) Where {
	return func(all evidence.Observations) evidence.Observations { return all.In(step).Round(round) }
}

// Key narrows a selection to one key.
func (w Where) Key(key int) Where {
	return func(all evidence.Observations) evidence.Observations { return w(all).Key(key) }
}

// Last reads the last observation of a kind.
func Last[T any](name string, where Where, kind evidence.Kind, read func(*evidence.Observation) T) Measure {
	return Measure{name, func(all evidence.Observations) (string, string) {
		o := where(all).Of(kind).Last()
		if o == nil {
			return Unseen, ""
		}
		return fmt.Sprint(read(o)), ""
	}}
}

// Each reads every observation of a kind, as "0, 2".
func Each[T any](name string, where Where, kind evidence.Kind, read func(*evidence.Observation) T) Measure {
	return Measure{name, func(all evidence.Observations) (string, string) {
		var values []string
		for _, o := range where(all).Of(kind) {
			values = append(values, fmt.Sprint(read(o)))
		}
		if values == nil {
			return Unseen, ""
		}
		return strings.Join(values, ", "), ""
	}}
}

// Answers reads the statuses of one role's requests in the base sequence.
func Answers(name string, where Where, role evidence.Role) Measure {
	requests := func(all evidence.Observations) evidence.Observations {
		return where(all).Requests(role).Where(func(o *evidence.Observation) bool { return !o.HTTP.FollowUp })
	}
	return Each(name, requests, evidence.KindHTTP, func(o *evidence.Observation) string { return o.HTTP.Answer() })
}

// Rows reads the row counts.
func Rows(name string, where Where) Measure {
	return Each(name, where, evidence.KindRows, func(o *evidence.Observation) int { return o.Rows.Count })
}

// Waiting reads how many sessions waited for a lock at the last sample.
func Waiting(name string, where Where) Measure {
	return Last(name, where, evidence.KindSessions, func(o *evidence.Observation) int { return o.Sessions.Waiting() })
}

// InTransaction reads how many sessions were idle in a transaction at the last sample.
func InTransaction(name string, where Where) Measure {
	return Last(name, where, evidence.KindSessions, func(o *evidence.Observation) int { return o.Sessions.InTransaction() })
}

// Files reads how many files there were at the last sample.
func Files(name string, where Where) Measure {
	return Last(name, where, evidence.KindFiles, func(o *evidence.Observation) int { return len(o.Files.Names) })
}

// Counter reads one of the service's own counters.
func Counter(name string, where Where, counter string) Measure {
	return Last(name, where, evidence.KindCounters, func(o *evidence.Observation) int64 { return o.Counters.Values[counter] })
}

// Goroutines reads the most goroutines that any one dump shows with all the
// marks. A mark is a wait state or part of a function's name.
func Goroutines(name string, where Where, marks ...string) Measure {
	return Measure{name, func(all evidence.Observations) (string, string) {
		dumps := where(all).Of(evidence.KindStacks)
		if len(dumps) == 0 {
			return Unseen, ""
		}
		most := 0
		for _, dump := range dumps {
			most = max(most, marked(dump, marks))
		}
		return fmt.Sprint(most), ""
	}}
}

// Any turns a count into whether there are any.
func (m Measure) Any() Measure {
	return Measure{m.Name, func(all evidence.Observations) (string, string) {
		count, _ := m.Take(all)
		if count == Unseen {
			return Unseen, ""
		}
		return YesNo(count != "0"), count
	}}
}

func marked(dump *evidence.Observation, marks []string) int {
	n := 0
	for _, g := range dump.Stacks.Dump.Tasks {
		var text strings.Builder
		text.WriteString(g.State)
		for _, f := range g.Frames {
			text.WriteString("\n" + f.Func)
		}
		if !slices.ContainsFunc(marks, func(mark string) bool { return !strings.Contains(text.String(), mark) }) {
			n += g.Count
		}
	}
	return n
}

// Logged reads whether an instance's output has a text.
func Logged(name string, instance int, text string) Measure {
	where := func(all evidence.Observations) evidence.Observations { return all.On(instance) }
	return Last(name, where, evidence.KindLog, func(o *evidence.Observation) string {
		return YesNo(strings.Contains(string(o.Log.Text), text))
	})
}

// YesNo puts a truth into words.
func YesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}
