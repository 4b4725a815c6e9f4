package proc

import (
	"io"
	"os"
	"strings"
	"unicode"
)

const tailBytes = 4 << 10

// Tail is LastLines of a file, or empty if that cannot be read. A cut secret can no longer be
// recognised, so output that may hold one must be masked first and given to LastLines.
func Tail(path string, lines int) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	_, _ = f.Seek(-tailBytes, io.SeekEnd) // a shorter file is read from its start
	end, _ := io.ReadAll(io.LimitReader(f, tailBytes))
	return LastLines(string(end), lines)
}

// LastLines is the end of some output for an error message: from its last 4 KiB, with no final
// newline and nothing that a terminal would obey.
func LastLines(output string, lines int) string {
	end := output[max(0, len(output)-tailBytes):]
	all := strings.Split(strings.TrimRight(strings.Map(dropControl, end), "\n"), "\n")
	return strings.Join(all[max(0, len(all)-max(0, lines)):], "\n")
}

func dropControl(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return -1
	}
	return r
}
