package proc

import (
	"io"
	"os"
	"strings"
	"unicode"
)

const tailBytes = 4 << 10

// Tail returns the last lines of an output file for an error message: from its last 4 KiB, with no final
// newline and nothing that a terminal would obey. It is empty if the file cannot be read.
func Tail(path string, lines int) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	_, _ = f.Seek(-tailBytes, io.SeekEnd) // a shorter file is read from its start
	end, _ := io.ReadAll(io.LimitReader(f, tailBytes))
	all := strings.Split(strings.TrimRight(strings.Map(dropControl, string(end)), "\n"), "\n")
	return strings.Join(all[max(0, len(all)-max(0, lines)):], "\n")
}

func dropControl(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return -1
	}
	return r
}
