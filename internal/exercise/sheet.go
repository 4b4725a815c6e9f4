package exercise

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

// Sheet is an answer file, as a case's page saves it.
type Sheet struct {
	Format  int       `json:"format"`
	Batch   string    `json:"batch"`
	Case    string    `json:"case"`
	Learner string    `json:"learner"`
	Saved   time.Time `json:"saved"`
	Answer
	Prediction string `json:"prediction"`

	path string
}

// LoadSheets reads answer files. In a folder it knows them by their content, whatever their
// names, and lists the other files. The error names each answer file that could not be read.
func LoadSheets(paths []string) (sheets []*Sheet, others []string, err error) {
	var problems []error
	for _, root := range paths {
		files, passedOver, err := sheetFiles(root)
		others, problems = append(others, passedOver...), append(problems, err)
		for _, path := range files {
			sheet, err := readFile[Sheet](path, "an answer file")
			if err == nil && (sheet.Case == "" || strings.TrimSpace(sheet.Learner) == "") {
				err = fmt.Errorf("%s is not an answer file: it needs a case and a learner", path)
			}
			if problems = append(problems, err); err == nil {
				sheet.path, sheet.Learner = path, strings.Join(strings.Fields(norm.NFC.String(sheet.Learner)), " ")
				sheets = append(sheets, sheet)
			}
		}
	}
	return sheets, others, errors.Join(problems...)
}

func sheetFiles(root string) (files, others []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, nil, nil // reading it will say what is wrong
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", root, err)
		}
		// An archive made on macOS has a hidden companion for each file.
		hidden := path != "." && entry.Name()[0] == '.'
		switch path = filepath.Join(root, path); {
		case hidden && entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir():
		case hasSheet(path), !hidden && isSheetName(entry.Name()):
			files = append(files, path)
		case !hidden:
			others = append(others, path)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s has no answer files", root)
	}
	return files, others, err
}

func isSheetName(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "answer") && strings.HasSuffix(name, ".json")
}

// hasSheet looks only at a file's start, so that a damaged answer is still known as one, and reported.
func hasSheet(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false // opening a pipe would block
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(decoded(file), 4<<10))
	text := strings.TrimSpace(string(head))
	return strings.HasPrefix(text, "{") && strings.Contains(text, `"learner"`) && strings.Contains(text, `"case"`)
}
