package overlap

import (
	"strconv"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// It writes back what it worked out from a read that may be stale by now.
func writeBack(s *office) error {
	units, err := s.readStock()
	if err == nil {
		_, err = s.pool.Exec(s.Life, s.SQL("update stock set units = $1 where id = 1"), units-1)
	}
	return err
}

// The write takes effect only if the row is still as it was read. Otherwise it reads again.
func writeIfUnchanged(s *office) error {
	for {
		units, err := s.readStock()
		if err != nil {
			return err
		}
		tag, err := s.pool.Exec(s.Life, s.SQL("update stock set units = $1 where id = 1 and units = $2"), units-1, units)
		if err != nil || tag.RowsAffected() == 1 {
			return err
		}
	}
}

func (s *office) readStock() (units int, err error) {
	defer s.linger()
	err = s.pool.QueryRow(s.Life, s.SQL("select units from stock where id = 1")).Scan(&units)
	return units, err
}

func selling(sell func(*office) error) fault.Twin {
	return twin(sell, func(p *parts) { p.sell = sell })
}

var lostUpdate = &fault.Fault{
	Profile:  "H",
	Cause:    rules.LostUpdate,
	Buggy:    selling(writeBack),
	Fixed:    selling(writeIfUnchanged),
	Telltale: saleInBetween,
	Expect: []fault.Expectation{
		fault.Both(saleInBetween.Reads("a sale between another's read and write", measure.Outcome), "200 and 200: stock"),
		fault.Differs(saleInBetween.Reads("the statements of the two", func(t *evidence.Trial) string {
			return strconv.Itoa(len(t.Points))
		}), "4", "6"),
	},
	Lesson: fault.Lesson{
		Bug:      "It reads a number, changes it in memory and writes it back. A write that came in between is overwritten.",
		Decides:  "Both requests succeed and write one row, which ends as one of them alone leaves it.",
		Look:     []fault.Command{fault.Rows("stock")},
		Tempting: "\"Put a transaction around it.\" At READ COMMITTED, the default, both still read the same number. A mutex covers one process only.",
		Limits:   "On a busy row the retries add up. Where SQL can say the change, as in units = units - 1, update in place and read nothing.",
	},
}
