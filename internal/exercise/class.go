package exercise

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Gradebook is a class's results.
type Gradebook struct {
	Batch    string    `json:"batch"`
	Cases    []string  `json:"cases"`
	Learners []Learner `json:"learners"`
	// Superseded lists the files for which the same learner saved a later answer.
	Superseded []string `json:"superseded,omitempty"`
	// Namesakes lists the names that differ only in their accents. Each keeps its row, since they may be different people.
	Namesakes [][]string `json:"namesakes,omitempty"`
}

// Learner is one row of a gradebook.
type Learner struct {
	Name string `json:"name"`
	// Grades follows the gradebook's cases, with nil for one not answered.
	Grades []*Grade `json:"grades"`
	// Average counts a case not answered as 0.
	Average int `json:"average"`
}

// Grade marks a class's answer files. The error names each that cannot be marked.
func (k *Key) Grade(sheets []*Sheet) (*Gradebook, error) {
	book := &Gradebook{Batch: k.Batch}
	for _, s := range k.Cases {
		book.Cases = append(book.Cases, s.ID)
	}
	var problems []error
	rows := map[string]int{}
	for _, sheet := range slices.SortedStableFunc(slices.Values(sheets), func(a, b *Sheet) int { return b.Saved.Compare(a.Saved) }) {
		grade, err := k.gradeSheet(sheet)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", sheet.path, err))
			continue
		}
		name := cases.Fold().String(sheet.Learner)
		if _, known := rows[name]; !known {
			rows[name] = len(book.Learners)
			book.Learners = append(book.Learners, Learner{Name: sheet.Learner, Grades: make([]*Grade, len(k.Cases))})
		}
		if cell := &book.Learners[rows[name]].Grades[slices.Index(book.Cases, grade.Case)]; *cell == nil {
			*cell = &grade
		} else {
			book.Superseded = append(book.Superseded, sheet.path)
		}
	}
	for i, l := range book.Learners {
		book.Learners[i].Average = average(l.Grades)
	}
	book.sortByName()
	return book, errors.Join(problems...)
}

// sortByName puts namesakes next to each other, and notes them.
func (b *Gradebook) sortByName() {
	slices.SortFunc(b.Learners, func(x, y Learner) int {
		return cmp.Or(cmp.Compare(bare(x.Name), bare(y.Name)), cmp.Compare(x.Name, y.Name))
	})
	for rest := b.Learners; len(rest) > 0; {
		var alike []string
		for ; len(rest) > 0 && (alike == nil || bare(alike[0]) == bare(rest[0].Name)); rest = rest[1:] {
			alike = append(alike, rest[0].Name)
		}
		if len(alike) > 1 {
			b.Namesakes = append(b.Namesakes, alike)
		}
	}
}

// bare is a name without its letter case and its accents. Those in the list are drawn through the letter, and so do not come apart from it.
func bare(name string) string {
	struck := map[rune]rune{'ø': 'o', 'ł': 'l', 'đ': 'd', 'ħ': 'h', 'ı': 'i'}
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return cmp.Or(struck[r], r)
	}, norm.NFD.String(cases.Fold().String(name)))
}

func (k *Key) gradeSheet(sheet *Sheet) (Grade, error) {
	if !strings.EqualFold(sheet.Batch, k.Batch) {
		return Grade{}, fmt.Errorf("it answers batch %q, and the key is for %s", sheet.Batch, k.Batch)
	}
	solution, err := k.Solution(sheet.Case)
	if err != nil {
		return Grade{}, err
	}
	return solution.Grade(sheet.Answer, 0)
}

func average(grades []*Grade) int {
	total := 0
	for _, g := range grades {
		if g != nil {
			total += g.Score
		}
	}
	return int(math.Round(float64(total) / float64(len(grades))))
}

// Rows is the gradebook as a table under a header. A case not answered is an empty cell.
func (b *Gradebook) Rows() [][]string {
	rows := [][]string{slices.Concat([]string{"learner", "average"}, b.Cases)}
	for _, l := range b.Learners {
		row := []string{l.Name, fmt.Sprint(l.Average)}
		for _, g := range l.Grades {
			if row = append(row, ""); g != nil {
				row[len(row)-1] = fmt.Sprint(g.Score)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// WriteCSV writes the rows so that a spreadsheet takes none of their text for a formula.
func (b *Gradebook) WriteCSV(w io.Writer) error {
	rows := b.Rows()
	for _, row := range rows {
		for i, cell := range row {
			row[i] = inert(cell)
		}
	}
	// Without a byte order mark, Excel does not read the file as UTF-8.
	if _, err := io.WriteString(w, "\uFEFF"); err != nil {
		return err
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// inert puts an apostrophe before a formula's sign wherever a cell could begin:
// a spreadsheet that parts cells at semicolons or spaces would make several of one.
func inert(cell string) string {
	var out strings.Builder
	mayBegin := true
	for _, r := range cell {
		if unicode.IsControl(r) {
			r = unicode.ReplacementChar
		}
		if mayBegin && strings.ContainsRune("=+-@＝＋－＠", r) {
			out.WriteByte('\'')
		}
		out.WriteRune(r)
		mayBegin = unicode.IsSpace(r) || strings.ContainsRune(`;,"`, r)
	}
	return out.String()
}
