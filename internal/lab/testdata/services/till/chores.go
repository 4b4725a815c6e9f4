package main

import (
	"context"
	"net/http"
	"os"
	"strings"
)

// recount looks at some tables that nothing writes, and saves the stock as it has read it.
func recount(ctx context.Context, _ *http.Request) error {
	var qty int
	for _, query := range []string{"select count(*) from outbox", "select count(*) from running", "select count(*) from payments", "select qty from stock where sku = 1"} {
		if err := db.QueryRow(ctx, query).Scan(&qty); err != nil {
			return err
		}
	}
	_, err := db.Exec(ctx, "update stock set qty = $1 where sku = 1", qty)
	return err
}

// announce stores two entries unless they are there, and names in one call those that were new, or else both.
func announce(ctx context.Context, _ *http.Request) error {
	var names []string
	entries := []string{"1", "2"}
	for _, id := range entries {
		tag, err := db.Exec(ctx, "insert into archive values ($1::text::int, '') on conflict do nothing", id)
		if err != nil {
			return err
		}
		if tag.RowsAffected() > 0 {
			names = append(names, id)
		}
	}
	if names == nil {
		return nil
	}
	if has("whole-batch") {
		names = entries
	}
	resp, err := http.Post(os.Getenv("UPSTREAM_URL")+"/hook", "text/csv", strings.NewReader(strings.Join(names, ","))) //nolint:noctx // only a race calls it
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// journal makes its table on first use, and writes two lines with no transaction.
func journal(ctx context.Context, _ *http.Request) error {
	for _, statement := range []string{"create table if not exists journal (side text)", "insert into journal values ('debit')", "insert into journal (side) values ('credit')"} {
		if _, err := db.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// discard marks a row that it has found unmarked. If that stands for using it up, only one request may succeed.
func discard(ctx context.Context, _ *http.Request) error {
	var marked bool
	if err := db.QueryRow(ctx, "select deleted_at is not null from reviews where id = 1").Scan(&marked); err != nil {
		return err
	}
	switch {
	case marked && has("single-use"):
		return status(http.StatusConflict)
	case marked:
		return status(http.StatusNotFound)
	}
	if has("pays-out") {
		return exec(ctx, "with paid as (insert into outbox default values) update reviews set deleted_at = now() where id = 1")
	}
	return exec(ctx, "update reviews set deleted_at = now() where id = 1")
}

// changePassword ends the session in which it is asked.
func changePassword(ctx context.Context, _ *http.Request) error {
	if err := db.QueryRow(ctx, "select from web_sessions").Scan(); err != nil {
		return status(http.StatusBadRequest)
	}
	return exec(ctx, "with ended as (delete from web_sessions) update accounts set balance = 0 where id = 1")
}
