package main

import (
	"context"
	"log"
	"net/http"
)

// takeBack notes a returned widget, and the refund that its customer is owed.
func (s *shop) takeBack(ctx context.Context) error {
	var id int64
	if err := s.db.QueryRow(ctx, `insert into returns (sku) values ('widget') returning id`).Scan(&id); err != nil {
		return err
	}
	_, err := s.db.Exec(ctx, `insert into refunds (return_id, cents) values ($1, 999)`, id)
	return err
}

// restock adds a delivery of ten widgets.
func (s *shop) restock(ctx context.Context) error {
	var qty int
	if err := s.db.QueryRow(ctx, `select qty from stock where sku = 'widget'`).Scan(&qty); err != nil {
		return err
	}
	_, err := s.db.Exec(ctx, `update stock set qty = $1 where sku = 'widget'`, qty+10)
	return err
}

func answering(do func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := do(r.Context()); err != nil {
			log.Print(err)
			http.Error(w, "try again", http.StatusInternalServerError)
		}
	}
}
