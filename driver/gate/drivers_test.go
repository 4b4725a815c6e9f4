package gate_test

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/postgres"
	"github.com/diaglab/diaglab/internal/testneed"
)

var update = flag.Bool("update", false, "rewrite the points in testdata")

// A driver runs one of two scripts on new connections, and returns what it printed. "tour" uses all that the
// driver can do. "write" counts the items, and then in a REPEATABLE READ transaction counts, inserts, counts and commits.
type driver func(script, url string) string

var drivers = map[string]func(*testing.T) driver{
	"pgx":        withPgx("cache_statement"),
	"pgx-exec":   withPgx("exec"),
	"pgx-simple": withPgx("simple_protocol"),
	"pq":         withPq,
	"psycopg":    withPython("shops/django", "with_psycopg.py"),
	"asyncpg":    withPython("frameworks/fastapi", "with_asyncpg.py"),
	"pg":         withNode("with_pg.js"),
	"prisma":     withNode("with_prisma.js"),
	"jdbc":       withJDBC,
}

func TestDrivers(t *testing.T) {
	for name, start := range drivers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, s := start(t), newSite(t)
			checkTour(t, d, s, filepath.Join("testdata", "points", name+".txt"))
			checkOrders(t, d, s)
		})
	}
}

func TestOldestVersion(t *testing.T) {
	testneed.OldestPostgres(t)
	oldest := must(postgres.Open(t.Context(), ""))
	t.Cleanup(func() { oldest.Close() })
	s := siteOn(t, oldest)
	checkTour(t, withPq(t), s, "testdata/points/pq.txt")
	checkOrders(t, withPq(t), s)
	conn := connect(t, s.gated)
	run(t, conn, "set timezone = 'Asia/Kolkata'; insert into notes values (1)")
	told := conn.PgConn().ParameterStatus
	same(t, "the settings", told("server_version")[:2]+" "+told("TimeZone"), "13 Asia/Kolkata")
}

func checkTour(t *testing.T, d driver, s site, golden string) {
	direct := d("tour", s.direct)
	if !strings.Contains(direct, "error 23505") || !strings.Contains(direct, "notice secret") {
		t.Fatalf("the script shows no errors or no notices:\n%s", direct)
	}
	keys := func(what string) string {
		s.restart(t, nil)
		same(t, what, d("tour", s.gated), direct)
		s.awaitNoSessions(t)
		var keys []string
		for _, p := range s.Points() {
			keys = append(keys, p.Key)
		}
		slices.Sort(keys)
		return strings.Join(keys, "\n")
	}
	first := keys("through the gate")
	s.watched(t)
	same(t, "the keys of a second run", keys("with the triggers"), first)
	if strings.Contains(first, "secret") || strings.Contains(first, "7654") {
		t.Errorf("a value is in the points:\n%s", first)
	}
	if *update {
		check(t, os.WriteFile(golden, []byte(s.seen()), 0o644))
	}
	want, err := os.ReadFile(golden)
	check(t, err)
	same(t, "the points", s.seen(), string(want))
}

func checkOrders(t *testing.T, d driver, s site) {
	held := 0
	insertWhileHeld := func(p *gate.Point) gate.Order {
		if strings.Contains(strings.ToLower(p.Text), "count(") {
			held++
			// The pause gives the server time to take a snapshot, if the gate has let it.
			if _, err := s.admin.Exec(t.Context(), "insert into items select $1, pg_sleep(0.02)::text", 10+held); err != nil {
				t.Error(err)
			}
		}
		return gate.Order{}
	}
	for _, c := range []struct {
		name   string
		decide gate.Decider
		output string
		items  int
	}{
		{"no order", nil, "0 0 1 1 done", 1},
		{"held", insertWhileHeld, "1 2 1 3 done", 4},
		{"the insert fails", at("insert", gate.Order{Fault: evidence.Fails}), "0 0 error 57014 error 25P02 .*", 0},
		{"the commit fails", at("commit", gate.Order{Fault: evidence.Fails}), "0 0 1 1 error.*", 0},
		{"its reply is lost", at("commit", gate.Order{Fault: evidence.ReplyLost}), "0 0 1 1 error.*", 1},
	} {
		s.restart(t, c.decide)
		output := strings.Join(strings.Fields(d("write", s.gated)), " ")
		s.awaitNoSessions(t)
		if !regexp.MustCompile("^"+c.output+"$").MatchString(output) || s.items(t) != c.items || strings.Contains(s.seen(), "durable") != (c.items > 0) {
			t.Errorf("%s: got %q and %d items, want %q and %d, from\n%s", c.name, output, s.items(t), c.output, c.items, s.seen())
		}
	}
}

const labData = "../../internal/lab/testdata/"

func withPython(source, script string) func(*testing.T) driver {
	return func(t *testing.T) driver {
		return withProgram(t, nil, filepath.Join(testneed.Packages(t, labData+source, "requirements.txt"), "bin/python3"), "-Wignore", "testdata/"+script)
	}
}

func withNode(script string) func(*testing.T) driver {
	return func(t *testing.T) driver {
		modules := filepath.Join(testneed.Packages(t, "testdata/node", "package-lock.json", "schema.prisma"), "node_modules")
		return withProgram(t, []string{"NODE_PATH=" + modules}, "node", "testdata/"+script)
	}
}

func withJDBC(t *testing.T) driver {
	spring := testneed.Packages(t, labData+"shops/spring",
		"pom.xml", "src/main/resources/application.properties", "src/main/java/shop/Shop.java", "src/main/java/shop/Tables.java")
	var jars []string
	for _, name := range []string{"HikariCP", "postgresql", "slf4j-api"} {
		found, _ := filepath.Glob(filepath.Join(spring, "target/dependency", name+"-*.jar"))
		jars = append(jars, found...)
	}
	return withProgram(t, nil, "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dslf4j.internal.verbosity=error",
		"-cp", strings.Join(jars, ":"), "testdata/WithJDBC.java")
}

// withProgram starts one that reads a script's name and a URL from each line, and prints "end" after each run.
func withProgram(t *testing.T, env []string, program string, args ...string) driver {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, testneed.Program(t, program), args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), t.Output()
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	lines := bufio.NewScanner(out)
	return func(script, url string) (output string) {
		fmt.Fprintln(in, script, url)
		for lines.Scan() {
			if lines.Text() == "end" {
				return output
			}
			output += lines.Text() + "\n"
		}
		t.Fatalf("%s ended in the script %s, after:\n%s", program, script, output)
		return ""
	}
}
