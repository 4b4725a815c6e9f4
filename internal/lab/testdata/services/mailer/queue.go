package main

import (
	"context"
	"log"
	"net/http"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

type mail struct{ id, to string }

type queue struct {
	jobs           chan mail
	pending        sync.WaitGroup
	cancel, finish context.CancelFunc
}

func newQueue(pool *pgxpool.Pool) *queue {
	q := &queue{jobs: make(chan mail, 64)}
	var work, intake context.Context
	work, q.cancel = context.WithCancel(context.Background())
	intake, q.finish = context.WithCancel(context.Background())
	for range 200 {
		go func() {
			for intake.Err() == nil {
				select {
				case m := <-q.jobs:
					deliver(work, pool, m)
					q.pending.Done()
				case <-intake.Done():
				}
			}
		}()
	}
	return q
}

func (q *queue) submit(w http.ResponseWriter, r *http.Request) {
	q.pending.Add(1)
	q.jobs <- mail{r.FormValue("id"), r.FormValue("to")}
	w.WriteHeader(http.StatusAccepted)
}

func deliver(ctx context.Context, pool *pgxpool.Pool, m mail) {
	time.Sleep(100 * time.Millisecond) // Rendering.
	query := `insert into outbox (id, recipient) values ($1, $2) on conflict do nothing`
	if bug == "no-dedup" {
		query = `insert into outbox (id, recipient, attempt) values ($1, $2, gen_random_uuid()::text)`
	}
	err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, query, m.id, m.to)
		return err
	})
	if err != nil {
		log.Print(err)
	}
}
