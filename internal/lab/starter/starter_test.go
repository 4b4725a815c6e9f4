package starter

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/internal/lab/checkfile"
)

func folderOf(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func written(t *testing.T, dir, openAPI string) (*Result, *target.Target) {
	t.Helper()
	result, err := Write(dir, openAPI)
	if err != nil {
		t.Fatal(err)
	}
	file, err := checkfile.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return result, file.Target
}

func TestTheStarterAsWrittenNeedsNoDatabaseAndReplacesNothing(t *testing.T) {
	dir := t.TempDir()
	if _, file := written(t, dir, ""); file.Database != target.NoDatabase {
		t.Errorf("%+v", file)
	}
	for _, taken := range []string{dir, folderOf(t, map[string]string{"diaglab.yml": ""})} {
		if _, err := Write(taken, ""); err == nil {
			t.Error("it wrote a second file")
		}
	}
}

func TestAProjectIsRecognised(t *testing.T) {
	const manage, main = "import django", "package main\nfunc main() {"
	// Each is the build, the start, the migrations, the health path and the names in env.
	for want, files := range map[string]map[string]string{
		"[go build -o diaglab-app ./cmd/web] [./diaglab-app --addr 127.0.0.1:${PORT}] [] /v1/healthz [SHOP_DB SHOP_DB_DSN]": {
			"go.mod": "", "package.json": "{}", "cmd/admin/main.go": main + `flag.Int("port"`, "db.go": `pgxpool.New(ctx, os.Getenv("SHOP_DB"))`, "x_test.go": `"/health"`,
			"cmd/web/main.go": main + `flag.StringVar(&c.a, "addr", os.Getenv("SHOP_DB_DSN")); "GET /v1/healthz"; http.ListenAndServe`,
		},
		"[npm run build] [node dist/main.js] [[npx --no prisma migrate deploy]] / [DATABASE_URL]": {
			"package.json": `{"scripts":{"build":"tsc","start":"node dist/main.js"}}`, "prisma/migrations/1.sql": "", "prisma/schema.prisma": `env("DATABASE_URL")`,
			"node_modules/a/a.js": `"/health"`,
		},
		"[] [npm start] [] / []":             {"package.json": `{"scripts":{"start":"A=${B} node ."}}`},
		"[] [node app.js] [] /ping [PGHOST]": {"package.json": `{"main":"gone.js"}`, "app.js": "'/ping', process.env.PGHOST, process.env.MONGO_DB_URL"},
		"[] [python3 manage.py runserver --noreload 127.0.0.1:${PORT}] [] /admin/login/ []": {"manage.py": manage, "s/urls.py": `path('admin/', admin.site.urls)`},
		"[] [.venv/bin/python -m gunicorn s.wsgi:application --pythonpath . --bind 127.0.0.1:${PORT}] [[.venv/bin/python manage.py migrate]] /health/ [DATABASE_URL]": {
			"manage.py": manage, ".venv/bin/python": "", "requirements.txt": "gunicorn", "s/wsgi.py": "application = get_wsgi_application()",
			"s/urls.py": `path("health/", h)`, "s/settings.py": "dj_database_url.config()",
		},
		"[] [python3 -m uvicorn shop.main:api --app-dir src --port ${PORT}] [] /openapi.json []":         {"src/shop/main.py": "api: FastAPI = FastAPI()"},
		"[] [python3 -m flask --app shop/__init__.py:create_app run --no-reload --port ${PORT}] [] / []": {"shop/__init__.py": "def create_app():\n  app = Flask(1)"},
		"[./mvnw -q -DskipTests package] [java -jar target/shop-2.jar] [] /actuator/health [SERVER_PORT SPRING_DATASOURCE_PASSWORD SPRING_DATASOURCE_URL SPRING_DATASOURCE_USERNAME]": {
			"mvnw": "", "pom.xml": "<project><parent><version>3</version></parent><artifactId>shop</artifactId><version>2</version>spring-boot-maven-plugin postgresql starter-actuator</project>",
		},
		"[mvn -q -DskipTests package] [sh -c exec java -jar target/*.jar] [] / []": {"pom.xml": "<project><version>${revision}</version></project>"},
	} {
		_, file := written(t, folderOf(t, files), "")
		if got := fmt.Sprintf("%v %v %v %s %v", file.Build, file.Start, file.Migrate, file.Health.Path, slices.Sorted(maps.Keys(file.Env))); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
		if needs := strings.Contains(fmt.Sprint(file.Env), "${D"); needs != (file.Database == target.OwnDatabase) {
			t.Errorf("%s: the database is %v", want, file.Database)
		}
	}
}
