package gate

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

const (
	// maxSeen is how much of a message the gate looks at. The rest streams through unread.
	maxSeen = 16 << 10
	// lengthBytes is the size of a message's length, which counts itself.
	lengthBytes = 4
)

var errMalformed = errors.New("not the PostgreSQL protocol")

// A stream carries messages one way, in bounded memory.
type stream struct {
	in  *bufio.Reader
	out *bufio.Writer
}

func newStream(from io.Reader, to io.Writer) stream {
	out := bufio.NewWriterSize(to, 2*maxSeen)
	return stream{bufio.NewReaderSize(flushingReader{from, out}, 2*maxSeen), out}
}

// A flushingReader sends on what has been gathered before it waits for more.
type flushingReader struct {
	io.Reader
	out *bufio.Writer
}

func (r flushingReader) Read(p []byte) (int, error) {
	if err := r.out.Flush(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// A message is the next in a stream. It is valid until it is passed or dropped.
type message struct {
	kind byte
	// body is at most maxSeen bytes, and size counts the whole message.
	body []byte
	size int
}

// peek reads the next message, whose header has kindBytes before its length. Those that open a connection have none.
func (s stream) peek(kindBytes int) (message, error) {
	headerBytes := kindBytes + lengthBytes
	header, err := s.in.Peek(headerBytes)
	if err != nil {
		return message{}, err
	}
	length := int(int32(binary.BigEndian.Uint32(header[kindBytes:])))
	if length < lengthBytes {
		return message{}, errMalformed
	}
	seen, err := s.in.Peek(headerBytes + min(length-lengthBytes, maxSeen))
	if err != nil {
		return message{}, err
	}
	return message{seen[0], seen[headerBytes:], kindBytes + length}, nil
}

func (s stream) pass(m message) error {
	for left := m.size; left > 0; {
		part, err := s.in.Peek(min(left, max(s.in.Buffered(), 1)))
		if err != nil {
			return err
		}
		if _, err := s.out.Write(part); err != nil {
			return err
		}
		_, _ = s.in.Discard(len(part)) // it is in the buffer
		left -= len(part)
	}
	return nil
}

func (s stream) drop(m message) error {
	_, err := s.in.Discard(m.size)
	return err
}

type encoder interface{ Encode([]byte) ([]byte, error) }

func (s stream) send(m encoder) error {
	encoded, err := m.Encode(nil)
	if err == nil {
		_, err = s.out.Write(encoded)
	}
	return err
}

// replace sends another message in the place of one.
func (s stream) replace(m message, with encoder) error { return errors.Join(s.send(with), s.drop(m)) }

func (m message) cutOff() bool { return len(m.body) == maxSeen }

// strings gives the first two zero-ended strings of the body. The last may be cut off.
func (m message) strings() (first, second string) {
	a, rest, _ := bytes.Cut(m.body, []byte{0})
	b, _, _ := bytes.Cut(rest, []byte{0})
	return string(a), string(b)
}

// field finds one field of an error or a notice.
func (m message) field(name byte) string {
	for field := range bytes.SplitSeq(m.body, []byte{0}) {
		if len(field) > 0 && field[0] == name {
			return string(field[1:])
		}
	}
	return ""
}
