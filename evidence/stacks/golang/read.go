// Package golang reads Go's goroutine dumps, in every form and out of any log.
package golang

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// The limits on one input. MaxBytes applies before and after decompression.
const (
	MaxBytes         = 1 << 30
	MaxLineBytes     = 64 << 20
	MaxLines         = 50_000_000
	MaxProtobufBytes = 32 << 20
)

var (
	// ErrNoDump is wrapped by the error for an input without a readable dump.
	ErrNoDump = errors.New("no goroutine dump found")
	// ErrTooLarge is wrapped by the error for an input past a limit.
	ErrTooLarge = errors.New("too large")

	errNoLeaks = fmt.Errorf("%w: the goroutineleak profile lists no leaked goroutine; for the others, fetch /debug/pprof/goroutine?debug=2", ErrNoDump)
)

// Read returns the dumps in r, in the order in which they start. It returns
// at least one, or an error.
func Read(r io.Reader) ([]*stacks.Dump, error) {
	if file, ok := r.(interface{ Stat() (fs.FileInfo, error) }); ok {
		if info, err := file.Stat(); err == nil && info.Size() > MaxBytes {
			return nil, tooLarge("the input", MaxBytes)
		}
	}
	return read(r, 256<<10)
}

// Parse reads text, which must hold exactly one dump in any form.
func Parse(text []byte) (*stacks.Dump, error) {
	dumps, err := read(bytes.NewReader(text), sniffBytes)
	if err != nil {
		return nil, err
	}
	if len(dumps) > 1 {
		return nil, fmt.Errorf("want one goroutine dump, but a second starts at line %d", dumps[1].Line)
	}
	return dumps[0], nil
}

const sniffBytes = 64

func read(r io.Reader, bufferBytes int) ([]*stacks.Dump, error) {
	dumps, err := readAnyForm(r, bufferBytes)
	describe(dumps)
	return dumps, err
}

func readAnyForm(r io.Reader, bufferBytes int) ([]*stacks.Dump, error) {
	in := bufio.NewReaderSize(limit(r, "the input", MaxBytes), bufferBytes)
	if bytes.HasPrefix(sniff(in), []byte("\x1f\x8b")) {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, fmt.Errorf("the gzip header is damaged: %w", err)
		}
		in = bufio.NewReaderSize(limit(unzipped, "the decompressed input", MaxBytes), bufferBytes)
	}
	head := sniff(in)
	if isProtobuf(head) {
		return readProtobuf(limit(in, "the protobuf profile", MaxProtobufBytes))
	}
	for _, archive := range archives {
		if bytes.HasPrefix(head, []byte(archive.magic)) {
			return nil, fmt.Errorf("%w: this is %s data; unpack it first", ErrNoDump, archive.name)
		}
	}
	return readText(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
}

var archives = []struct{ name, magic string }{
	{"zip", "PK\x03\x04"}, {"zstd", "\x28\xb5\x2f\xfd"}, {"xz", "\xfd7zXZ"}, {"bzip2", "BZh9"}, {"twice gzipped", "\x1f\x8b"},
}

// sniff drops a read error, which the next read meets again.
func sniff(in *bufio.Reader) []byte {
	head, _ := in.Peek(sniffBytes)
	return head
}

func readText(r io.Reader) ([]*stacks.Dump, error) {
	log := newLogReader()
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, MaxLineBytes)
	searched := 0 // so that a long line is searched once, however it arrives
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data[searched:], '\n'); i >= 0 {
			i, searched = i+searched, 0
			return i + 1, data[:i], nil
		}
		if atEOF && len(data) > 0 {
			log.unterminated, searched = true, 0
			return len(data), data, nil
		}
		searched = len(data)
		return 0, nil, nil
	})
	for lines.Scan() {
		if log.number++; log.number > MaxLines {
			return nil, fmt.Errorf("%w: the input has over %d lines; cut the dump out of it", ErrTooLarge, MaxLines)
		}
		if log.record(lines.Bytes()); log.err != nil {
			return nil, log.err
		}
	}
	err := lines.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, tooLarge(fmt.Sprintf("line %d", log.number+1), MaxLineBytes)
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
		return nil, err
	}
	return log.finish(err != nil)
}

func tooLarge(what string, limit int) error {
	return fmt.Errorf("%w: %s is over the limit of %d MiB", ErrTooLarge, what, limit>>20)
}

// limitedReader fails past its limit, where io.LimitReader would feign the end.
type limitedReader struct {
	r           io.Reader
	what        string
	read, limit int
	err         error
}

func limit(r io.Reader, what string, bytes int) io.Reader {
	return &limitedReader{r: r, what: what, limit: bytes}
}

func (l *limitedReader) Read(p []byte) (n int, err error) {
	if l.err != nil {
		return 0, l.err
	}
	n, l.err = l.r.Read(p)
	if l.read += n; l.read > l.limit {
		l.err = tooLarge(l.what, l.limit)
	}
	return n, l.err
}
