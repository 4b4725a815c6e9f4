package gate

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/diaglab/diaglab/evidence"
)

var changedOnPurpose = regexp.MustCompile(WriteNotice + "|-PLUS|server_version")

func encode(all ...encoder) (encoded []byte) {
	for _, m := range all {
		encoded, _ = m.Encode(encoded)
	}
	return encoded
}

// The low bit of orders has the input come a byte at a time, and each pair of the others is the order for a point.
func FuzzStreams(f *testing.F) {
	done := func(tag string) encoder { return &pgproto3.CommandComplete{CommandTag: []byte(tag)} }
	startup := encode(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30})
	requests := encode(&pgproto3.Query{String: "begin; savepoint a; update t set a = 1; rollback to a; release a"},
		&pgproto3.Parse{Name: "s", Query: "copy t from stdin"}, &pgproto3.Bind{PreparedStatement: "s"}, &pgproto3.Execute{}, &pgproto3.Flush{},
		&pgproto3.CopyDone{}, &pgproto3.Close{ObjectType: 'S', Name: "s"}, &pgproto3.Sync{}, &pgproto3.Query{String: "deallocate all; commit"})
	replies := encode(done("BEGIN"), done("SAVEPOINT"), done("UPDATE 1"), done("ROLLBACK"), done("RELEASE"), &pgproto3.ReadyForQuery{TxStatus: 'T'},
		&pgproto3.CopyInResponse{}, &pgproto3.ErrorResponse{Message: missing}, &pgproto3.ReadyForQuery{TxStatus: 'E'}, done("COMMIT"), &pgproto3.ReadyForQuery{TxStatus: 'I'})
	for _, orders := range []uint8{0, 1, 2, 8, 16, 32} {
		f.Add(slices.Concat(startup, requests), replies, orders)
		f.Add(slices.Concat(encode(&pgproto3.SSLRequest{}), startup, requests), slices.Concat(encode(&pgproto3.NoticeResponse{Message: WriteNotice + "t"}), replies), orders)
	}
	f.Fuzz(func(t *testing.T, requests, replies []byte, orders uint8) {
		left := orders >> 1
		s := newSession(&Gate{decide: func(*Point) Order {
			defer func() { left >>= 2 }()
			return Order{Fault: []evidence.Fault{"", evidence.Fails, evidence.ReplyLost, ""}[left&3]}
		}}, nil)
		from := func(input []byte) io.Reader {
			if orders&1 == 1 {
				return iotest.OneByteReader(bytes.NewReader(input))
			}
			return bytes.NewReader(input)
		}
		var toServer, toClient, declined bytes.Buffer
		up, down := newStream(from(requests), &toServer), newStream(from(replies), &toClient)
		_, _ = s.forwardRequests(up, &declined), s.forwardReplies(down)
		s.end()
		if _, _ = up.out.Flush(), down.out.Flush(); orders > 1 {
			return
		}
		wantPassed(t, requests[8*declined.Len():], toServer.Bytes(), 0)
		if !changedOnPurpose.Match(replies) {
			wantPassed(t, replies, toClient.Bytes(), 1)
		}
	})
}

// wantPassed requires that nothing was changed, and that every whole message came out.
func wantPassed(t *testing.T, in, out []byte, kindBytes int) {
	whole := 0
	for ; len(in)-whole >= kindBytes+4; kindBytes = 1 {
		at := in[whole+kindBytes:]
		length := int(at[0])<<24 | int(at[1])<<16 | int(at[2])<<8 | int(at[3])
		if length < 4 || length > len(at) {
			break
		}
		whole += kindBytes + length
	}
	if !bytes.HasPrefix(in, out) || len(out) < whole {
		t.Fatalf("%q became %q", in, out)
	}
}

func FuzzStatement(f *testing.F) {
	f.Add("savepoint a; fetch 1 from c; /* c */ select -1, $a$ b $a$, true -- d", `it's \ $$ */`, uint8(9))
	f.Add("", "\\'\r\n", uint8(0))
	f.Fuzz(func(t *testing.T, query, value string, cut uint8) {
		if st := (reader{}).read(query, cut > 128); !utf8.ValidString(st.text) {
			t.Fatalf("%q became %q", query, st.text)
		}
		value = "Z" + value + "Z"
		escaped := strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(value)
		for _, literal := range []string{
			"'" + strings.ReplaceAll(value, "'", "''") + "'",
			"E'" + escaped + "'",
			"e''\n'" + escaped + "'",
			"$€$" + strings.ReplaceAll(value, "€", "") + "$€$",
			"/*" + strings.ReplaceAll(value, "*", "") + "*/",
			"-- Z\r'" + strings.ReplaceAll(value, "'", "''") + "'",
		} {
			query := "update t set a = " + literal + " where b = " + literal
			if text := (reader{}).read(query[:max(0, len(query)-int(cut))], false).text; strings.Contains(text, "Z") {
				t.Fatalf("%q became %q", query, text)
			}
		}
	})
}
