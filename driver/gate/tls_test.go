package gate_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/internal/postgres"
	"github.com/diaglab/diaglab/internal/proc/proctest"
)

// tlsServer starts one that offers TLS and asks for SCRAM. The role "secure" must use TLS, and "plain" must not.
func tlsServer(t *testing.T) (host, certificate string) {
	server := must(postgres.Open(t.Context(), ""))
	t.Cleanup(func() { server.Close() })
	space := must(server.NewDatabase(t.Context())) // This also unpacks template0.
	admin := connect(t, space.URL)
	web := httptest.NewTLSServer(nil) // It has a certificate for 127.0.0.1.
	web.Close()
	public := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})
	private := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey))})
	var data string
	check(t, admin.QueryRow(t.Context(), "show data_directory").Scan(&data))
	// The server makes the key's file, since it must own it.
	run(t, admin, "copy (select) to program 'touch server.key && chmod 600 server.key && cat'")
	check(t, os.WriteFile(filepath.Join(data, "server.key"), private, 0o600))
	check(t, os.WriteFile(filepath.Join(data, "server.crt"), public, 0o644))
	check(t, os.WriteFile(filepath.Join(data, "pg_hba.conf"),
		[]byte("hostssl all secure 127.0.0.1/32 scram-sha-256\nhostnossl all plain 127.0.0.1/32 scram-sha-256\n"), 0o600))
	run(t, admin, "set password_encryption = 'scram-sha-256'; create user secure superuser password 'pw'; create user plain superuser password 'pw'")
	run(t, admin, "alter system set ssl = on")
	run(t, admin, "select pg_reload_conf()")
	host = must(url.Parse(space.URL)).Host
	proctest.Eventually(t, "the server takes TLS", func() bool {
		conn, err := pgx.Connect(t.Context(), "postgres://secure:pw@"+host+"/postgres?sslmode=require")
		return err == nil && conn.Close(t.Context()) == nil
	})
	return host, filepath.Join(data, "server.crt")
}

func TestSCRAMAndTLS(t *testing.T) {
	host, certificate := tlsServer(t)
	given := func(t *testing.T, user, options string) site {
		server, err := postgres.Open(t.Context(), "postgres://"+user+":pw@"+host+"/postgres?"+options)
		check(t, err)
		t.Cleanup(func() { server.Close() })
		return siteOn(t, server)
	}
	for name, c := range map[string]struct{ user, options string }{
		"no TLS":            {"plain", "sslmode=disable"},
		"prefer, in vain":   {"plain", "sslmode=prefer"},
		"allow, and needed": {"secure", "sslmode=allow"},
		"verified":          {"secure", "sslmode=verify-full&channel_binding=require&sslrootcert=" + certificate},
	} {
		t.Run(name, func(t *testing.T) {
			s := given(t, c.user, c.options)
			var encrypted bool
			check(t, connect(t, s.gated).QueryRow(t.Context(), "select ssl from pg_stat_ssl where pid = pg_backend_pid()").Scan(&encrypted))
			same(t, "TLS", fmt.Sprint(encrypted), fmt.Sprint(c.user == "secure"))
			if _, err := pgx.Connect(t.Context(), strings.Replace(s.gated, ":pw@", ":wrong@", 1)); !strings.Contains(fmt.Sprint(err), "28P01") {
				t.Errorf("a wrong password got %v", err)
			}
		})
	}
	// libpq is strict about an offer of channel binding, and the tour has a cancel request.
	for _, name := range []string{"pgx", "psycopg"} {
		t.Run(name, func(t *testing.T) {
			d, s := drivers[name](t), given(t, "secure", "sslmode=require")
			direct := d("tour", s.direct)
			s.restart(t, nil)
			same(t, "through a gate that declines TLS", d("tour", strings.Replace(s.gated, "sslmode=disable", "sslmode=prefer", 1)), direct)
		})
	}
}
