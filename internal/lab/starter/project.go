package starter

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"path"
	"slices"
	"strings"
)

// A project is how one kind of service is built and started.
type project struct {
	kind                  string
	language              language
	build, start, migrate []string
	// env has whole lines. Without any, the sources are searched for the database's variables.
	env []string
	// health is a path that answers even if the sources have no route for that.
	health string
	notes  []string
}

const address = "127.0.0.1:${PORT}"

func goProject(f *folder) *project {
	p := &project{kind: "Go", language: language{".go"}, start: []string{"./diaglab-app"}}
	mains := f.search(p.language, `(?m)^func main\(\)`)
	if !f.has("go.mod") || mains == nil {
		return nil
	}
	// Of several commands, the service is the first that serves, or else is named as if it did.
	servers := f.search(p.language, `ListenAndServe|\.Listen\(|\.Serve\(`)
	serves := slices.IndexFunc(mains, func(m match) bool {
		return slices.ContainsFunc(servers, func(s match) bool { return path.Dir(s.file) == path.Dir(m.file) })
	})
	named := slices.IndexFunc(mains, func(m match) bool { return strings.Contains(m.file, "serve") || strings.Contains(m.file, "api") })
	if serves < 0 {
		serves = max(named, 0)
	}
	dir := path.Dir(mains[serves].file)
	p.build = []string{"go", "build", "-o", "diaglab-app", strings.TrimSuffix("./"+dir, "/.")}
	for _, flag := range f.search(p.language, `flag\.\w+\((?:&[\w.]+, )?"((?:http[-.])?(?:listen|addr|address|listen-addr|port))"`) {
		if path.Dir(flag.file) != dir {
			continue
		}
		if p.start = append(p.start, "--"+flag.text, address); strings.HasSuffix(flag.text, "port") {
			p.start[2] = "${PORT}"
		}
		break
	}
	return p
}

func mavenProject(f *folder) *project {
	var pom struct {
		Artifact      string   `xml:"artifactId"`
		Version       string   `xml:"version"`
		ParentVersion string   `xml:"parent>version"`
		FinalName     string   `xml:"build>finalName"`
		Modules       []string `xml:"modules>module"`
	}
	text := f.read("pom.xml")
	if text == "" {
		return nil
	}
	p := &project{kind: "Maven", language: language{".java", ".kt"}, build: []string{cmp.Or(dotSlash(f.first("mvnw")), "mvn"), "-q", "-DskipTests", "package"}}
	err := xml.Unmarshal([]byte(text), &pom)
	jar := cmp.Or(pom.FinalName, pom.Artifact+"-"+cmp.Or(pom.Version, pom.ParentVersion))
	if p.start = []string{"java", "-jar", "target/" + jar + ".jar"}; err != nil || strings.Contains(jar, "$") {
		p.start = []string{"sh", "-c", "exec java -jar target/*.jar"}
	}
	if pom.Modules != nil {
		p.notes = []string{"It has several modules. Under start, name the jar of the one that is the service."}
	}
	if !strings.Contains(text, "spring-boot") {
		return p
	}
	p.kind, p.env = "Spring Boot", []string{`SERVER_PORT: "${PORT}"`}
	if !strings.Contains(text, "spring-boot-maven-plugin") {
		p.build = append(p.build, "spring-boot:repackage")
	}
	if strings.Contains(text, "postgresql") {
		p.env = append(p.env, `SPRING_DATASOURCE_URL: "jdbc:postgresql://${DB_HOST}:${DB_PORT}/${DB_NAME}"`,
			`SPRING_DATASOURCE_USERNAME: "${DB_USER}"`, `SPRING_DATASOURCE_PASSWORD: "${DB_PASSWORD}"`)
	}
	if strings.Contains(text, "starter-actuator") {
		p.health = "/actuator/health"
	}
	return p
}

func dotSlash(name string) string {
	if name == "" {
		return ""
	}
	return "./" + name
}

func python(f *folder, args ...string) []string {
	return append([]string{cmp.Or(f.first(".venv/bin/python", "venv/bin/python", "env/bin/python"), "python3")}, args...)
}

func djangoProject(f *folder) *project {
	if !strings.Contains(f.read("manage.py"), "django") {
		return nil
	}
	// The reloader would be a second process, which takes the signals.
	p := &project{kind: "Django", language: language{".py"}, start: python(f, "manage.py", "runserver", "--noreload", address), migrate: python(f, "manage.py", "migrate")}
	if wsgi := f.search(p.language, `(?m)^(application) = get_wsgi_application\(`); wsgi != nil && usesGunicorn(f) {
		p.start = gunicorn(f, wsgi[0])
	}
	if admin := f.search(p.language, `path\(["']([\w/-]*)["'], admin\.site\.urls`); admin != nil {
		p.health = "/" + admin[0].text + "login/"
	}
	return p
}

func pythonProject(f *folder) *project {
	p := &project{language: language{".py"}}
	if f.has("alembic.ini") {
		p.migrate = python(f, "-m", "alembic", "upgrade", "head")
	}
	const assigned = `(?m)(?:^|; *)(\w+)(?: *: *[\w.]+)? *= *`
	if apps := f.search(p.language, assigned+`(?:fastapi\.)?FastAPI\(`); apps != nil {
		dir, app := importPath(apps[0])
		p.kind, p.health, p.start = "FastAPI", "/openapi.json", python(f, "-m", "uvicorn", app, "--app-dir", dir, "--port", "${PORT}")
		return p
	}
	apps := f.search(p.language, assigned+`(?:flask\.)?Flask\(`)
	if apps == nil && f.mentions(p.language, `\bFlask\(`) {
		apps = f.search(p.language, `(?m)^def (create_app)\(`)
	}
	if apps == nil {
		return nil
	}
	p.kind, p.start = "Flask", python(f, "-m", "flask", "--app", apps[0].file+":"+apps[0].text, "run", "--no-reload", "--port", "${PORT}")
	if usesGunicorn(f) {
		p.start = gunicorn(f, apps[0])
	}
	return p
}

func usesGunicorn(f *folder) bool {
	return strings.Contains(f.read("requirements.txt")+f.read("pyproject.toml")+f.read("Pipfile"), "gunicorn")
}

func gunicorn(f *folder, found match) []string {
	dir, app := importPath(found)
	return python(f, "-m", "gunicorn", strings.Replace(app, ":create_app", ":create_app()", 1), "--pythonpath", dir, "--bind", address)
}

// importPath names a variable as module:name, with the folder from which that is imported.
func importPath(m match) (dir, name string) {
	module, inSrc := strings.CutPrefix(strings.TrimSuffix(strings.TrimSuffix(m.file, ".py"), "/__init__"), "src/")
	if dir = "."; inSrc {
		dir = "src"
	}
	return dir, strings.ReplaceAll(module, "/", ".") + ":" + m.text
}

func nodeProject(f *folder) *project {
	var manifest struct {
		Main                  string
		Scripts, Dependencies map[string]string
	}
	if json.Unmarshal([]byte(strings.TrimPrefix(f.read("package.json"), "\ufeff")), &manifest) != nil {
		return nil
	}
	p := &project{kind: "Node", language: language{".js", ".mjs", ".cjs", ".ts", ".prisma"}}
	if manifest.Scripts["build"] != "" {
		p.build = []string{"npm", "run", "build"}
	}
	// The script's command is run directly where it can be, since npm would take the signals.
	script := cmp.Or(manifest.Scripts["start:prod"], manifest.Scripts["start"])
	switch words := strings.Fields(script); {
	case len(words) == 0:
		p.start = []string{"node", cmp.Or(f.first(manifest.Main, "server.js", "app.js", "index.js", "src/server.js", "src/index.js"), "index.js")}
	case strings.ContainsAny(script, "\"'|&;<>*$`\\") || strings.Contains(words[0], "="):
		p.start = []string{"npm", "start"}
	case words[0] == "node" || words[0] == "nodemon" && len(words) == 2:
		p.start = append([]string{"node"}, words[1:]...)
	default:
		p.start = append([]string{cmp.Or(f.first("node_modules/.bin/"+words[0]), words[0])}, words[1:]...)
	}
	switch {
	case f.has("prisma/migrations"):
		p.migrate = []string{"npx", "--no", "prisma", "migrate", "deploy"}
	case manifest.Scripts["migrate"] != "":
		p.migrate = []string{"npm", "run", "migrate"}
	}
	if len(manifest.Dependencies) > 0 && !f.has("node_modules") {
		p.notes = []string{"Install its packages first, as with npm install."}
	}
	return p
}
