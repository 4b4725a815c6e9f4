package rig

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/internal/proc"
)

const (
	// tailLines is how much of a command's output an error message shows.
	tailLines    = 12
	setupTimeout = 10 * time.Minute
)

// placeholders are the values of ${NAME}.
type placeholders map[string]string

func (p placeholders) expand(s string) string {
	return target.Expand(s, func(name string) (string, bool) {
		value, ok := p[name]
		return value, ok
	})
}

func (p placeholders) expandAll(args []string) []string {
	expanded := make([]string, len(args))
	for i, arg := range args {
		expanded[i] = p.expand(arg)
	}
	return expanded
}

// placeholders gives one process its own ports and temporary folder.
func (r *Rig) placeholders(tmp string) placeholders {
	p := placeholders{
		"PORT": fmt.Sprint(freePort(r.ctx)), "ADMIN_PORT": fmt.Sprint(freePort(r.ctx)),
		"TMPDIR": tmp, "UPSTREAM_URL": r.Stub.URL,
	}
	if r.DB != nil && r.DB.space != nil {
		s := r.DB.space
		maps.Copy(p, placeholders{
			"DATABASE_URL": s.URL, "DB_HOST": s.Host, "DB_PORT": s.Port, "DB_USER": s.User, "DB_PASSWORD": s.Password, "DB_NAME": s.Database,
		})
	}
	for _, v := range r.Target.Vars {
		if v.Command == nil {
			p[v.Name] = v.Value
		}
	}
	return p
}

// Inherited is diaglab's environment less the variables that may name someone's real database.
func Inherited() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return NamesDatabase(name)
	})
}

// NamesDatabase reports whether a variable is one of those.
func NamesDatabase(name string) bool {
	return strings.HasPrefix(name, "PG") || name == "DATABASE_URL" || name == "DIAGLAB_DATABASE_URL"
}

// environment lists later entries after those that they override.
func (r *Rig) environment(p placeholders) []string {
	env := Inherited()
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		env = append(env, name+"="+strings.TrimPrefix(os.Getenv(name)+",127.0.0.1,localhost", ","))
	}
	for _, name := range []string{"PORT", "ADMIN_PORT", "TMPDIR", "UPSTREAM_URL", "DATABASE_URL"} {
		if value, ok := p[name]; ok {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range r.Target.Env {
		env = append(env, name+"="+p.expand(value))
	}
	return env
}

// run runs a helper command to its end and returns its standard output, which
// an error quotes only if it may be shown.
func (r *Rig) run(purpose string, command []string, p placeholders, bound time.Duration, showable bool) (string, error) {
	ctx, cancel := context.WithTimeoutCause(r.ctx, bound, fmt.Errorf("it did not end within %s", bound))
	defer cancel()
	dir, err := os.MkdirTemp(r.scratch.Path, "command")
	if err != nil {
		return "", err
	}
	stdout, stderr := filepath.Join(dir, "stdout"), filepath.Join(dir, "stderr")
	// The shell only parts the two outputs; the command and its arguments never pass through it as code.
	args := append([]string{"/bin/sh", "-c", `exec "$@" >"$0"`, stdout}, p.expandAll(command)...)
	err = proc.Run(ctx, proc.Command{Args: args, Dir: r.Target.Dir, Env: r.environment(p), Output: stderr})
	if err != nil {
		shown := []string{stderr}
		if showable {
			shown = []string{stdout, stderr}
		}
		return "", fmt.Errorf("%s command %q failed: %s%s", purpose, strings.Join(command, " "),
			strings.TrimPrefix(err.Error(), "/bin/sh: "), r.outputEnd(shown...))
	}
	out, err := os.ReadFile(stdout)
	return strings.TrimSpace(string(out)), err
}

// outputEnd is the last lines of some output files, masked, to end an error message.
func (r *Rig) outputEnd(paths ...string) string {
	var tail string
	for _, path := range paths {
		tail = strings.TrimSpace(tail + "\n" + proc.Tail(path, tailLines))
	}
	if tail == "" {
		return "; there is no output to show"
	}
	return "; its output ends:\n    " + strings.ReplaceAll(r.redactor.Text(tail), "\n", "\n    ")
}

// hideSettings keeps the target's own values and this run's paths out of the bundle.
func (r *Rig) hideSettings() {
	t := r.Target
	r.redactor.Hide(r.scratch.Path, "$SCRATCH")
	if len(t.Dir) > 1 {
		r.redactor.Hide(t.Dir, ".")
	}
	for i, key := range r.keys {
		r.redactor.Hide(key, fmt.Sprintf("key-%d", i+1))
	}
	for _, v := range t.Vars {
		r.redactor.Secret(v.Name, v.Value)
	}
	for _, settings := range append(t.AllHeaders(), t.Env) {
		for name, value := range settings {
			r.redactor.HideSetting(name, value)
		}
	}
}
