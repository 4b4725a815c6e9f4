package story

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
)

// step is the observations of one step, and what the choice of its lines depends on.
type step struct {
	all    evidence.Observations
	rounds map[int]evidence.Observations
	// announced marks the rounds that have an event of their own, such as one that gives the load.
	announced map[int]bool
	alike     map[outcome]evidence.Observations

	firstSessions                     *evidence.Observation
	held, signalled, exited, replicas bool
}

// outcome is what the exchanges that share a line have in common.
type outcome struct {
	role             evidence.Role
	request, answer  string
	ending           evidence.Outcome
	instance, round  int
	followUp, reused bool
}

func newStep(all evidence.Observations) *step {
	s := &step{
		all: all, rounds: map[int]evidence.Observations{}, announced: map[int]bool{}, alike: map[outcome]evidence.Observations{},
		firstSessions: all.Of(evidence.KindSessions).First(),
		held:          len(all.Events(evidence.Held)) > 0,
		signalled:     len(all.Events(evidence.Terminated)) > 0,
		exited:        len(all.Of(evidence.KindExit)) > 0,
	}
	for _, o := range all {
		s.rounds[o.Round] = append(s.rounds[o.Round], o)
		s.announced[o.Round] = s.announced[o.Round] || o.Event != nil
	}
	for _, o := range all.Of(evidence.KindHTTP) {
		s.replicas = s.replicas || o.Instance > 1
		if folds(o.HTTP) {
			s.alike[s.outcome(o)] = append(s.alike[s.outcome(o)], o)
		}
	}
	return s
}

// folds is false for the probe's own writes, streams and listed requests, since their order is the story.
func folds(x *evidence.Exchange) bool {
	return x.FollowUp || x.Role != evidence.RoleWrite && x.Role != evidence.RoleStream && x.Role != evidence.RoleRequest
}

func (s *step) outcome(o *evidence.Observation) outcome {
	x := o.HTTP
	key := outcome{role: x.Role, request: x.Request(), answer: x.Answer(), ending: x.Outcome, instance: o.Instance, followUp: x.FollowUp, reused: x.Reused}
	if s.announced[o.Round] {
		key.round = o.Round
	}
	return key
}

func (s *step) lines() []Line {
	told := s.told()
	var lines []Line
	for _, o := range s.all {
		if told[o] != "" {
			lines = append(lines, Line{o.ID, When(o), told[o]})
		}
	}
	return lines
}

func (s *step) told() map[*evidence.Observation]string {
	if HasTrials(s.all) {
		return trials(s.all)
	}
	told := map[*evidence.Observation]string{}
	for _, o := range s.all {
		if o.HTTP == nil || !folds(o.HTTP) {
			told[o] = s.words(o)
		}
	}
	for _, alike := range s.alike {
		o, says := s.exchanges(alike)
		told[o] = says
	}
	return told
}

// words is empty for an observation that the story can do without.
func (s *step) words(o *evidence.Observation) string {
	var needed bool
	switch o.Kind() {
	case evidence.KindHTTP:
		_, says := s.exchanges(evidence.Observations{o})
		return says
	case evidence.KindDescriptors:
		if o.Step == evidence.StepRest {
			return resources(s.all)
		}
		if o.Step == evidence.StepWarmUp || o.Step == evidence.StepBatch {
			return "then " + resources(s.rounds[o.Round])
		}
	case evidence.KindEvent:
		needed = !slices.Contains([]evidence.Action{evidence.Started, evidence.Held, evidence.UpstreamSlow}, o.Event.Action) && o.Step != evidence.StepRace
	case evidence.KindSessions:
		needed = o == s.firstSessions && o.Sessions.Waiting() > 0 && !s.signalled
	case evidence.KindCall:
		needed = o.Call.Effect && !s.held
	case evidence.KindFiles:
		needed = o.Files.RemovedOnExit && s.exited
	case evidence.KindRows, evidence.KindExit, evidence.KindSettings, evidence.KindGap:
		needed = true
	}
	if !needed {
		return ""
	}
	return o.Describe()
}

// exchanges words some that came out alike, and picks the one that stands for them.
func (s *step) exchanges(alike evidence.Observations) (*evidence.Observation, string) {
	o, last := alike.First(), alike.Last()
	says := o.Describe()
	switch role := o.HTTP.Role; {
	case role == evidence.RoleLimit:
		asked := s.rounds[o.Round].Requests(role)
		return asked.First(), limits(asked)
	case o.Step == evidence.StepSettings:
		return o, ""
	case role == evidence.RoleStream && last.Round > 0 && len(s.rounds[last.Round].Of(evidence.KindDescriptors)) > 0:
		says = fmt.Sprintf("round %d: %s", o.Round, o.HTTP.Answer())
		if len(alike) > 1 {
			says = fmt.Sprintf("rounds %d to %d: %s, %d times", o.Round, last.Round, o.HTTP.Answer(), len(alike))
		}
		o, says = last, says+"; then "+resources(s.rounds[last.Round])
	case len(alike) == 1:
	case role == evidence.RoleSlow, role == evidence.RoleHealth:
		o = slices.MaxFunc(alike, func(a, b *evidence.Observation) int { return cmp.Compare(a.Took(), b.Took()) })
		says = fmt.Sprintf("%s, the slowest of %d", o.Describe(), len(alike))
	default:
		says = fmt.Sprintf("%s → %s, %d times", o.HTTP.Request(), o.HTTP.Answer(), len(alike))
	}
	if s.replicas {
		says = fmt.Sprintf("instance %d: %s", o.Instance, says)
	}
	return o, says
}

// resources sums up the last sample of each kind.
func resources(round evidence.Observations) string {
	var parts []string
	if o := round.Of(evidence.KindStacks).Last(); o != nil {
		parts = append(parts, evidence.Counted(o.Stacks.Dump.Tasks))
	}
	if o := round.Of(evidence.KindDescriptors).Last(); o != nil {
		parts = append(parts, evidence.Plural(len(o.Descriptors.List), "descriptor"))
	}
	if o := round.Of(evidence.KindFiles).Last(); o != nil {
		parts = append(parts, o.Describe())
	}
	if o := round.Of(evidence.KindSessions).Last(); o != nil {
		parts = append(parts, evidence.Plural(o.Sessions.InTransaction(), "open transaction"))
	}
	return strings.Join(parts, ", ")
}

func limits(asked evidence.Observations) string {
	var parts []string
	for _, o := range asked {
		parts = append(parts, fmt.Sprintf("%d → %s", o.HTTP.Size, o.HTTP.Answer()))
	}
	return "asking for " + strings.Join(parts, ", ")
}
