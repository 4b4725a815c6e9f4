package main

import (
	"context"
	"database/sql"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
)

const poolSize = 3

// poolConfig points at a listener that speaks just enough of the protocol to
// fill a pool: only the client's stacks matter here.
func poolConfig() *pgxpool.Config {
	l := listen()
	go func() {
		for {
			go backend(must(l.Accept()))
		}
	}()
	config := must(pgxpool.ParseConfig("postgres://test@" + l.Addr().String() + "/test?sslmode=disable"))
	config.MaxConns = poolSize
	return config
}

var sessions sync.Map

func backend(conn net.Conn) {
	sessions.Store(conn, true)
	b := pgproto3.NewBackend(conn, conn)
	must(b.ReceiveStartupMessage())
	b.Send(&pgproto3.AuthenticationOk{})
	b.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
	b.Flush()
	// It answers a begin and nothing more, and leaves no goroutine behind.
	for {
		query, _ := must(b.Receive()).(*pgproto3.Query)
		if query == nil || !strings.HasPrefix(query.String, "begin") && !strings.HasPrefix(query.String, "--") {
			return
		}
		b.Send(&pgproto3.CommandComplete{CommandTag: []byte("BEGIN")})
		b.Send(&pgproto3.ReadyForQuery{TxStatus: 'T'})
		if b.Flush(); query.String[0] == 'b' {
			return
		}
	}
}

func openSQL() *sql.DB {
	db := stdlib.OpenDB(*poolConfig().ConnConfig)
	db.SetMaxOpenConns(poolSize)
	return db
}

func nest(begin, query func(), waiting string) {
	proceed := make(chan int)
	address := serve(func(http.ResponseWriter, *http.Request) {
		begin()
		gate(proceed)
		query()
	})
	request(address, "/", poolSize)
	await("main.gate(", poolSize)
	close(proceed)
	request(address, "/", 20)
	await(waiting, poolSize+20)
}

func gate(proceed chan int) { <-proceed }

func lookUpPrice(db *sql.DB) { db.Exec("select 1") }

func nestedSQL() {
	db := openSQL()
	nest(func() { must(db.Begin()) }, func() { lookUpPrice(db) }, "sql.(*DB).conn(")
}

func lookUpStock(pool *pgxpool.Pool) { pool.Exec(context.Background(), "select 1") }

func nestedPgx() {
	pool := must(pgxpool.NewWithConfig(context.Background(), poolConfig()))
	nest(func() { must(pool.Begin(context.Background())) }, func() { lookUpStock(pool) }, "(*Weighted).Acquire(")
}

func noRollback() {
	db := openSQL()
	address := serve(func(http.ResponseWriter, *http.Request) { must(db.Begin()) })
	request(address, "/", poolSize)
	await("bufio.(*Reader).Peek", 20+poolSize)
	request(address, "/", 5)
	await("sql.(*DB).conn(", 5)
}

func busyPool() {
	db := openSQL()
	request(serve(func(http.ResponseWriter, *http.Request) { lookUpPrice(db) }), "/", poolSize+2)
	await("stdlib.(*Conn).ExecContext", poolSize)
	await("sql.(*DB).conn(", 2)
}

// unwatchedRows takes all but one connection in a way that, like rows without a context to cancel, leaves no goroutine.
func unwatchedRows() {
	db := openSQL()
	for range poolSize - 1 {
		sessions.Store(must(db.Conn(context.Background())), true)
	}
	request(serve(func(http.ResponseWriter, *http.Request) {
		must(db.Begin())
		lookUpPrice(db)
	}), "/", 1)
	await("sql.(*DB).conn(", 1)
}
