package postgres

import (
	"context"
	"testing"
	"time"
)

func BenchmarkOpenNewSchemaClose(b *testing.B) {
	mustOpen(b, "").Close() // builds the template
	var opening, closing time.Duration
	for b.Loop() {
		start := time.Now()
		s := mustOpen(b, "")
		mustMake(b, s.NewSchema)
		usable := time.Now()
		check(b, s.Close())
		opening += usable.Sub(start)
		closing += time.Since(usable)
	}
	b.ReportMetric(opening.Seconds()*1000/float64(b.N), "ms/open")
	b.ReportMetric(closing.Seconds()*1000/float64(b.N), "ms/close")
}

// BenchmarkSpace makes a space, connects, fills a table and drops the space.
func BenchmarkSpace(b *testing.B) {
	s := mustOpen(b, "")
	for kind, newSpace := range kinds(s) {
		b.Run(kind, func(b *testing.B) {
			for b.Loop() {
				space := mustMake(b, newSpace)
				conn := mustConnect(b, space)
				mustExec(b, conn, "create table orders (key text primary key); insert into orders values ('a')")
				check(b, conn.Close(context.Background()))
				check(b, space.Drop(b.Context()))
			}
		})
	}
}
