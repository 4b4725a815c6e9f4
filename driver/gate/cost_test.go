package gate_test

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
)

const megabyte = 1 << 20

func memory() (stats runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}

// All that is allocated is counted, the client's share too, so no peak can go unseen.
func TestAHundredMegabytesStreamThrough(t *testing.T) {
	const rows, size = 12800, 100 * megabyte
	s := newSite(t)
	run(t, s.admin, "create unlogged table big (line text)")
	ctx, conn := t.Context(), connect(t, s.gated).PgConn()
	line := strings.Repeat("x", size/rows-1) + "\n"
	data := strings.Repeat(line, rows)
	parameter := must((&pgproto3.Bind{Parameters: [][]byte{[]byte(data)}}).Encode(nil))
	for _, c := range []struct {
		name string
		move func() (bytes int)
	}{
		{"COPY in", func() int {
			return int(must(conn.CopyFrom(ctx, strings.NewReader(data), "copy big from stdin")).RowsAffected()) * len(line)
		}},
		{"COPY out", func() int {
			return int(must(conn.CopyTo(ctx, io.Discard, "copy big to stdout")).RowsAffected()) * len(line)
		}},
		{"a result", func() int { return resultBytes(conn.Conn(), "select line || '.' from big") }},
		{"one value", func() int { return resultBytes(conn.Conn(), fmt.Sprintf("select repeat('xxxx', %d)", size/4)) }},
		{"one parameter", func() (bytes int) {
			must(conn.Prepare(ctx, "", "select octet_length($1::text)", nil))
			must(conn.Conn().Write(parameter))
			conn.Frontend().Send(&pgproto3.Execute{})
			conn.Frontend().Send(&pgproto3.Flush{})
			check(t, conn.Frontend().Flush())
			must(conn.ReceiveMessage(ctx))
			must(fmt.Sscan(string(must(conn.ReceiveMessage(ctx)).(*pgproto3.DataRow).Values[0]), &bytes))
			return bytes
		}},
	} {
		before := memory().TotalAlloc
		moved := c.move()
		allocated := memory().TotalAlloc - before
		if t.Logf("%s: %d KB allocated", c.name, allocated>>10); moved != size || allocated > 10*megabyte {
			t.Errorf("%s: %d bytes moved, and %d allocated", c.name, moved, allocated)
		}
	}
}

// resultBytes runs a query of one column. It does without pgx, which would hold each row.
func resultBytes(conn net.Conn, query string) (bytes int) {
	const rowHeader = 10
	must(conn.Write(must((&pgproto3.Query{String: query}).Encode(nil))))
	replies := bufio.NewReader(conn)
	for kind := byte(0); kind != 'Z'; {
		kind = must(replies.ReadByte())
		length := must(replies.Discard(int(binary.BigEndian.Uint32(must(replies.Peek(4))))))
		if kind == 'D' {
			bytes += length - rowHeader
		}
	}
	return bytes
}

func TestALongSessionDoesNotGrow(t *testing.T) {
	s := newSite(t).watched(t)
	ctx, conn := t.Context(), connect(t, s.gated)
	run(t, conn, "begin")
	var heap [3]int
	for round := range heap {
		for block := range 12 {
			pipeline := conn.PgConn().StartPipeline(ctx)
			for i := range 500 {
				name := fmt.Sprint("n", round, "_", block, "_", i)
				pipeline.SendPrepare(name, fmt.Sprintf("insert into notes as %s values (%d)", name, round*1e6+block*1e3+i), nil)
				pipeline.SendQueryPrepared(name, nil, nil, nil)
				pipeline.SendQueryParams("deallocate "+name, nil, nil, nil, nil)
			}
			check(t, pipeline.Sync())
			check(t, pipeline.Close())
		}
		heap[round] = int(memory().HeapAlloc)
	}
	if grown := heap[2] - heap[0]; grown > megabyte/2 {
		t.Errorf("12,000 statements left %d KB", grown>>10)
	}
}

func BenchmarkStatement(b *testing.B) {
	s := newSite(b)
	const query = `select items.id, items.name, notes.id from items left join notes on notes.id = items.id
		where items.id = $1 and items.name <> $2 and (notes.id is null or notes.id > 0) order by items.name, items.id limit 21`
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeSimpleProtocol} {
		for _, way := range [][2]string{{"direct", s.direct}, {"gate", s.gated}} {
			b.Run(fmt.Sprint(mode, "/", way[0]), func(b *testing.B) {
				conn := connect(b, way[1])
				for i := 0; b.Loop(); i++ {
					must(conn.Exec(b.Context(), query, mode, i, "name"))
				}
			})
		}
	}
}
