package main

import (
	"encoding/json"
	"log"
	"net/http"
)

// order carries a key that the client chooses, and sends again when it retries.
type order struct {
	Key string `json:"key"`
	Qty int    `json:"qty"`
}

func (s *shop) placeOrder(w http.ResponseWriter, r *http.Request) {
	var o order
	if err := json.NewDecoder(r.Body).Decode(&o); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_, err := s.db.Exec(r.Context(), `insert into orders (key, qty) values ($1, $2)`, o.Key, o.Qty)
	if err != nil {
		log.Print(err)
		http.Error(w, "try again", http.StatusInternalServerError)
		return
	}
	w.WriteHeader(http.StatusCreated)
}
