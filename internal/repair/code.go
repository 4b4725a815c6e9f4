package repair

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/service"
)

// serviceFile has all of the family's code, since the names of its own files are those of the faults.
const serviceFile = "shop.go"

// code makes a module's Go files, by name, from the source of a twin and of the library under it.
func code(s faults.Scenario, gone []string) (map[string]string, error) {
	parts, module := s.Twin(s.Variant).Parts(), s.Family.Module()
	gone = slices.Concat(gone, labOnly(), module.LabOnly)
	family, familyErr := parseAll(s.Family.Source)
	library, libraryErr := parseAll(service.Library)
	main, mainErr := parse("main.go", fill("main.go.tmpl", parts))
	if err := errors.Join(familyErr, libraryErr, mainErr); err != nil {
		return nil, err
	}
	imports := map[string]string{"cmp": "cmp", "pprof": "net/http/pprof"}
	for _, file := range slices.Concat(family, library) {
		maps.Copy(imports, file.imports())
	}
	if err := edited(slices.Concat(family, library), func(file *source) { file.strip(gone); file.keepOneTwin(s) }); err != nil {
		return nil, err
	}
	shop, err := join(family, parts.Type)
	if err != nil {
		return nil, err
	}
	shop.bindParts(parts.Functions)
	files := append([]*source{shop, main}, library...)
	// The first round removes fields, and the second what only they had needed.
	for range 2 {
		if err := edited(files, nil); err != nil {
			return nil, err
		}
		prune(files, parts.Type, "Service")
	}
	if err := errors.Join(edited(files, nil), edited(files, func(file *source) { file.reword(module.Rename, slices.Concat(gone, twins(s.Family))) })); err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for _, file := range slices.DeleteFunc(files, func(file *source) bool { return strings.TrimSpace(file.body()) == "" }) {
		if texts[file.name], err = file.asMain(imports); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// edited makes the edits that wait in each file, with any that change adds.
func edited(files []*source, change func(*source)) error {
	for _, file := range files {
		if change != nil {
			change(file)
		}
		if err := file.apply(); err != nil {
			return err
		}
	}
	return nil
}

// join makes one file of a family's, starting with the one that declares its service.
func join(family []*source, serviceType string) (*source, error) {
	var first, rest string
	for _, file := range family {
		if strings.Contains(file.text, "\ntype "+serviceType+" struct") {
			first = file.body()
		} else {
			rest += file.body()
		}
	}
	return parse(serviceFile, "package shop\n"+first+rest)
}
