package config

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strconv"

	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/service"
)

const (
	settingsFile  = "settings.json"
	limitVariable = "PAGE_LIMIT"
	tokenVariable = "API_TOKEN"

	defaultLimit, maxLimit = 5, 1000
)

type settings struct {
	Limit       int
	Token       string
	DatabaseURL string
}

// layers are the limits given in each place; 0 stands for none.
type layers struct {
	file, environment, flag int
}

// parts are what a fault replaces.
type parts struct {
	merge    func(layers) int
	announce func(*slog.Logger, settings)
}

// pager serves pages of items.
type pager struct {
	*service.Service
	parts
}

func twin(code any, p parts) fault.Twin {
	return fault.NewTwin(code, func(s *service.Service) *pager { return &pager{s, p} }, (*pager).open)
}

func (s *pager) open() error {
	given, err := readLayers(filepath.Join(os.TempDir(), settingsFile), s.Args)
	if err != nil {
		return err
	}
	in := settings{Limit: s.merge(given), Token: os.Getenv(tokenVariable), DatabaseURL: os.Getenv("DATABASE_URL")}
	s.announce(s.Log, in)
	return s.serve(in)
}

// readLayers refuses an empty or out-of-range limit wherever it stands, naming the place.
func readLayers(path string, args []string) (given layers, err error) {
	text, err := os.ReadFile(path)
	switch {
	case err == nil:
		var file struct{ Limit json.RawMessage }
		if err := json.Unmarshal(text, &file); err != nil {
			return given, fmt.Errorf("%s: %w", settingsFile, err)
		}
		if file.Limit != nil {
			if err := parseLimit(&given.file, string(file.Limit)); err != nil {
				return given, fmt.Errorf("%s: %w", settingsFile, err)
			}
		}
	case !errors.Is(err, fs.ErrNotExist):
		return given, err
	}
	if value, set := os.LookupEnv(limitVariable); set {
		if err := parseLimit(&given.environment, value); err != nil {
			return given, fmt.Errorf("%s: %w", limitVariable, err)
		}
	}
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.Func("limit", "the most items in one reply", func(value string) error { return parseLimit(&given.flag, value) })
	err = flags.Parse(args)
	return given, err
}

func parseLimit(limit *int, value string) (err error) {
	if *limit, err = strconv.Atoi(value); err != nil || *limit < 1 || *limit > maxLimit {
		return fmt.Errorf("the limit must be from 1 to %d, not %q", maxLimit, value)
	}
	return nil
}

func (s *pager) serve(in settings) error {
	pool, err := s.Pool(1, 0)
	if err != nil {
		return err
	}
	s.OnStop("drain", s.Drain)
	s.Handle(http.MethodGet, s.Health, service.OK)
	s.Handle(http.MethodGet, s.Items, func(w http.ResponseWriter, r *http.Request) {
		count, err := strconv.Atoi(r.URL.Query().Get("count"))
		if err != nil || count > in.Limit {
			service.Reply(w, service.Status{Code: http.StatusBadRequest, Reason: "too many items"})
			return
		}
		_, err = pool.Exec(r.Context(), "select generate_series(1, $1::int)", count)
		service.Reply(w, err)
	})
	return nil
}
