package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type datedFile struct {
	dumpFile
	written time.Time
}

// readDumpFolder reads the files directly in dir. The notices say what order it took, and what it passed over.
func readDumpFolder(dir string) (files []dumpFile, notices []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	var found []datedFile
	var passed, order []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if strings.HasPrefix(entry.Name(), ".") || err == nil && !info.Mode().IsRegular() {
			continue
		}
		_, dumps, err := readDumps(path, nil)
		switch {
		case errors.Is(err, fs.ErrPermission):
			return nil, nil, err
		case err != nil || info == nil:
			passed = append(passed, strconv.Quote(entry.Name()))
		default:
			found = append(found, datedFile{dumpFile{path, dumps}, info.ModTime()})
		}
	}
	if len(found) == 0 {
		return nil, nil, fmt.Errorf("%s is neither a bundle nor a run's folder, and has no dump directly in it", dir)
	}
	found, rule := oldestFirst(found)
	for _, file := range found {
		files, order = append(files, file.dumpFile), append(order, strconv.Quote(filepath.Base(file.name)))
	}
	if len(files) > 1 {
		notices = append(notices, fmt.Sprintf("Read in the order %s: %s. If that is not oldest first, name the files.", rule, lastFew(order)))
	}
	if len(passed) > 0 {
		notices = append(notices, fmt.Sprintf("Passed over, with no dump that could be read: %s.", lastFew(passed)))
	}
	return files, notices, nil
}

var digits = regexp.MustCompile(`\d+`)

// oldestFirst trusts numbered names over times, which copying changes, and
// times over other names, unless they are as close as those of copies.
func oldestFirst(files []datedFile) (sorted []datedFile, rule string) {
	byTime := slices.SortedFunc(slices.Values(files), func(a, b datedFile) int { return a.written.Compare(b.written) })
	numbered, apart := true, true
	for i, next := range byTime[1:] {
		numbered = numbered && digits.ReplaceAllString(next.name, "0") == digits.ReplaceAllString(byTime[i].name, "0")
		apart = apart && next.written.Sub(byTime[i].written) >= time.Second
	}
	if apart && !numbered {
		return byTime, "in which they were written"
	}
	slices.SortStableFunc(files, func(a, b datedFile) int { return strings.Compare(sortKey(a.name), sortKey(b.name)) })
	return files, "of their names"
}

// sortKey puts 9 ahead of 10, and "before" ahead of "after".
func sortKey(name string) string {
	name = strings.ReplaceAll(strings.ToLower(name), "before", "0")
	return digits.ReplaceAllStringFunc(name, func(number string) string { return fmt.Sprintf("%020s", number) })
}

func lastFew(names []string) string {
	const shown = 12
	if more := len(names) - shown; more > 0 {
		return fmt.Sprintf("%d others, then %s", more, strings.Join(names[more:], ", "))
	}
	return strings.Join(names, ", ")
}
