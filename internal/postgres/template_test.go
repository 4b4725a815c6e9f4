package postgres

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestTemplateIsSharedAndRepaired(t *testing.T) {
	cache := ownCache(t)
	var firstRuns errgroup.Group
	for range 2 {
		firstRuns.Go(func() error {
			s, err := open(t.Context(), "", offline())
			if err != nil {
				return err
			}
			defer s.Close()
			_, err = s.NewDatabase(t.Context())
			return err
		})
	}
	check(t, firstRuns.Wait())
	if len(list(t, cache)) != 1 {
		t.Fatalf("the cache holds %v", list(t, cache))
	}
	path := list(t, cache)[0]
	sound, err := os.ReadFile(path)
	check(t, err)

	flipped := func(at int) []byte {
		damaged := slices.Clone(sound)
		damaged[at] ^= 1
		return damaged
	}
	for name, content := range map[string][]byte{
		"sound":              sound,
		"truncated":          sound[:len(sound)/2],
		"a bit of a table":   flipped(bytes.LastIndex(sound, []byte("pg_stat_activity"))),
		"a bit of a name":    flipped(bytes.LastIndex(sound, []byte(databasePart))),
		"a bit of the login": flipped(bytes.Index(sound, []byte(passwordEntry)) + len(passwordEntry)),
	} {
		t.Run(name, func(t *testing.T) {
			check(t, os.WriteFile(path, content, 0o600))
			mustConnect(t, mustMake(t, mustOpen(t, "").NewDatabase))
			after, err := os.ReadFile(path)
			check(t, err)
			if rebuilt := !bytes.Equal(after, content); rebuilt != (name != "sound") {
				t.Errorf("rebuilt = %v", rebuilt)
			}
		})
	}
}
