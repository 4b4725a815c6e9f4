package postgres

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

// install writes a script for each of the server's programs; $PROGRAM in it is that program's name.
func install(t *testing.T, dir, script string) string {
	t.Helper()
	check(t, os.MkdirAll(dir, 0o755))
	for _, program := range []string{"postgres", "initdb"} {
		check(t, os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n"+strings.ReplaceAll(script, "$PROGRAM", program)), 0o755))
	}
	return dir
}

// bareMachine has no PostgreSQL, and nothing cached.
func bareMachine(t *testing.T) setup {
	t.Helper()
	ownCache(t)
	t.Setenv("PATH", "")
	s := offline()
	s.places = nil
	return s
}

func TestPathWinsAndThenTheNewest(t *testing.T) {
	root, setup := t.TempDir(), bareMachine(t)
	setup.places = []string{filepath.Join(root, "*", "bin")}
	install(t, filepath.Join(root, "9.6", "bin"), "")
	newest := install(t, filepath.Join(root, "postgresql@17", "bin"), "")
	onPath := install(t, filepath.Join(root, "14", "bin"), "")
	clientOnly := install(t, filepath.Join(root, "18", "bin"), "")
	check(t, os.Remove(filepath.Join(clientOnly, "postgres")))
	for path, want := range map[string]string{clientOnly: newest, clientOnly + ":" + onPath: onPath} {
		t.Setenv("PATH", path)
		if got, err := findBinaries(t.Context(), setup, account{}, ""); err != nil || got.dir != want {
			t.Errorf("with PATH=%s: found %s, %v; want %s", path, got.dir, err, want)
		}
	}
}

func TestNoBinariesAndNoDownload(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"HTTP 404":         http.NotFound,
		"SHA-256 mismatch": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "a captive portal") },
		"unexpected EOF":   func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "100") },
	} {
		t.Run(want, func(t *testing.T) {
			mirror := httptest.NewServer(handler)
			defer mirror.Close()
			setup, temp := bareMachine(t), ownTemp(t)
			setup.provider = func(dir string) embedded.BinaryProvider {
				return embedded.DownloadProvider{CacheDir: dir, BaseURL: mirror.URL, Client: mirror.Client()}
			}
			_, err := open(t.Context(), "", setup)
			wantError(t, err, "not installed", want, "apt install postgresql", "--database-url")
			if left := list(t, temp); len(left) > 0 {
				t.Errorf("left: %v", left)
			}
		})
	}
}

func TestDownloadInAClosedCacheIsUsedAndReleased(t *testing.T) {
	installed := mustOpen(t, "").cluster.binaries.dir
	setup, released := bareMachine(t), 0
	setup.provider = func(dir string) embedded.BinaryProvider {
		install(t, filepath.Join(dir, "bin"), fmt.Sprintf(`exec '%s/$PROGRAM' "$@"`, installed))
		return embedded.ProviderFunc(func(context.Context, embedded.BinaryRequest) (*embedded.Installation, error) {
			return &embedded.Installation{Dir: dir, Release: func() error { released++; return nil }}, nil
		})
	}
	s := mustOpenWith(t, "", setup)
	mustMake(t, s.NewSchema)
	check(t, s.Close())
	if released != 1 {
		t.Errorf("released %d times", released)
	}
}

func TestBrokenInstallationIsQuoted(t *testing.T) {
	setup := bareMachine(t)
	t.Setenv("PATH", install(t, openDir(t, "broken"), "echo libicu is missing; echo sorry; exit 127"))
	_, err := open(t.Context(), "", setup)
	wantError(t, err, "initdb: exit status 127", "libicu is missing")
}

func TestDownloadThatCannotRunSaysWhatToInstall(t *testing.T) {
	for name, script := range map[string]string{
		"old glibc": "#!/bin/sh\necho \"libc.so.6: version 'GLIBC_2.36' not found\"; exit 1",
		"no loader": "#!/lib/absent-ld.so\n",
	} {
		t.Run(name, func(t *testing.T) {
			setup := bareMachine(t)
			setup.provider = func(dir string) embedded.BinaryProvider {
				for _, program := range list(t, install(t, filepath.Join(dir, "bin"), "")) {
					check(t, os.WriteFile(program, []byte(script), 0o755))
				}
				return embedded.ProviderFunc(func(context.Context, embedded.BinaryRequest) (*embedded.Installation, error) {
					return &embedded.Installation{Dir: dir}, nil
				})
			}
			_, err := open(t.Context(), "", setup)
			wantError(t, err, "glibc 2.36", "apt install postgresql", "--database-url")
		})
	}
}
