// Awkward is a test service that cannot be checked as described, or says too
// much about its surroundings. $BUG selects how.
package main

import (
	"fmt"
	"log"
	"net/http"
	_ "net/http/pprof"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"
)

func main() {
	// A bug reads "404 /slow": that status on every path with that prefix.
	bug, prefix, _ := strings.Cut(os.Getenv("BUG"), " ")
	log.Print("awkward is starting")
	switch bug {
	case "crash":
		log.Fatal("missing licence file")
	case "never-listens":
		time.Sleep(time.Hour)
	case "chatty":
		describeSurroundings()
	}
	if path := os.Getenv("ENV_FILE"); path != "" {
		os.WriteFile(path, []byte(strings.Join(os.Environ(), "\n")), 0o600)
	}
	status, _ := strconv.Atoi(bug)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if bug == "chatty" {
			log.Print(r.URL, r.Header)
			w.Header().Set("Set-Cookie", "session=cookie-from-the-service")
		}
		switch {
		case status != 0 && strings.HasPrefix(r.URL.Path, prefix):
			w.Header().Set("Location", os.Getenv("ELSEWHERE"))
			w.WriteHeader(status)
		case strings.HasPrefix(r.URL.Path, "/debug/"):
			http.DefaultServeMux.ServeHTTP(w, r)
		case r.URL.Path == "/slow":
			time.Sleep(600 * time.Millisecond)
			fmt.Fprint(w, "body-from-the-service")
		case r.URL.Path == "/stream":
			for r.Context().Err() == nil {
				fmt.Fprintln(w, "body-from-the-service")
			}
		}
	})))
}

// describeSurroundings also keeps a file open in its own folder.
func describeSurroundings() {
	host, _ := os.Hostname()
	me, _ := user.Current()
	dir, _ := os.Getwd()
	self, _ := os.Executable()
	log.Printf("%s@%s runs %s in %s, home %s, temp %s", me.Username, host, self, dir, me.HomeDir, os.TempDir())
	log.Printf("database %s, key %s", os.Getenv("DB"), os.Getenv("API_KEY"))
	kept, _ = os.Open(self)
}

var kept *os.File //nolint:unused // it keeps the file from the garbage collector
