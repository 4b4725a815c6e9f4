package postgres

import (
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/diaglab/diaglab/internal/proc/proctest"
)

const rolePassword = "s3cret p@ss/+"

// sharedServer starts a server and returns the URL of "app", a role that is no superuser and owns
// the databases "app" and "elsewhere". The role "other" may also create in "app".
func sharedServer(t *testing.T, privileges string) string {
	t.Helper()
	host := mustOpen(t, "")
	check(t, host.cluster.unpackTemplateDatabases())
	admin := dial(t, host.address.String())
	for _, sql := range []string{
		"create role app login password '" + verifier(rolePassword) + "' " + privileges,
		"create role other login createdb password '" + verifier(rolePassword) + "'",
		"create database app owner app",
		"create database elsewhere owner app",
		"grant create on database app to other",
	} {
		mustExec(t, admin, sql)
	}
	return withUser(t, host.address.inDatabase("app").String(), "app", rolePassword)
}

func withUser(t *testing.T, rawURL, user, password string) string {
	t.Helper()
	u, err := url.Parse(rawURL)
	check(t, err)
	u.User = url.UserPassword(user, password)
	return u.String()
}

func TestGivenServerKeepsAllButADeadRunsObjects(t *testing.T) {
	url := sharedServer(t, "createdb")
	user := dial(t, url)
	mustExec(t, user, "create table orders (key text); insert into orders values ('precious')")
	// The name of ours without the marker, and the marker without the name.
	mustExec(t, user, "create schema diaglab_0123456789abcdef_1; create schema diaglab_copy; comment on schema diaglab_copy is '"+schemaMarker+"'")
	mustExec(t, user, "create database diaglab_0123456789abcdef_2")
	wantObjects := func(when string, want int) {
		t.Helper()
		if got := ask[int](t, user, countObjects); got != want {
			t.Fatalf("%s: %d objects, want %d", when, got, want)
		}
	}

	killed := proctest.StartVictim(t, url)
	othersKilled := proctest.StartVictim(t, withUser(t, url, "other", rolePassword))
	live := mustOpen(t, url)
	mustMake(t, live.NewSchema)
	liveElsewhere := mustOpen(t, strings.Replace(url, "/app?", "/elsewhere?", 1))
	mustMake(t, liveElsewhere.NewDatabase)
	wantObjects("while all live", 3+2+2+1+1)

	mustExec(t, dial(t, killed.Report), "create table orders (key text); commit; begin; lock table orders")
	killed.Kill()
	othersKilled.Kill()
	proctest.Eventually(t, "the server notices", func() bool {
		return ask[int](t, user, "select count(*) from pg_locks where locktype = 'advisory'") == 2
	})
	check(t, mustOpen(t, url).Close())
	wantObjects("after the next run", 3+2+1+1)

	check(t, live.Close())
	check(t, liveElsewhere.Close())
	wantObjects("after the live runs close", 3+2)
	if got := ask[string](t, user, "select key from orders"); got != "precious" {
		t.Errorf("the user's row is %q", got)
	}
}

func TestURLsOwnSettingsAreKeptButCannotLeadOutOfTheSpace(t *testing.T) {
	s := mustOpen(t, sharedServer(t, "createdb")+"&dbname=app&search_path=public&application_name=mine&options=-cwork_mem%3D7MB")
	for kind, newSpace := range kinds(s) {
		space := mustMake(t, newSpace)
		service := dial(t, space.URL)
		if got := ask[string](t, service, "select current_"+kind+"()"); got != space.object.Name {
			t.Errorf("the service's %s is %s", kind, got)
		}
		if got := ask[string](t, service, "show work_mem"); got != "7MB" || space.Password != rolePassword {
			t.Errorf("work_mem = %s, password = %q", got, space.Password)
		}
	}
}

func TestGivenServerErrors(t *testing.T) {
	url := sharedServer(t, "nocreatedb")
	_, err := mustOpen(t, url).NewDatabase(t.Context())
	wantError(t, err, "needs CREATEDB")
	_, err = mustOpen(t, strings.Replace(url, "/app?", "/postgres?", 1)).NewSchema(t.Context())
	wantError(t, err, "needs CREATE on the database")

	silent, err := net.Listen("tcp", loopback+":0")
	check(t, err)
	defer silent.Close()
	impatient := offline()
	impatient.patience = 100 * time.Millisecond
	for url, test := range map[string]struct {
		setup setup
		want  string
	}{
		withUser(t, url, "app", "wrong-s3cret"):                     {offline(), "password authentication failed"},
		url + "&password=wrong-s3cret":                              {offline(), "password authentication failed"},
		url + "&sslmode=maybe":                                      {offline(), "sslmode"},
		strings.Replace(url, "/app?", "/absent?", 1):                {offline(), `"absent" does not exist`},
		"postgres://app:s3cret@" + silent.Addr().String() + "/shop": {impatient, "did not answer"},
	} {
		_, err := open(t.Context(), url, test.setup)
		wantError(t, err, test.want)
		if strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the password is in %q", err)
		}
	}
}
