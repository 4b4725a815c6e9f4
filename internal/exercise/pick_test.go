package exercise

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/diaglab/diaglab/faults"
)

func TestAPickIsRestoredAsItWasStored(t *testing.T) {
	random, picks := rand.New(rand.NewPCG(1, 1)), Draw(1, 40, faults.All())
	for i := range 200 {
		picks = append(picks, PickHard(random, faults.Families[i%len(faults.Families)]))
	}
	for i, p := range picks {
		var restored Pick
		if err := json.Unmarshal(must(json.Marshal(p))(t), &restored); err != nil || restored != p || p.Brief().Hard != (i >= 40) {
			t.Errorf("%v came back as %v, %v", p, restored, err)
		}
	}
	for _, text := range []string{
		`{}`, `{"profile":"B","variant":"odd"}`, `{"profile":"B","variant":"buggy","also":"Z"}`,
		`{"profile":"B","variant":"buggy","also":"C"}`, `{"profile":"B","variant":"buggy","herring":"red"}`,
	} {
		if err := json.Unmarshal([]byte(text), new(Pick)); err == nil {
			t.Errorf("%s passed for a pick", text)
		}
	}
}
