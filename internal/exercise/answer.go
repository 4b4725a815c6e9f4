package exercise

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Answer is a learner's diagnosis.
type Answer struct {
	Causes Causes `json:"cause"`
	// Evidence holds observation ids.
	Evidence []string `json:"evidence"`
}

// Causes is the names of some choices. Only a hard case takes more than one.
type Causes []string

// UnmarshalJSON takes a list, or the single name that format 1 has.
func (c *Causes) UnmarshalJSON(text []byte) error {
	var one string
	if json.Unmarshal(text, &one) == nil {
		*c = Causes{one}
		return nil
	}
	return json.Unmarshal(text, (*[]string)(c))
}

// read puts an answer as it was typed into the case's own spelling.
func (s Solution) read(given Answer) (a Answer, err error) {
	if a.Causes, err = s.readCauses(given.Causes); err != nil {
		return a, err
	}
	for id := range strings.FieldsFuncSeq(strings.Join(given.Evidence, " "), func(r rune) bool { return unicode.IsSpace(r) || r == ',' }) {
		if s.Live {
			return a, errors.New("a live case has no observations to cite: give the cause alone")
		}
		digits, prefixed := strings.CutPrefix(strings.ToLower(id), "o")
		n, err := strconv.Atoi(digits)
		if !prefixed || err != nil || n < 1 || n > s.Observations {
			return a, fmt.Errorf("case %s has no observation %q: its ids run from o1 to o%d", s.ID, id, s.Observations)
		}
		a.Evidence = append(a.Evidence, fmt.Sprint("o", n))
	}
	a.Evidence = distinct(a.Evidence)
	return a, nil
}

func (s Solution) readCauses(given Causes) (causes Causes, err error) {
	choose := "choose from " + strings.Join(s.Choices, ", ")
	for typed := range strings.SplitSeq(strings.Join(given, ","), ",") {
		cause := strings.Join(strings.Fields(strings.ToLower(typed)), "-")
		switch {
		case cause == "":
		case slices.Contains(s.Choices, cause):
			causes = append(causes, cause)
		default:
			return nil, fmt.Errorf("%q is not a choice in case %s: %s", typed, s.ID, choose)
		}
	}
	switch causes = distinct(causes); {
	case len(causes) == 0:
		return nil, fmt.Errorf("the answer to case %s names no cause: %s", s.ID, choose)
	case len(causes) > 1 && !s.Hard:
		return nil, fmt.Errorf("case %s takes one cause, and the answer names %d", s.ID, len(causes))
	case len(causes) > 1 && slices.Contains(causes, Healthy):
		return nil, errors.New("healthy means that nothing is wrong: name it alone, or leave it out")
	}
	return causes, nil
}
