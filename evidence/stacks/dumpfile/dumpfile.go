// Package dumpfile reads the dumps of every runtime, in every form and out of any log.
package dumpfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/golang"
	"github.com/diaglab/diaglab/evidence/stacks/jvm"
	"github.com/diaglab/diaglab/evidence/stacks/node"
	"github.com/diaglab/diaglab/evidence/stacks/python"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// The limits on one input, beside those of package scan. MaxBytes applies before and after decompression.
const (
	MaxBytes         = 1 << 30
	MaxProtobufBytes = 32 << 20
)

// Read returns the dumps in r, in the order in which they start. It returns
// at least one, or an error.
func Read(r io.Reader) ([]*stacks.Dump, error) {
	if file, ok := r.(interface{ Stat() (fs.FileInfo, error) }); ok {
		if info, err := file.Stat(); err == nil && info.Size() > MaxBytes {
			return nil, scan.TooLarge("the input", MaxBytes)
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
		return nil, fmt.Errorf("want one dump, but a second starts at line %d", dumps[1].Line)
	}
	return dumps[0], nil
}

const sniffBytes = 64

func read(r io.Reader, bufferBytes int) ([]*stacks.Dump, error) {
	in := bufio.NewReaderSize(limit(r, "the input", MaxBytes), bufferBytes)
	if bytes.HasPrefix(sniff(in), []byte("\x1f\x8b")) {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, fmt.Errorf("the gzip header is damaged: %w", err)
		}
		in = bufio.NewReaderSize(limit(unzipped, "the decompressed input", MaxBytes), bufferBytes)
	}
	head := sniff(in)
	if golang.IsProtobuf(head) {
		return golang.ReadProtobuf(limit(in, "the protobuf profile", MaxProtobufBytes))
	}
	for _, archive := range archives {
		if bytes.HasPrefix(head, []byte(archive.magic)) {
			return nil, fmt.Errorf("%w: this is %s data; unpack it first", scan.ErrNoDump, archive.name)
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

func readText(text io.Reader) ([]*stacks.Dump, error) {
	log := &scan.Log{}
	dumps, err := log.Read(text, golang.NewReader(log), jvm.NewReader(log), python.NewReader(log), node.NewReader(log))
	if len(dumps) == 0 && err == nil {
		err = fmt.Errorf(`%w: no line like "goroutine 1 [running]:", "Full thread dump" or "Thread 0x7f3a (most recent call first):"`, scan.ErrNoDump)
	}
	return dumps, err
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
		l.err = scan.TooLarge(l.what, l.limit)
	}
	return n, l.err
}
