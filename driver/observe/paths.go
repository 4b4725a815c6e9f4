package observe

import (
	"bytes"
	"os"
	"os/user"
	"path"
	"slices"
	"strings"
	"sync"
)

// shortenDump takes what belongs to the build machine out of a dump's paths,
// and drops the goroutines' labels, which may hold anything.
func shortenDump(text []byte, dir string) []byte {
	if profile, ok := profileWithoutLabels(text); ok {
		return profile
	}
	out := make([]byte, 0, len(text))
	short := map[string]string{}
	var function []byte
	for line := range bytes.Lines(text) {
		colon := bytes.LastIndexByte(line, ':')
		switch {
		case line[0] == '\t' && colon > 0:
			file := line[1:colon]
			if _, ok := short[string(file)]; !ok {
				short[string(file)] = shortenSource(string(file), string(function), dir)
			}
			out = append(append(append(out, '\t'), short[string(file)]...), line[colon:]...)
		case bytes.HasPrefix(line, []byte("goroutine ")):
			out = append(out, withoutLabels(line)...)
		case bytes.HasPrefix(line, []byte("# labels: ")):
		default:
			function = bytes.TrimPrefix(line, []byte("created by "))
			out = append(out, line...)
		}
	}
	return out
}

// shortenSource gives a source file the path that -trimpath would, or one
// relative to dir for the service's own.
func shortenSource(file, function, dir string) string {
	if !path.IsAbs(file) {
		return file
	}
	if _, module, ok := strings.Cut(file, "/pkg/mod/"); ok {
		return module
	}
	if own, ok := strings.CutPrefix(file, dir+"/"); ok && dir != "" {
		return own
	}
	function, _, _ = strings.Cut(function, "(")
	slash := strings.LastIndexByte(function, '/') + 1
	name, _, _ := strings.Cut(function[slash:], ".")
	switch {
	case strings.HasSuffix(path.Dir(file), "/src/runtime"):
		return "runtime/" + path.Base(file) // the runtime implements functions of other packages
	case name == "main":
		return path.Base(file)
	}
	return path.Join(function[:slash]+name, path.Base(file))
}

// shortenPath keeps a file's name and its folder's, unless that names a user.
func shortenPath(file string) string {
	parts := strings.Split(strings.TrimPrefix(file, "/"), "/")
	switch n := len(parts); {
	case slices.Contains([]string{"dev", "proc", "sys"}, parts[0]):
		return file
	case n == 1, n == 3 && (parts[0] == "home" || parts[0] == "Users"), slices.Contains(localNames(), parts[n-2]):
		return "…/" + parts[n-1]
	default:
		return "…/" + parts[n-2] + "/" + parts[n-1]
	}
}

// localNames are this machine's host name and user name.
var localNames = sync.OnceValue(func() []string {
	host, _ := os.Hostname()
	names := []string{host}
	if u, err := user.Current(); err == nil {
		names = append(names, u.Username)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || name == "localhost" })
})
