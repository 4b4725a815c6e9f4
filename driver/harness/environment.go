package harness

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/internal/postgres"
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

// placeholders gives one process its own ports and temporary folder, in which it writes the templates.
func (h *Harness) placeholders(tmp string) placeholders {
	p := placeholders{
		"PORT": h.freePort(), "ADMIN_PORT": h.freePort(),
		"TMPDIR": tmp, "UPSTREAM_URL": h.Stub.URL,
	}
	if h.DB != nil && h.DB.space != nil {
		s := h.DB.space
		maps.Copy(p, placeholders{
			"DATABASE_URL": s.URL, "DB_HOST": s.Host, "DB_PORT": s.Port, "DB_USER": s.User, "DB_PASSWORD": s.Password, "DB_NAME": s.Database,
		})
	}
	for _, name := range h.Target.Ports() {
		if p[name] = h.sharedPorts[name]; p[name] == "" {
			p[name] = h.freePort()
		}
	}
	for _, v := range h.Target.Vars {
		if v.Command == nil {
			p[v.Name] = v.Value
		}
	}
	for name, text := range h.Target.Templates {
		h.Fail(os.WriteFile(filepath.Join(tmp, name), []byte(p.expand(text)), 0o600))
	}
	return p
}

// inherited is diaglab's environment less the variables that may name someone's real database.
func inherited() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return NamesDatabase(name)
	})
}

// NamesDatabase reports whether a variable is one of those.
func NamesDatabase(name string) bool {
	return postgres.NamesDatabase(name) || name == "DIAGLAB_DATABASE_URL"
}

// environment lists later entries after those that they override.
func (h *Harness) environment(p placeholders) []string {
	env := inherited()
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		env = append(env, name+"="+strings.TrimPrefix(os.Getenv(name)+",127.0.0.1,localhost", ","))
	}
	for _, name := range []string{"PORT", "ADMIN_PORT", "TMPDIR", "UPSTREAM_URL", "DATABASE_URL"} {
		if value, ok := p[name]; ok {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range h.Target.Env {
		env = append(env, name+"="+p.expand(value))
	}
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(h.Target.Unset, name)
	})
}

// helper is a command of the target's, with its placeholders filled in.
func (h *Harness) helper(purpose string, command []string, p placeholders, bound time.Duration) helper {
	return helper{name: fmt.Sprintf("%s command %q", purpose, strings.Join(command, " ")), args: p.expandAll(command), env: h.environment(p), bound: bound}
}
