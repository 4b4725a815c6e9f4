package exercise

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/service"
)

// giveaways lists what would tell which scenario a text came from.
func giveaways(r *recording, text string) []string {
	words := []string{"healthy", "github.com/diaglab", "faults/", "internal/service", "disguise", "herring", "mislead", string(service.Alarm), string(service.IdlePool), string(service.OpenFiles)}
	for _, n := range []uint64{r.seed, uint64(r.Disguise)} {
		words = append(words, fmt.Sprint(n), fmt.Sprintf("%x", n))
	}
	for _, s := range faults.Scenarios(faults.All()) {
		function := runtime.FuncForPC(reflect.ValueOf(s.Twin(s.Variant).Code).Pointer()).Name()
		words = append(words, string(s.Cause), path.Ext(function)+"(", path.Ext(function)+" ", path.Ext(function)+"+")
	}
	for _, promise := range r.Run.Diagnosis.Promises {
		words = append(words, promise.Summary)
	}
	lower := strings.ToLower(text)
	found := slices.DeleteFunc(words, func(word string) bool { return !strings.Contains(lower, strings.ToLower(word)) })
	return append(found, scenarioName.FindAllString(text, -1)...)
}

// A bare letter is the family, which the symptom tells anyway. Go's own functions have "fixed" within their names.
var scenarioName = regexp.MustCompile(`\b([A-H][2-8]|(?i:buggy|fixed))\b`)

func TestGiveawaysAreFoundInAnUndisguisedRun(t *testing.T) {
	r := recorded(t)["A buggy"]
	plain := must(evidence.Load("../../evidence/reference/A-buggy"))(t).Observations.In(evidence.StepSlow).Of(evidence.KindStacks).Last()
	for _, text := range []string{string(plain.Stacks.Text), "profile=B3", `"Variant":"fixed"`, fmt.Sprint("seed ", r.seed)} {
		if len(giveaways(r, text)) == 0 {
			t.Errorf("nothing found in %.80q", text)
		}
	}
}

var (
	choicesInPage = regexp.MustCompile(`(?s)<fieldset id="choices">.*?</fieldset>`)
	// What is left of a page without these is its unchanging part.
	evidenceInPage = regexp.MustCompile(`(?s)<section id="timeline">.*<div class="workspace">|<div class="observations">.*<div class="actions">`)
	codeInPage     = regexp.MustCompile(`(?s)<style>.*</style>|<script>.*</script>|sha256-[^&]+`)
)

func TestNoCaseGivesItsAnswerAway(t *testing.T) {
	all := recordedWithHard(t)
	common := map[string]string{}
	for name, r := range all {
		batch, out := must(NewBatch(t.Context(), all, r.seed, []Pick{r.Pick}, noProgress))(t), t.TempDir()
		dir := must(batch.Save(out, filepath.Join(t.TempDir(), "key.json")))(t)[0]
		sameInFamily := func(part, text string) {
			text, part = strings.ReplaceAll(text, batch.Key.Batch, "BATCH"), fmt.Sprint(r.Family.Letter, " ", part, ", hard: ", r.Hard())
			if earlier, seen := common[part]; seen && earlier != text {
				t.Errorf("%s: %s differs within the family:\n%s\n%s", name, part, earlier, text)
			}
			common[part] = text
		}
		sameInFamily("folder", filepath.Base(dir))
		err := fs.WalkDir(os.DirFS(out), ".", func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text := string(must(os.ReadFile(filepath.Join(out, file)))(t))
			switch entry.Name() {
			case BriefingFile, evidence.IndexFile:
				sameInFamily(entry.Name(), text)
				text = ""
			case PageFile:
				sameInFamily("page", evidenceInPage.ReplaceAllString(text, ""))
				text = codeInPage.ReplaceAllString(choicesInPage.ReplaceAllString(text, ""), "")
			}
			if found := giveaways(r, file+"\n"+text); len(found) > 0 {
				t.Errorf("%s: %s has %q", name, file, found)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		bundle := must(record.LoadBundle(dir))(t)
		if got := classify.Bundle(bundle).Answer(); got != r.Answer() {
			t.Errorf("%s: the classifier reads the saved case as %s", name, got)
		}
		if r.Telltale.Request != "" {
			sameInFamily("the observations", outline(bundle))
		}
		// How the driver was set up is no evidence, so it must not vary with the fault.
		if r.Run.Missed == 0 {
			for _, signal := range bundle.Observations.Events(evidence.Terminated) {
				sameInFamily("grace period in step "+string(signal.Step), signal.Event.Span.String())
			}
		}
	}
}

// outline is what a case of a sweep or a race shows to someone who reads no statement and no outcome.
func outline(b *evidence.Bundle) string {
	var lines []string
	for _, o := range b.Observations {
		line := fmt.Sprint(o.Step, o.Kind(), o.Instance)
		switch {
		case o.Trial != nil:
			line += fmt.Sprint(o.Trial.Fault, o.Trial.Fresh)
		case o.Plan != nil:
			line += fmt.Sprint(o.Plan.Trials)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestACaseHasNoneOfTheLabsWords(t *testing.T) {
	own := regexp.MustCompile(`\b(stock|deliveries|request_keys|outbox|rota|accounts|units|cost|on_call|balance|buy|restock|sell|leave|pay)\b`)
	for name, r := range recordedWithHard(t) {
		for file, content := range must(r.Bundle.Files())(t) {
			if found := own.Find(content); found != nil {
				t.Errorf("%s: %s has %q", name, file, found)
			}
		}
	}
}

func TestNoLiveCaseGivesItsAnswerAway(t *testing.T) {
	for name, r := range recordedWithHard(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			err := testLab.Serve(ctx, r.Scenario, lab.Options{Disguise: r.Disguise}, func(served lab.Served) error {
				defer stop()
				for where, text := range liveSurface(t, served) {
					if found := giveaways(r, text); len(found) > 0 {
						t.Errorf("%s has %q", where, found)
					}
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

// liveSurface is what a learner can read of a running case.
func liveSurface(t *testing.T, served lab.Served) map[string]string {
	variables := map[string]string{}
	for _, v := range served.Variables {
		variables[v.Name] = v.Value
	}
	service := must(process.NewProcess(int32(must(strconv.Atoi(variables["PID"]))(t))))(t)
	surface := map[string]string{
		"what is printed":  fmt.Sprint(served),
		"the command line": must(service.Cmdline())(t),
		"the output":       string(must(os.ReadFile(variables["LOG"]))(t)),
		"the counters":     string(get(t, strings.TrimSuffix(variables["PPROF"], "pprof")+"vars")),
	}
	if runtime.GOOS == "linux" {
		added := slices.DeleteFunc(must(service.Environ())(t), func(entry string) bool { return slices.Contains(os.Environ(), entry) })
		surface["the environment"] = strings.Join(added, "\n")
	}
	for _, page := range []string{"/", "/cmdline", "/symbol", "/goroutine?debug=1", "/goroutine?debug=2", "/heap?debug=1", "/threadcreate?debug=1"} {
		surface["pprof"+page] = string(get(t, variables["PPROF"]+page))
	}
	// Only after a collection does a heap profile have the start-up's allocations.
	for _, page := range []string{"/goroutine", "/heap?gc=1"} {
		surface["pprof"+page] = must(profile.Parse(bytes.NewReader(get(t, variables["PPROF"]+page))))(t).String()
	}
	return surface
}

func get(t *testing.T, url string) []byte {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))(t)
	request.Close = true
	reply := must(http.DefaultClient.Do(request))(t)
	defer reply.Body.Close()
	return must(io.ReadAll(reply.Body))(t)
}

func TestEveryChoiceIsExplained(t *testing.T) {
	for _, family := range faults.Families {
		b := Brief(family)
		if b.Background == "" || b.Probe == "" || b.Predict == "" || slices.ContainsFunc(b.Choices, func(c Choice) bool { return c.Means == "" }) {
			t.Errorf("family %s lacks part of its briefing: %+v", family.Letter, b)
		}
	}
}

func TestDraw(t *testing.T) {
	picks := Draw(1, 2600, faults.All())
	if !slices.Equal(picks[:10], Draw(1, 10, faults.All())) || slices.Equal(picks[:10], Draw(2, 10, faults.All())) {
		t.Error("the seed does not decide the picks")
	}
	sound, profiles, disguises := 0, map[string]int{}, map[uint64]bool{}
	for _, p := range picks {
		if p.Variant == fault.Fixed {
			sound++
		}
		profiles[p.Profile]++
		disguises[uint64(p.Disguise)] = true
	}
	if sound < 470 || sound > 570 || len(profiles) != len(faults.All()) || len(disguises) != len(picks) {
		t.Errorf("%d picks have %d fixed twins, %d disguises and the profiles %v", len(picks), sound, len(disguises), profiles)
	}
}

func TestPool(t *testing.T) {
	var profiles []string
	for _, e := range must(Pool([]string{" f"}, []string{"b3", "A", "F2"}))(t) {
		profiles = append(profiles, e.Profile)
	}
	if got := strings.Join(profiles, " "); got != "A B3 F F2" {
		t.Errorf("the pool is %s", got)
	}
	if _, err := Pool([]string{"B3"}, nil); err == nil {
		t.Error("a profile passed for a family")
	}
}
