package bench_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// A6 and E wait the longest, and a case of G starts the most processes. The seed draws their buggy twins.
func BenchmarkNewCase(b *testing.B) {
	each(b, b.TempDir(), "exercise new --seed 1 --profile B", "exercise new --seed 1 --profile A6", "exercise new --seed 1 --profile E",
		"exercise new --seed 1 --profile G", "exercise new --seed 1 --count 10")
}

func BenchmarkManyCases(b *testing.B) {
	each(b, b.TempDir(), "exercise new --seed 1 --count 50", "exercise new --seed 1 --count 500")
}

func BenchmarkPlay(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		started(b, command(b, dir, "exercise", "play", "--json"), new(struct{ URL string }))()
	}
	reportMillis(b)
}

// BenchmarkFirstCase times play from its start to the page of a learner's first case.
func BenchmarkFirstCase(b *testing.B) {
	for b.Loop() {
		var game struct{ URL string }
		stop := started(b, command(b, b.TempDir(), "exercise", "play", "--seed", "1", "--json"), &game)
		reply, err := http.Get(game.URL)
		if err != nil {
			b.Fatal(err)
		}
		if reply.Body.Close(); reply.StatusCode != http.StatusOK {
			b.Fatal(reply.Status)
		}
		stop()
	}
	reportMillis(b)
}

func BenchmarkMarking(b *testing.B) {
	dir := b.TempDir()
	var batch struct {
		Batch string
		Cases []struct{ ID string }
	}
	decode(b, run(b, command(b, dir, "exercise", "new", "--count", "10", "--key", "key.json", "--json")).stdout, &batch)
	id := batch.Cases[0].ID
	for name, args := range map[string][]string{"hint": {"hint", id}, "answer": {"answer", id, "--cause", "healthy", "--evidence", "o2"}} {
		b.Run(name, func(b *testing.B) {
			measure(b, func() *exec.Cmd {
				return command(b, dir, append(append([]string{"exercise"}, args...), "--key", "key.json")...)
			})
		})
	}
	for _, learners := range []int{30, 300} {
		answers := strconv.Itoa(learners*len(batch.Cases)) + "-answers"
		if err := os.Mkdir(filepath.Join(dir, answers), 0o700); err != nil {
			b.Fatal(err)
		}
		for learner := range learners {
			for _, c := range batch.Cases {
				answer := fmt.Sprintf(`{"format":1,"batch":%q,"case":%q,"learner":"learner %d","cause":"healthy","evidence":["o2"]}`, batch.Batch, c.ID, learner)
				if err := os.WriteFile(filepath.Join(dir, answers, fmt.Sprintf("%s-%d.answer.json", c.ID, learner)), []byte(answer), 0o600); err != nil {
					b.Fatal(err)
				}
			}
		}
		each(b, dir, "exercise grade "+answers+" --key key.json")
	}
}
