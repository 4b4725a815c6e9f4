package observe

import (
	"bytes"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/diaglab/diaglab/internal/lazy"
)

// withoutLabels cuts a goroutine's header down to its number and status. Go 1.26
// prints labels inside the brackets, and later versions after them.
func withoutLabels(header []byte) []byte {
	end := bytes.IndexAny(header, "]{")
	if end < 0 {
		return header
	}
	kept := bytes.Clone(bytes.TrimSuffix(header[:end], []byte(" labels:")))
	if bytes.IndexByte(kept, '[') >= 0 {
		kept = append(kept, ']')
	}
	return append(kept, ":\n"...)
}

// profileWithoutLabels rewrites a protobuf profile. It reports false for text.
func profileWithoutLabels(data []byte) ([]byte, bool) {
	if bytes.HasPrefix(data, []byte("goroutine")) {
		return nil, false // the parser would take debug=1 too
	}
	p, err := profile.ParseData(data)
	if err != nil {
		return nil, false
	}
	for _, sample := range p.Sample {
		sample.Label = nil
	}
	var out bytes.Buffer
	_ = p.Write(&out) // a buffer takes everything
	return out.Bytes(), true
}

// loggedLabels matches a labelled header up to the end of its line, which is escaped in a JSON log.
var (
	loggedLabels  = lazy.Regexp(`(?m)(goroutine \d+ (?:\w+=\w+ )*\[[^\]{\n]*?)(?: labels:\{.*?\}\]|\] \{.*?\}):(\r?$|\\n)`)
	countedLabels = lazy.Regexp(`(?m)(# labels: )\{.*?\}(\r?$|\\n)`)
)

// outputWithoutLabels drops the labels from the dumps in a process's output, and keeps every line in its place.
func outputWithoutLabels(output string) string {
	if !strings.Contains(output, "goroutine ") {
		return output
	}
	return countedLabels().ReplaceAllString(loggedLabels().ReplaceAllString(output, "$1]:$2"), "$1{}$2")
}
