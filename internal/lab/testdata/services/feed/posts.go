package main

import (
	"context"
	"io"
	"net/http"
	"os"
)

// publish replays its 200 to a repeat. It goes on if the client leaves.
func (s *server) publish(w http.ResponseWriter, r *http.Request) {
	ctx := context.WithoutCancel(r.Context())
	body, _ := io.ReadAll(r.Body)
	if bug == "announce-first" {
		call(ctx, http.MethodPost, "/announce")
	}
	tag, err := s.pool.Exec(ctx, `insert into app."Posts" values ($1, $2) on conflict do nothing`, r.PathValue("slug"), string(body))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	if bug == "announce-every-time" || bug != "announce-first" && tag.RowsAffected() == 1 {
		call(ctx, http.MethodPost, "/announce")
	}
	var stored string
	if err := s.pool.QueryRow(ctx, `select body from app."Posts" where slug = $1`, r.PathValue("slug")).Scan(&stored); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	} else if stored != string(body) {
		http.Error(w, "that slug holds another post", http.StatusUnprocessableEntity)
	}
}

func send(ctx context.Context, method, path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, os.Getenv("HUB_URL")+path, nil)
	if err != nil {
		return nil, err
	}
	return http.DefaultClient.Do(request)
}

// call leaves a keep-alive connection in the client's pool.
func call(ctx context.Context, method, path string) {
	if reply, err := send(ctx, method, path); err == nil {
		io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
	}
}
