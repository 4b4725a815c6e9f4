package lab_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/testneed"
)

// everyShopFinding is what a shop gets with all its bugs. Each lies in its own route, so one check covers them all.
var everyShopFinding = []string{
	"partial-write in order",
	"acknowledged-write-lost in review",
	"ambiguous-commit-retried in credit",
	"effect-lost in ship",
	"retry-refused in refund",
	"no-deadline in quote",
	"retry-storm in track",
	"service-crashed in subscribe",
	"connection-not-returned in wish",
	"lost-update in restock",
	"write-skew in leave",
	"database-deadlock in transfer",
	"lease-not-released in terms",
}

func TestCheckOnShops(t *testing.T) {
	for _, shop := range []struct {
		name        string
		environment func(*testing.T) map[string]string
		// lacks is the finding for a bug that the framework rules out, and adds those for its own.
		lacks string
		adds  []string
	}{
		{"express", expressEnvironment, "", nil},
		{"django", djangoEnvironment, "connection-not-returned in wish", nil},
		// Spring takes an EOFException that escapes a handler for the client's leaving, and answers 200.
		{"spring", springEnvironment, "", []string{"acknowledged-write-lost in wish"}},
	} {
		t.Run(shop.name, func(t *testing.T) {
			for name, value := range shop.environment(t) {
				t.Setenv(name, value)
			}
			t.Run("sound", func(t *testing.T) { checkShop(t, shop.name, "", nil) })
			t.Run("all-bugs", func(t *testing.T) {
				want := slices.DeleteFunc(slices.Concat(everyShopFinding, shop.adds), func(title string) bool { return title == shop.lacks })
				checkShop(t, shop.name, "all", want)
			})
		})
	}
}

func checkShop(t *testing.T, shop, bugs string, want []string) {
	file := testServices(copyOfFolder(t, "testdata/shops")).load(t, shop, "", map[string]string{"BUGS": bugs})
	result := search(t, file, target.Search{}, evidence.Sweep, evidence.Race)
	// Each request of repeat costs a start of the service, so it gets the one that can leak, and one write.
	file.Target.Requests = slices.DeleteFunc(file.Target.Requests, func(r target.Named) bool { return r.Name != "terms" && r.Name != "order" })
	result.Probes = append(result.Probes, search(t, file, target.Search{}, evidence.Repeat).Probes...)
	for _, run := range result.Probes {
		t.Logf("%s took %.1f s: %s", run.Title(), run.Seconds, reasonsOf(run))
	}
	if slices.Sort(want); !slices.Equal(titles(result), want) {
		t.Errorf("the findings are\n%q\nwant\n%q", titles(result), want)
	}
}

func expressEnvironment(t *testing.T) map[string]string {
	testneed.Program(t, "node")
	return map[string]string{"NODE_PATH": filepath.Join(installedPackages(t, "frameworks/express", "package-lock.json"), "node_modules")}
}

func djangoEnvironment(t *testing.T) map[string]string {
	bin := filepath.Join(installedPackages(t, "shops/django", "requirements.txt"), "bin")
	testneed.Program(t, filepath.Join(bin, "python3"))
	return map[string]string{"PATH": bin + string(os.PathListSeparator) + os.Getenv("PATH")}
}

func springEnvironment(t *testing.T) map[string]string {
	testneed.Program(t, "java")
	built := filepath.Join(installedPackages(t, "shops/spring",
		"pom.xml", "src/main/resources/application.properties", "src/main/java/shop/Shop.java", "src/main/java/shop/Tables.java"), "target")
	return map[string]string{
		"CLASSPATH":        filepath.Join(built, "shop.jar"),
		"JDK_JAVA_OPTIONS": "-XX:SharedArchiveFile=" + filepath.Join(built, "shop.jsa"),
	}
}
